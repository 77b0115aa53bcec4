//! Finding work for a P that has none. Go's `findRunnable` and `stealWork`.
//!
//! Moving a task to another core costs more than a small task does. So unlike Go's, a thief does not
//! pounce: it watches its victim for a moment, and leaves alone a queue that is draining quickly.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::held::Route;
use super::{Held, Start};
use crate::lease::Lease;
use crate::primitives::MODEL;
use crate::processor::RESERVE;
use crate::queue::{CAPACITY, Glance, Victims};
use crate::shared::{Origin, Shared};
use crate::task::Runnable;
use crate::{EventKind, Reach};

/// How long a task must have waited before it is stolen. Go waits as long for `runnext`.
const MIN_PATIENCE: Duration = Duration::from_micros(3);
/// A thief whose loot is gone this soon has cost its victim more than it saved, and doubles its
/// patience, up to [`MAX_PATIENCE`]. Loot that lasts restores it.
const PALTRY: Duration = Duration::from_micros(8);
const MAX_PATIENCE: Duration = Duration::from_micros(24);
/// After this many looks at busy victims a thief steals anyway, or gives up if it cannot.
const LOOKS: u32 = if MODEL { 1 } else { 5 };
/// The pause between looks at queues that are all empty. Each look costs their producers a miss.
const PAUSE: Duration = Duration::from_nanos(500);
/// The longest that an M waits for work to appear: about what it costs to wake the thread that will
/// send it, and be woken in turn. Yielding the core meanwhile was slower.
const MAX_SPIN: Duration = Duration::from_micros(50);
/// An M spins again after each of its first needless sleeps, as the sender may be waking too.
const HOPEFUL_TRIES: u8 = 16;
/// If that never pays, it comes to do so only once in this many.
const FUTILE_TRIES: u8 = 128;

/// What an M remembers from one search to the next.
pub(super) struct Searcher {
    random: SmallRng,
    victims: Victims,
    /// Whether it is counted in the demand word.
    spinning: bool,
    /// How long to wait for work. It halves when waiting fails, and is restored when sleeping
    /// turns out to have been a waste, so a quiet program does not spin at all.
    spin: Duration,
    max_spin: Duration,
    /// Needless sleeps since spinning last paid. A sender that shares this core cannot run while the
    /// M spins, so the spin is restored ever more rarely.
    tries: u8,
    parked_at: Option<Instant>,
    patience: Duration,
    /// When it stole, until it next has to.
    stole_at: Option<Instant>,
}

/// What one visit to the other Ps came to.
enum Loot {
    Task(Runnable),
    /// There are tasks, but their own P is about to run them.
    NotYet,
    Nothing,
}

impl Searcher {
    pub(super) fn new(shared: &Shared) -> Self {
        use std::hash::{BuildHasher, RandomState};
        let seed = if MODEL {
            0
        } else {
            RandomState::new().hash_one(())
        };
        let may_spin = shared.config.spin && !MODEL;
        Self {
            random: SmallRng::seed_from_u64(seed),
            victims: Victims::default(),
            spinning: false,
            spin: Duration::ZERO,
            max_spin: if may_spin { MAX_SPIN } else { Duration::ZERO },
            tries: 0,
            parked_at: None,
            patience: MIN_PATIENCE,
            stole_at: None,
        }
    }

    pub(super) fn woken(&mut self, start: Start, shared: &Shared) {
        self.spinning = start == Start::Spinning;
        let too_soon = self.parked_at.is_some_and(|at| at.elapsed() < 2 * MAX_SPIN);
        // Only another thread's stream of tasks is worth spinning for. Doing so between batches of
        // socket events cost a server a tenth more CPU.
        if self.spinning && too_soon && !self.max_spin.is_zero() && shared.has_global_work() {
            self.tries = self.tries.checked_add(1).unwrap_or(FUTILE_TRIES);
            if self.tries <= HOPEFUL_TRIES || self.tries.is_power_of_two() {
                self.spin = self.max_spin;
            }
        }
    }

    /// Returns whether the M is still counted as a spinner.
    pub(super) fn parking(&mut self) -> bool {
        self.parked_at = Some(Instant::now());
        std::mem::take(&mut self.spinning)
    }

    /// Finds a task to run now, and perhaps more for the ring.
    pub(super) fn find_work(&mut self, held: &Held<'_>) -> Option<Runnable> {
        held.pause_polls();
        held.lease().rest();
        let found = self.nearby(held).or_else(|| self.spin(held));
        if found.is_none() {
            held.counters().parks.add(1);
            if !held.lease().is_revoked() {
                held.emit(|| EventKind::Park);
            }
        } else if std::mem::take(&mut self.spinning) {
            held.shared.stop_spinning();
        }
        found
    }

    /// The sources that need no stealing, in order.
    fn nearby(&mut self, held: &Held<'_>) -> Option<Runnable> {
        if held.lease().is_revoked() {
            return None;
        }
        let spawns = || match held.p.is_reserve() {
            true => None,
            false => held.refill(Origin::Spawn),
        };
        (held.refill(Origin::Wake).or_else(spawns)).or_else(|| self.events(held))
    }

    fn events(&mut self, held: &Held<'_>) -> Option<Runnable> {
        if self.spinning {
            held.lease().lend_spinner();
        }
        held.poll_driver(Reach::Everything, Route::Back);
        self.spinning = held.lease().take_spinner();
        // A waker may also have spawned.
        held.p.queue.ring().drain().next()
    }

    fn spin(&mut self, held: &Held<'_>) -> Option<Runnable> {
        if held.p.is_reserve() || held.lease().is_revoked() {
            return None;
        }
        self.spinning = self.spinning || held.shared.try_start_spinning();
        if !self.spinning {
            return None;
        }
        let began = Instant::now();
        if let Some(stole_at) = self.stole_at.take() {
            self.patience = match began - stole_at < PALTRY {
                true => MAX_PATIENCE.min(2 * self.patience),
                false => MIN_PATIENCE,
            };
        }
        let mut looks = 0;
        loop {
            match self.steal(held, looks + 1 >= LOOKS) {
                Loot::Task(task) => return Some(task),
                Loot::NotYet if looks + 1 < LOOKS => looks += 1,
                Loot::Nothing if began.elapsed() < self.spin => _ = pause(PAUSE, || false),
                Loot::NotYet | Loot::Nothing => break,
            }
            let found = self.nearby(held);
            if found.is_some() {
                self.tries = 0;
            }
            if found.is_some() || held.lease().is_revoked() || !self.spinning {
                return found;
            }
        }
        self.spin /= 2;
        held.shared.demand.searched_in_vain();
        None
    }

    fn steal(&mut self, held: &Held<'_>, insist: bool) -> Loot {
        let Some((victim, before)) = self.pick_victim(held) else {
            return Loot::Nothing;
        };
        let beat = victim.beat();
        // Loom has no time to wait in, and tries every moment for the steal anyway.
        let obvious = before.in_ring() >= CAPACITY / 2 || victim.is_nudged() || MODEL;
        let mut now = before;
        if !obvious {
            if pause(self.patience, || held.shared.has_global_work()).is_break() {
                return Loot::NotYet;
            }
            now = victim.ring.glance();
        }
        let stolen = if now.in_ring() == 0 {
            // The same poll is still running, so `runnext` has not been touched.
            let waiting = before.has_next && victim.beat() == beat;
            let next = waiting.then(|| victim.ring.pop_next()).flatten();
            next.inspect(|_| held.shared.demand.stole_next())
                .map(|task| (task, 1))
        } else if obvious || now.still_holds(before) || (insist && now.queued() > 1) {
            held.p.queue.steal_half(&victim.ring)
        } else {
            None
        };
        let Some((task, count)) = stolen else {
            return Loot::NotYet;
        };
        held.counters().steals.add(1);
        held.counters().stolen_tasks.add(count);
        held.emit(|| EventKind::Steal {
            victim: held.shared.proc_on(victim.index),
            tasks: count as u32,
        });
        held.gained(count - 1);
        self.stole_at = Some(Instant::now());
        Loot::Task(task)
    }

    /// In random order, the first P that has tasks in its ring or is stuck with one in `runnext`;
    /// failing that, the first with one in `runnext`.
    fn pick_victim<'a>(&mut self, held: &Held<'a>) -> Option<(&'a Lease, Glance)> {
        let shared = held.shared;
        let random = self.random.random::<u32>() as usize;
        let others = self.victims.order(shared.procs(), random);
        let mut second_best = None;
        for proc in others.chain([RESERVE]).filter(|&proc| proc != held.p.id) {
            let lease = shared.lease_of(proc);
            let glance = lease.ring.glance();
            if glance.in_ring() > 0 || (glance.has_next && lease.is_nudged()) {
                return Some((lease, glance));
            }
            if glance.has_next {
                second_best = second_best.or(Some((lease, glance)));
            }
        }
        second_best
    }
}

/// Spins for `length`, unless `interrupted` first.
fn pause(length: Duration, interrupted: impl Fn() -> bool) -> ControlFlow<()> {
    let began = Instant::now();
    while began.elapsed() < length {
        if interrupted() {
            return ControlFlow::Break(());
        }
        std::hint::spin_loop();
    }
    ControlFlow::Continue(())
}
