//! Blocking a thread on one of this module's futures, without a runtime.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use gmp_scheduler::JoinHandle;

use super::engine::spin_until;
use crate::task::block_in_place;

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// When `timeout` will have passed, unless it is too long to tell from for ever.
pub(super) fn deadline(timeout: Duration) -> Option<Instant> {
    Instant::now().checked_add(timeout)
}

/// The output of `future`, or `None` at `deadline`. A task gives its P away for the wait.
pub(super) fn until<F: Future>(future: F, deadline: Option<Instant>) -> Option<F::Output> {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut cx = Context::from_waker(&waker);
    let mut future = pin!(future);
    block_in_place(|| {
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut cx) {
                return Some(output);
            }
            match deadline {
                Some(deadline) => {
                    thread::park_timeout(deadline.checked_duration_since(Instant::now())?);
                }
                None => thread::park(),
            }
        }
    })
}

/// The output of `future`, however long it takes.
pub(super) fn forever<F: Future>(future: F) -> F::Output {
    until(future, None).expect("only a deadline ends the wait early")
}

/// Whether the job finished within `timeout`. A short job costs its waiter no sleep.
pub(super) fn for_job<T>(job: &mut JoinHandle<T>, timeout: Option<Duration>) -> bool {
    let deadline = timeout.and_then(deadline);
    spin_until(|| job.is_finished())
        || until(poll_fn(|cx| job.poll_finished(cx)), deadline).is_some()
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
