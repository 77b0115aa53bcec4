//! A deadline on any future.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use gmp_scheduler::budget;
use pin_project_lite::pin_project;

use super::error::Elapsed;
use super::instant::ticks;
use super::sleep::Deadline;
use super::timers::Length;
use super::{Instant, Sleep, sleep, sleep_until};

/// Gives `future` until `duration` from this call to finish, and otherwise returns [`Elapsed`].
///
/// The future is always polled first, so one that is ready wins even against a deadline that has
/// passed, and one that never waits arms no timer. A poll that blocks cannot be cut short.
///
/// ```
/// use gmp::time::{Duration, timeout};
///
/// let never = std::future::pending::<()>();
/// assert!(gmp::block_on(timeout(Duration::from_millis(1), never)).is_err());
/// assert_eq!(gmp::block_on(timeout(Duration::ZERO, async { 7 })), Ok(7));
/// ```
#[inline]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    let known = match ticks(duration) {
        0 => Deadline::Unknown,
        wait => Deadline::Ahead(Length::of(wait)),
    };
    Timeout::new(sleep(duration), known, future.into_future())
}

/// Gives `future` until `deadline` to finish, and otherwise returns [`Elapsed`]. See [`timeout`].
#[inline]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    Timeout::new(
        sleep_until(deadline),
        Deadline::Unknown,
        future.into_future(),
    )
}

pin_project! {
    /// The future of [`timeout`] and [`timeout_at`].
    #[derive(Debug)]
    #[must_use = "a timeout does nothing unless it is awaited"]
    pub struct Timeout<F> {
        #[pin]
        future: F,
        #[pin]
        sleep: Sleep,
        known: Deadline,
        has_waited: bool,
    }
}

impl<F> Timeout<F> {
    #[inline]
    fn new(sleep: Sleep, known: Deadline, future: F) -> Self {
        Self {
            future,
            sleep,
            known,
            has_waited: false,
        }
    }

    /// The future that is being timed.
    pub fn get_ref(&self) -> &F {
        &self.future
    }

    /// The future that is being timed.
    pub fn get_mut(&mut self) -> &mut F {
        &mut self.future
    }

    /// Takes the future out, and drops the deadline.
    pub fn into_inner(self) -> F {
        self.future
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, Elapsed>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        if let Poll::Ready(output) = this.future.poll(cx) {
            return Poll::Ready(Ok(output));
        }
        let known = mem::replace(this.known, Deadline::Unknown);
        let has_waited = mem::replace(this.has_waited, true);
        ready!(this.sleep.poll_deadline(cx.waker(), known));
        // A future that uses up every budget must still time out. Only a timeout that would end
        // without ever waiting pays, so that a loop of them yields.
        if !has_waited {
            ready!(budget::spend(cx));
        }
        Poll::Ready(Err(Elapsed(())))
    }
}
