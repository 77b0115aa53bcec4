//! How a `block_on` keeps a paused clock still while it runs, and lets it jump while it waits.
//!
//! A thread has one hold on a clock, however deeply its `block_on`s nest, or that of the blocking
//! job that it is inside. The innermost `block_on` lends that hold back to its clock while it sleeps.
//! Its waker takes it again, so the future counts as running from the moment that it is woken.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

use gmp_scheduler::primitives::Mutex;

use super::clock::{Clock, ClockHold};
use crate::runtime::Handle;

thread_local! {
    /// The innermost of this thread's covers, or null. They are linked through the stack, so that
    /// this needs no destructor, and works in those of other thread-locals.
    static INNERMOST: Cell<*const Cover> = const { Cell::new(ptr::null()) };
}

/// Says that this thread's work holds a clock.
struct Cover {
    /// Only compared.
    clock: *const Clock,
    outer: *const Cover,
}

impl Drop for Cover {
    fn drop(&mut self) {
        INNERMOST.set(self.outer);
    }
}

fn is_covered(clock: &Clock) -> bool {
    // SAFETY: each cover is a local of a `ClockHold::cover` that is running further up this
    // thread's stack, and unlinks itself when that returns or unwinds.
    let follow = |link: *const Cover| unsafe { link.as_ref() };
    std::iter::successors(follow(INNERMOST.get()), |cover| follow(cover.outer))
        .any(|cover| ptr::eq(cover.clock, clock))
}

impl ClockHold {
    /// Runs the work that this hold is for. A `block_on` inside it can then wait for a timer.
    pub(crate) fn cover<R>(&self, work: impl FnOnce() -> R) -> R {
        let Some(clock) = self.clock() else {
            return work();
        };
        let cover = Cover {
            clock: Arc::as_ptr(clock),
            outer: INNERMOST.get(),
        };
        INNERMOST.set(&raw const cover);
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
        if (hold.clock()).is_none_or(|clock| is_covered(clock)) {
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
