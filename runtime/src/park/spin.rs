//! Waiting for a few microseconds without going to sleep.

use std::time::{Duration, Instant};

use gmp_scheduler::primitives::MODEL;

/// About what it costs to sleep and be woken: 7 µs to the waker and 15 µs until the sleeper runs.
pub(super) const SLEEP_COST: Duration = Duration::from_micros(25);

/// Looks between two offers of the core to another thread, which may be the one that is awaited.
/// Each takes some 20 ns.
const LOOKS: u32 = 16;

/// How to spin.
#[derive(Clone, Copy)]
pub(crate) struct Spin {
    /// Looks before the first offer of the core.
    pub(crate) first_looks: u32,
    /// About how long to go on after that.
    pub(crate) patience: Duration,
}

impl Spin {
    /// For threads that may well outnumber the cores, as a pool's do.
    pub(crate) const POLITELY: Self = Self {
        first_looks: LOOKS,
        patience: SLEEP_COST,
    };

    /// Whether `ready` came true in time.
    pub(crate) fn until(self, mut ready: impl FnMut() -> bool) -> bool {
        if MODEL {
            return ready();
        }
        let (mut looks, mut started) = (self.first_looks, None);
        loop {
            for _ in 0..std::mem::replace(&mut looks, LOOKS) {
                if ready() {
                    return true;
                }
                std::hint::spin_loop();
            }
            std::thread::yield_now();
            if ready() {
                return true;
            }
            if started.get_or_insert_with(Instant::now).elapsed() > self.patience {
                return false;
            }
        }
    }
}
