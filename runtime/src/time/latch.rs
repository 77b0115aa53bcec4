//! A lock for data that one thread uses nearly always, and only for a moment.
//!
//! A mutex unlocks with a second atomic read-modify-write, to learn whether anybody sleeps on it.
//! Those come to an eighth of the cost of arming and cancelling a timer. This lock unlocks with a
//! plain store, so a waiter has to keep looking: it spins, then yields, then naps, which lets a
//! holder that has been descheduled run whatever the priorities. No holder runs foreign code.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use crossbeam_utils::Backoff;
use gmp_scheduler::primitives::atomic::AtomicBool;
use gmp_scheduler::primitives::atomic::Ordering::{Acquire, Relaxed, Release};
use gmp_scheduler::primitives::{MODEL, UnsafeCell, spin_loop};

/// Short beside the time slice that the holder is waiting for.
const NAP: Duration = Duration::from_micros(50);

#[derive(Debug)]
pub(crate) struct Latch<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: as for any mutex: one thread at a time reaches the value.
unsafe impl<T: Send> Sync for Latch<T> {}

impl<T> Latch<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_, T> {
        // ORDERING: Acquire, reading the Release in `Locked::drop`.
        while self
            .locked
            .compare_exchange(false, true, Acquire, Relaxed)
            .is_err()
        {
            self.wait_until_free();
        }
        Locked(self, PhantomData)
    }

    #[cold]
    fn wait_until_free(&self) {
        let backoff = Backoff::new();
        while self.locked.load(Relaxed) {
            if MODEL {
                spin_loop();
            } else if backoff.is_completed() {
                std::thread::sleep(NAP);
            } else {
                backoff.snooze();
            }
        }
    }
}

/// The right to a [`Latch`]'s value.
#[derive(Debug)]
pub(crate) struct Locked<'a, T>(&'a Latch<T>, PhantomData<&'a mut T>);

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: we hold the lock for as long as the reference lives.
        self.0.value.with(|value| unsafe { &*value })
    }
}

impl<T> DerefMut for Locked<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: we hold the lock, and the reference borrows this guard exclusively.
        self.0.value.with_mut(|value| unsafe { &mut *value })
    }
}

impl<T> Drop for Locked<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // ORDERING: Release, read by the Acquire in `Latch::lock`.
        self.0.locked.store(false, Release);
    }
}
