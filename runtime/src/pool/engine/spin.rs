//! Waiting for a few microseconds without going to sleep.

use std::time::{Duration, Instant};

use gmp_scheduler::primitives::{MODEL, Mutex, MutexGuard};

/// About what it costs to sleep and be woken: 7 µs to the waker and 15 µs until the sleeper runs.
const PATIENCE: Duration = Duration::from_micros(25);

/// Looks between two offers of the core to another thread, which may be the one that is awaited.
const LOOKS: u32 = 16;

/// Pauses before each new try for a lock, of some 20 ns each. Tuned on the `pool-burst` benchmark.
const STAND_BACK: [u32; 4] = [16, 128, 128, 128];

/// Whether `ready` came true before it would have been cheaper to sleep.
pub(crate) fn spin_until(mut ready: impl FnMut() -> bool) -> bool {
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
        if started.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return false;
        }
    }
}

/// Takes a lock that others take for each job, standing well back if one of them has it.
///
/// Two threads that take strict turns move the lock's cache line for every job, and together are
/// slower than either alone. This lets the winner do a run of jobs.
#[inline]
pub(super) fn lock_in_runs<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    if MODEL {
        return mutex.lock();
    }
    mutex.try_lock().unwrap_or_else(|| stand_back(mutex))
}

#[cold]
fn stand_back<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    for pauses in STAND_BACK {
        (0..pauses).for_each(|_| std::hint::spin_loop());
        if let Some(guard) = mutex.try_lock() {
            return guard;
        }
    }
    mutex.lock()
}
