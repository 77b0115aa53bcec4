//! The synchronisation primitives that all protocols are written on: `std`'s in a normal build,
//! loom's when `loom-tests/` compiles this same source.

#[cfg_attr(loom, path = "model.rs")]
#[cfg_attr(not(loom), path = "native.rs")]
mod chosen;
mod prefetch;

use std::sync::PoisonError;
use std::time::Duration;

pub(crate) use chosen::{Injector, alloc};
pub use chosen::{MutexGuard, UnsafeCell, atomic, spin_loop};
pub(crate) use prefetch::AHEAD;
pub use prefetch::prefetch;

/// Whether loom is running this code. Sizes and spin counts shrink when it is.
pub const MODEL: bool = cfg!(loom);

/// A mutex that ignores poisoning, for state that is consistent wherever a panic can start.
#[derive(Debug, Default)]
pub struct Mutex<T>(chosen::Mutex<T>);

impl<T> Mutex<T> {
    /// An unlocked mutex.
    pub fn new(value: T) -> Self {
        Self(chosen::Mutex::new(value))
    }

    /// Waits for the lock.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the lock if it is free.
    #[inline]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(std::sync::TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(std::sync::TryLockError::WouldBlock) => None,
        }
    }
}

/// The condition variable that goes with [`Mutex`].
#[derive(Debug, Default)]
pub struct Condvar(chosen::Condvar);

impl Condvar {
    /// Unlocks, sleeps until notified (or spuriously), and locks again.
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.0.wait(guard).unwrap_or_else(PoisonError::into_inner)
    }

    /// Like [`wait`](Self::wait), for at most `limit` if there is one. Under loom a limit never
    /// runs out.
    pub fn wait_for<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        limit: Option<Duration>,
    ) -> MutexGuard<'a, T> {
        let Some(limit) = limit else {
            return self.wait(guard);
        };
        let woken = self.0.wait_timeout(guard, limit);
        woken.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Wakes one waiter.
    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    /// Wakes every waiter.
    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}
