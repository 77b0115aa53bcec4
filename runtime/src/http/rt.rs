//! hyper's executor and timer.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use pin_project_lite::pin_project;

use crate::time;

/// Runs hyper's background work, such as HTTP/2 streams, as tasks of the current runtime.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Executor;

impl Executor {
    /// The executor.
    pub fn new() -> Self {
        Self
    }
}

impl<F> hyper::rt::Executor<F> for Executor
where
    F: Future<Output: Send> + Send + 'static,
{
    fn execute(&self, future: F) {
        crate::spawn(future);
    }
}

/// Gives hyper the current runtime's clock, which follows [`pause`](time::pause()).
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Timer;

impl Timer {
    /// The timer.
    pub fn new() -> Self {
        Self
    }
}

impl hyper::rt::Timer for Timer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        Sleep::boxed(time::sleep(duration))
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn hyper::rt::Sleep>> {
        Sleep::boxed(time::sleep_until(deadline.into()))
    }

    fn now(&self) -> Instant {
        time::Instant::now().into()
    }

    fn reset(&self, sleep: &mut Pin<Box<dyn hyper::rt::Sleep>>, deadline: Instant) {
        match sleep.as_mut().downcast_mut_pin::<Sleep>() {
            Some(ours) => ours.reset(deadline.into()),
            None => *sleep = self.sleep_until(deadline),
        }
    }
}

pin_project! {
    /// hyper puts its header time-out off once for every request, and it hardly ever comes. So a
    /// later deadline is only noted, and the timer moves when it fires.
    struct Sleep {
        #[pin]
        timer: time::Sleep,
        deadline: time::Instant,
    }
}

impl Sleep {
    fn boxed(timer: time::Sleep) -> Pin<Box<Self>> {
        let deadline = timer.deadline();
        Box::pin(Self { timer, deadline })
    }

    fn reset(self: Pin<&mut Self>, deadline: time::Instant) {
        let this = self.project();
        *this.deadline = deadline;
        if deadline < this.timer.deadline() {
            this.timer.reset(deadline);
        }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut this = self.project();
        ready!(this.timer.as_mut().poll(cx));
        if this.timer.deadline() == *this.deadline {
            return Poll::Ready(());
        }
        this.timer.as_mut().reset(*this.deadline);
        this.timer.poll(cx)
    }
}

impl hyper::rt::Sleep for Sleep {}
