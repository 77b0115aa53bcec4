//! The per-poll budget that makes a task yield even when all that it awaits is ready.
//!
//! A refusal wakes the waker it was given, so it is safe under any executor. A foreign `block_on`
//! inside a task answers that wake by polling again without ever returning to us, so a long run of
//! refusals refills the budget.

use std::task::{Context, Poll};

use crate::context::{self, Restore};

/// Operations allowed in one poll. tokio's figure, so ported code yields about as often.
const OPERATIONS: u32 = 128;
/// Refusals in one poll that refill it: more than any `select!` or `join!` has branches.
const REFUSALS: u32 = 128;

/// Counts down through the operations, then through the refusals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Budget(u32);

impl Budget {
    pub(crate) const FULL: Self = Self(OPERATIONS + REFUSALS);
    pub(crate) const UNLIMITED: Self = Self(u32::MAX);
}

/// Spends one unit of the running task's budget, or asks for the task to be polled again later.
/// Outside a task or [`fresh`] it always succeeds.
///
/// Call it only for an operation that is ready. If waiting cost budget too, a task that polls more
/// idle sources than it has budget would never get to sleep.
#[inline]
pub fn spend(cx: &mut Context<'_>) -> Poll<()> {
    let allowed = context::with(|context| match context.budget.get() {
        Budget::UNLIMITED => true,
        Budget(0) => {
            context.budget.set(Budget::FULL);
            true
        }
        Budget(left) => {
            context.budget.set(Budget(left - 1));
            left > REFUSALS
        }
    });
    if allowed {
        Poll::Ready(())
    } else {
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

/// Like [`spend`], but takes all that is left: it succeeds only for a caller that keeps coming back
/// within one poll, or that has no budget.
pub fn spend_all(cx: &mut Context<'_>) -> Poll<()> {
    context::with(|context| match context.budget.get() {
        Budget::UNLIMITED => {}
        Budget(left) => context.budget.set(Budget(left.min(REFUSALS))),
    });
    spend(cx)
}

/// Runs `poll` with no limit, leaving the task's budget as it was.
#[inline]
pub fn unconstrained<R>(poll: impl FnOnce() -> R) -> R {
    with_budget(Budget::UNLIMITED, poll)
}

/// Runs `poll` with a full budget of its own, as if it were one poll of a task.
#[inline]
pub fn fresh<R>(poll: impl FnOnce() -> R) -> R {
    with_budget(Budget::FULL, poll)
}

#[inline]
fn with_budget<R>(budget: Budget, poll: impl FnOnce() -> R) -> R {
    context::with(|context| {
        let _budget = Restore::replace(&context.budget, budget);
        poll()
    })
}
