//! Blocking a thread on one of this module's futures, without a runtime.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use gmp_scheduler::JoinHandle;

use crate::park::{Spin, block, block_until};

/// When `timeout` will have passed, unless it is too long to tell from for ever.
pub(super) fn deadline(timeout: Duration) -> Option<Instant> {
    Instant::now().checked_add(timeout)
}

/// The output of `future`, however long it takes.
pub(super) fn forever<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    block(|cx| future.as_mut().poll(cx))
}

/// Whether the job finished within `timeout`. A short job costs its waiter no sleep.
pub(super) fn for_job<T>(job: &mut JoinHandle<T>, timeout: Option<Duration>) -> bool {
    let deadline = timeout.and_then(deadline);
    Spin::POLITELY.until(|| job.is_finished())
        || block_until(deadline, |cx| job.poll_finished(cx)).is_some()
}

/// The output of a future that is known to be ready.
#[inline]
pub(super) fn finished<F: Future>(future: F) -> F::Output {
    let cx = &mut Context::from_waker(Waker::noop());
    match gmp_scheduler::budget::unconstrained(|| pin!(future).poll(cx)) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("the job has finished"),
    }
}
