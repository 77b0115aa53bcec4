//! Recent rates. The Ps only count; sysmon moves what they have added into rolling windows.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::window::{Clock, RollingCounter};

const WINDOW: Duration = Duration::from_secs(10);
const BUCKETS: usize = 50;

/// What a runtime has done per second, over the last ten seconds or its life if that is shorter.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Rates {
    /// How far back these figures go.
    pub window: Duration,
    /// Tasks spawned, from inside and outside.
    pub spawns: f64,
    /// Turns given to tasks.
    pub polls: f64,
    /// Successful steals.
    pub steals: f64,
    /// Times that a P ran out of work.
    pub parks: f64,
    /// Times that a P went from a stuck or blocking thread to another.
    pub handoffs: f64,
}

pub(crate) struct Meter {
    clock: Uptime,
    /// In the order of [`Rates`], each with the total that it has been brought up to.
    counters: [(RollingCounter, AtomicU64); 5],
}

/// Real time, whatever a test does to a runtime's clock.
#[derive(Clone, Copy)]
struct Uptime(Instant);

impl Clock for Uptime {
    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}

impl Meter {
    pub(super) fn new() -> Self {
        let clock = Uptime(Instant::now());
        let counters = std::array::from_fn(|_| {
            let recent = RollingCounter::with_clock(WINDOW, BUCKETS, clock);
            (
                recent.expect("the window divides evenly"),
                AtomicU64::new(0),
            )
        });
        Self { clock, counters }
    }

    pub(super) fn catch_up(&self, stats: &gmp_scheduler::Stats) {
        let all = stats.total();
        let spawns = all.spawns + stats.outside_spawns;
        let totals = [spawns, all.polls, all.steals, all.parks, all.handoffs];
        for ((recent, seen), total) in self.counters.iter().zip(totals) {
            // ORDERING: Relaxed; it only has to give each increase to one caller.
            let before = seen.fetch_max(total, Relaxed);
            if total > before {
                recent.add(total - before);
            }
        }
    }

    pub(crate) fn read(&self, stats: &gmp_scheduler::Stats) -> Rates {
        self.catch_up(stats);
        let window = self.clock.now().clamp(Duration::from_nanos(1), WINDOW);
        let [spawns, polls, steals, parks, handoffs] = (self.counters.each_ref())
            .map(|(recent, _)| recent.sum() as f64 / window.as_secs_f64());
        Rates {
            window,
            spawns,
            polls,
            steals,
            parks,
            handoffs,
        }
    }
}
