//! A lock for sections of a few dozen instructions: a channel's, or a shard of timers'.
//!
//! `std`'s mutex pays one atomic read-modify-write to lock and another to unlock, because the
//! holder must learn whether to wake a sleeper. That is a large part of the cost of a message or a
//! timeout. Here the holder wakes nobody and unlocks with a plain store. In exchange a contender
//! has to keep looking: it spins, then yields its core, then naps ever longer, so that a holder
//! who was descheduled gets to run, whatever the two threads' priorities.
//!
//! That is only reasonable while no holder blocks, so none may run foreign code.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::thread;
use std::time::Duration;

use gmp_scheduler::primitives::atomic::AtomicBool;
use gmp_scheduler::primitives::atomic::Ordering::{Acquire, Relaxed, Release};
use gmp_scheduler::primitives::{MODEL, UnsafeCell, spin_loop};

/// Looks with spinning between them, which doubles from one pause. A holder that outlasts these is
/// probably not running.
const SPINS: u32 = 9;
/// The short spins that a patient contender leaves out. Of first waits of 8, 32, 128 and 512
/// pauses, 32 did best on `fan-in-1024` and `fan-out-1024`.
const HASTY_SPINS: u32 = 5;
/// Looks with a yield between them, before the naps begin.
const YIELDS: u32 = 8;
/// About the shortest sleep that an operating system grants.
const NAP: Duration = Duration::from_micros(50);
/// How often the nap doubles. With naps of one length, the waking of 400 contenders on two cores
/// could keep the holder from running for a tenth of a second.
const NAP_DOUBLINGS: u32 = 6;

/// Mutual exclusion without poisoning or fairness.
#[derive(Debug)]
#[repr(C)] // The flag shares a cache line with the first fields of the value.
pub(crate) struct Lock<T> {
    held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `lock` lends the value to one thread at a time, which amounts to sending it there.
unsafe impl<T: Send> Sync for Lock<T> {}

// No foreign code runs under the lock, so a caller's panic never leaves the value half changed.
impl<T> UnwindSafe for Lock<T> {}
impl<T> RefUnwindSafe for Lock<T> {}

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            held: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    /// Waits for the lock, which this thread must not already hold.
    #[inline(always)]
    pub(crate) fn lock(&self) -> Locked<'_, T> {
        self.lock_from(0)
    }

    /// Like [`lock`](Self::lock), where the holder is likely to want it again at once. Every look
    /// takes the cache line from the holder, so a patient contender lets more work through.
    #[inline(always)]
    pub(crate) fn lock_patiently(&self) -> Locked<'_, T> {
        self.lock_from(HASTY_SPINS)
    }

    #[inline(always)]
    fn lock_from(&self, first_look: u32) -> Locked<'_, T> {
        if !try_take(&self.held) {
            contend(&self.held, first_look);
        }
        Locked(self, PhantomData)
    }
}

#[inline(always)]
fn try_take(held: &AtomicBool) -> bool {
    // ORDERING: Acquire, reading the Release in `Locked::drop`: the new holder sees all that the
    // last one did to the value.
    held.compare_exchange(false, true, Acquire, Relaxed).is_ok()
}

#[cold]
fn contend(held: &AtomicBool, mut looks: u32) {
    loop {
        match looks {
            _ if MODEL => spin_loop(),
            ..SPINS => (0..1_u32 << looks).for_each(|_| spin_loop()),
            _ if looks < SPINS + YIELDS => thread::yield_now(),
            _ => thread::sleep(NAP * (1 << (looks - SPINS - YIELDS).min(NAP_DOUBLINGS))),
        }
        looks = looks.saturating_add(1);
        // ORDERING: Relaxed: only a hint, which leaves the cache line shared while the lock is
        // held.
        if !held.load(Relaxed) && try_take(held) {
            return;
        }
    }
}

/// The right to a [`Lock`]'s value. The marker makes it `Sync` only if the value is.
#[derive(Debug)]
pub(crate) struct Locked<'a, T>(&'a Lock<T>, PhantomData<&'a mut T>);

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: we hold the lock for as long as the reference lives.
        self.0.value.with(|value| unsafe { &*value })
    }
}

impl<T> DerefMut for Locked<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: we hold the lock, and the reference borrows this guard exclusively.
        self.0.value.with_mut(|value| unsafe { &mut *value })
    }
}

impl<T> Drop for Locked<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // ORDERING: Release, read by the Acquire in `try_take`.
        self.0.held.store(false, Release);
    }
}
