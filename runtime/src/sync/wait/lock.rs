//! A lock for sections of a few dozen instructions.
//!
//! `std`'s mutex pays one atomic read-modify-write to lock and another to unlock, because the
//! holder must learn whether to wake a sleeper. A message takes its channel's lock up to three
//! times, so that is a large part of its cost. Here the holder wakes nobody and unlocks with a
//! plain store. In exchange a contender has to keep looking: it spins, then yields its core, then
//! naps, so that a holder who was descheduled gets to run, whatever the two threads' priorities.
//!
//! That is only reasonable while no holder blocks. [`Monitor`](super::Monitor) keeps foreign code
//! out of the section.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::thread;
use std::time::Duration;

use gmp_scheduler::primitives::atomic::AtomicBool;
use gmp_scheduler::primitives::atomic::Ordering::{Acquire, Relaxed, Release};
use gmp_scheduler::primitives::{MODEL, UnsafeCell, spin_loop};

/// Pauses before a contender's first look; each further look waits twice as long. Every look
/// takes the cache line from the holder, so a patient contender lets more messages through:
/// of 8, 32, 128 and 512, this did best on `fan-in-1024` and `fan-out-1024`.
const FIRST_PAUSES: u32 = 32;
/// Looks with spinning between them. A holder that outlasts these is probably not running.
const SPINS: u32 = 4;
/// Looks with a yield between them, before the naps begin.
const YIELDS: u32 = 8;
/// About the shortest sleep that an operating system grants.
const NAP: Duration = Duration::from_micros(50);

/// Mutual exclusion without poisoning or fairness.
#[repr(C)] // The flag shares a cache line with the first fields of the value.
pub(super) struct Lock<T> {
    held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `with` lends the value to one thread at a time, which amounts to sending it there.
unsafe impl<T: Send> Sync for Lock<T> {}

// No foreign code runs under the lock, so a caller's panic never leaves the value half changed.
impl<T> UnwindSafe for Lock<T> {}
impl<T> RefUnwindSafe for Lock<T> {}

impl<T> Lock<T> {
    pub(super) fn new(value: T) -> Self {
        Self {
            held: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    /// Runs `section` with the lock held. It must be short, and must not take this lock again.
    #[inline(always)]
    pub(super) fn with<R>(&self, section: impl FnOnce(&mut T) -> R) -> R {
        if !try_take(&self.held) {
            contend(&self.held);
        }
        let _unlock = Unlock(&self.held);
        // SAFETY: this thread turned `held` from false to true, and nobody else can until `_unlock`
        // is dropped. The reference cannot outlive `section`.
        self.value.with_mut(|value| section(unsafe { &mut *value }))
    }
}

#[inline(always)]
fn try_take(held: &AtomicBool) -> bool {
    // ORDERING: Acquire, reading the Release in `Unlock::drop`: the new holder sees all that the
    // last one did to the value.
    held.compare_exchange(false, true, Acquire, Relaxed).is_ok()
}

#[cold]
fn contend(held: &AtomicBool) {
    let mut looks = 0_u32;
    loop {
        match looks {
            _ if MODEL => spin_loop(),
            ..SPINS => (0..FIRST_PAUSES << looks).for_each(|_| spin_loop()),
            _ if looks < SPINS + YIELDS => thread::yield_now(),
            _ => thread::sleep(NAP),
        }
        looks = looks.saturating_add(1);
        // ORDERING: Relaxed: only a hint, which leaves the cache line shared while the lock is
        // held.
        if !held.load(Relaxed) && try_take(held) {
            return;
        }
    }
}

struct Unlock<'a>(&'a AtomicBool);

impl Drop for Unlock<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // ORDERING: Release, read by the Acquire in `try_take`.
        self.0.store(false, Release);
    }
}
