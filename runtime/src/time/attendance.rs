//! How a `block_on` keeps a paused clock still while it runs, and lets it jump while it waits.
//!
//! A thread has one hold on a clock, however deeply its `block_on`s nest, or that of the blocking
//! job that it is inside. The innermost `block_on` lets that hold go while it [sleeps](crate::park).

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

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
    // SAFETY: each cover is a local of a call of `cover` that is running further up this
    // thread's stack, and unlinks itself when that returns or unwinds.
    let follow = |link: *const Cover| unsafe { link.as_ref() };
    std::iter::successors(follow(INNERMOST.get()), |cover| follow(cover.outer))
        .any(|cover| ptr::eq(cover.clock, clock))
}

#[inline]
fn cover<R>(clock: &Clock, work: impl FnOnce() -> R) -> R {
    let outer = INNERMOST.get();
    let cover = Cover { clock, outer };
    INNERMOST.set(&raw const cover);
    work()
}

impl ClockHold {
    /// Runs the work that this hold is for. A `block_on` inside it can then wait for a timer.
    pub(crate) fn cover<R>(&self, work: impl FnOnce() -> R) -> R {
        match self.clock() {
            Some(clock) => cover(clock, work),
            None => work(),
        }
    }
}

/// Runs `block_on` with the clock that this thread holds meanwhile, unless it cannot be paused.
#[inline]
pub(crate) fn attend<'a, R>(
    runtime: &'a Handle,
    block_on: impl FnOnce(Option<&'a Arc<Clock>>) -> R,
) -> R {
    /// A [`ClockHold`] that spares the reference count.
    struct Hold<'a>(&'a Clock);

    impl Drop for Hold<'_> {
        fn drop(&mut self) {
            self.0.release();
        }
    }

    match runtime.driver().pausable_clock() {
        Some(clock) if !is_covered(clock) => {
            clock.acquire();
            let _hold = Hold(clock);
            // From here the hold speaks for a task that this is inside of.
            (runtime.scheduler()).excusing_task(|| cover(clock, || block_on(Some(clock))))
        }
        clock => block_on(clock),
    }
}
