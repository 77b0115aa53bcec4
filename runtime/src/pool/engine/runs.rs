//! Sharing a lock in runs of jobs rather than by turns.

use gmp_scheduler::primitives::{MODEL, Mutex, MutexGuard};

/// Pauses before each new try for a lock, of some 20 ns each. Tuned on the `pool-burst` benchmark.
const STAND_BACK: [u32; 4] = [16, 128, 128, 128];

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
