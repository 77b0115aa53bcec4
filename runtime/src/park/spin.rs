//! Waiting for a few microseconds without going to sleep.

use std::time::{Duration, Instant};

use gmp_scheduler::primitives::MODEL;

/// About what it costs to sleep and be woken: 7 µs to the waker and 15 µs until the sleeper runs.
pub(crate) const SLEEP_COST: Duration = Duration::from_micros(25);

/// Looks between two offers of the core to another thread, which may be the one that is awaited.
const LOOKS: u32 = 16;

/// Whether `ready` came true within about `patience`.
pub(crate) fn spin_until(patience: Duration, mut ready: impl FnMut() -> bool) -> bool {
    if MODEL {
        return ready();
    }
    let mut started = None;
    loop {
        for _ in 0..LOOKS {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        std::thread::yield_now();
        if ready() {
            return true;
        }
        if started.get_or_insert_with(Instant::now).elapsed() > patience {
            return false;
        }
    }
}
