//! What a seed makes of a round.

use std::str::FromStr;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::options::Options;
use crate::verdict::Check;

pub const PROCS: [usize; 4] = [1, 2, 8, 64];
const HANDOFFS: [Handoff; 3] = [Handoff::On, Handoff::Forced, Handoff::Off];

/// Enough for every task of a round to block at once.
pub const AMPLE_THREADS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handoff {
    On,
    /// On, and Ps are also taken from threads that are not stuck.
    Forced,
    Off,
}

impl FromStr for Handoff {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_named = |mode: &Self| format!("{mode:?}").eq_ignore_ascii_case(text.trim());
        (HANDOFFS.into_iter().find(is_named)).ok_or("--handoff must be on, forced or off")
    }
}

/// How a round's runtime stops. All but the first two cut the actors short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// When every actor has finished, and every future has been dropped.
    Finished,
    /// The same, and when the spare threads have left too.
    Rested,
    Dropped,
    TimedOut,
    InBackground,
    FromTask,
    FromBlockingJob,
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub seed: u64,
    pub procs: usize,
    pub handoff: Handoff,
    pub resizes: bool,
    pub max_threads: usize,
    pub max_blocking_threads: usize,
    pub keep_alive: Duration,
    pub pinned: bool,
    /// With one or two, no other work comes by to make up for a lost wake-up.
    pub task_actors: usize,
    pub thread_actors: usize,
    /// For each actor.
    pub scenes: usize,
    /// Whether there are scenes that wait for real time, or only those that keep the Ps busy.
    pub waits: bool,
    pub ending: Ending,
    pub scarce: bool,
    pub patience: Duration,
    pub plant: Option<Check>,
}

impl Plan {
    /// Any twelve seeds in a row have every pair of a number of Ps and a mode of hand-off.
    pub fn new(seed: u64, options: &Options) -> Self {
        use Ending::*;
        let rng = &mut SmallRng::seed_from_u64(seed);
        let early = [Dropped, TimedOut, InBackground, FromTask, FromBlockingJob];
        let ending = match rng.random_bool(0.5) && options.plant.is_none() {
            true => pick(rng, &early),
            false => pick(rng, &[Finished, Finished, Finished, Rested]),
        };
        // Where threads are scarce, work may have to wait until an idle one has left.
        let threads_must_leave = ending == Rested || options.scarce;
        let keep_alives = [0, 1, 5, if threads_must_leave { 2 } else { 10_000 }];
        Self {
            seed,
            procs: options.procs.unwrap_or(PROCS[(seed % 4) as usize]),
            handoff: options.handoff.unwrap_or(HANDOFFS[(seed % 3) as usize]),
            resizes: rng.random_bool(0.4),
            max_threads: pick(rng, &[0, 1, 4, AMPLE_THREADS, AMPLE_THREADS, AMPLE_THREADS]),
            max_blocking_threads: pick(rng, &[1, 4, AMPLE_THREADS]),
            keep_alive: Duration::from_millis(pick(rng, &keep_alives)),
            pinned: rng.random_bool(0.1),
            task_actors: pick(rng, &[1, 2, 8, 32]),
            thread_actors: pick(rng, &[0, 0, 1, 2]),
            scenes: rng.random_range(1..=32),
            waits: rng.random_bool(0.7),
            ending,
            scarce: options.scarce,
            patience: options.patience,
            plant: options.plant,
        }
    }
}

pub fn pick<T: Copy>(rng: &mut SmallRng, choices: &[T]) -> T {
    *choices.choose(rng).expect("there is a choice")
}
