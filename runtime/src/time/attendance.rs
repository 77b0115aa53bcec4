//! How a `block_on` keeps a paused clock still while it runs, and lets it jump while it waits.
//!
//! A thread runs under one hold, however deeply its `block_on`s nest, or that of the blocking job
//! that it is inside. The innermost `block_on` lends that hold back to the clock while it sleeps.
//! Its waker takes it again, so the future counts as running from the moment that it is woken.

use std::cell::Cell;
use std::sync::Arc;

use gmp_scheduler::primitives::Mutex;

use super::clock::{Clock, ClockHold};
use crate::runtime::Handle;

thread_local! {
    /// The clock that this thread's work holds. Only compared.
    static COVERED: Cell<*const Clock> = const { Cell::new(std::ptr::null()) };
}

impl ClockHold {
    /// Runs the work that this hold is for. A `block_on` inside it can then wait for a timer.
    pub(crate) fn cover<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Uncover(*const Clock);

        impl Drop for Uncover {
            fn drop(&mut self) {
                COVERED.set(self.0);
            }
        }

        let cover = |clock| Uncover(COVERED.replace(Arc::as_ptr(clock)));
        let _covered = self.clock().map(cover);
        work()
    }
}

/// One `block_on`, as its runtime's clock sees it.
#[derive(Debug)]
pub(crate) struct Attendance {
    /// `None` if it cannot be paused.
    clock: Option<Arc<Clock>>,
    asleep: Mutex<bool>,
}

impl Attendance {
    /// Runs `block_on`, which must be awake when it returns or unwinds.
    pub(crate) fn during<R>(runtime: &Handle, block_on: impl FnOnce(Self) -> R) -> R {
        let hold = runtime.driver().hold_clock();
        let attendance = Self {
            clock: hold.clock().cloned(),
            asleep: Mutex::new(false),
        };
        if (hold.clock()).is_none_or(|clock| Arc::as_ptr(clock) == COVERED.get()) {
            drop(hold);
            return block_on(attendance);
        }
        // From here the hold speaks for a task that this is inside of.
        (runtime.scheduler()).excusing_task(|| hold.cover(|| block_on(attendance)))
    }

    /// Lets the clock go, unless `is_woken`.
    pub(crate) fn fall_asleep(&self, is_woken: impl FnOnce() -> bool) {
        let Some(clock) = &self.clock else { return };
        let mut asleep = self.asleep.lock();
        if !is_woken() {
            *asleep = true;
            clock.release();
        }
    }

    /// Holds the clock again, and calls `mark_woken`, in one step as far as `fall_asleep` can tell.
    pub(crate) fn wake<R>(&self, mark_woken: impl FnOnce() -> R) -> R {
        let Some(clock) = &self.clock else {
            return mark_woken();
        };
        let mut asleep = self.asleep.lock();
        if std::mem::take(&mut *asleep) {
            clock.acquire();
        }
        mark_woken()
    }
}
