//! Futures polled one step at a time, with no executor.

use std::fmt::Debug;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// A future with a waker of its own.
pub struct Stepped<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + 'a>>,
    woken: Arc<Flag>,
    waker: Waker,
}

impl<'a, T> Stepped<'a, T> {
    pub fn new(future: impl Future<Output = T> + 'a) -> Self {
        let woken = Arc::new(Flag::default());
        Self {
            future: Box::pin(future),
            waker: woken.clone().into(),
            woken,
        }
    }

    pub fn poll(&mut self) -> Poll<T> {
        self.woken.0.store(false, SeqCst);
        let mut cx = Context::from_waker(&self.waker);
        self.future.as_mut().poll(&mut cx)
    }

    /// Whether it has been woken since its last poll.
    pub fn is_woken(&self) -> bool {
        self.woken.0.load(SeqCst)
    }

    /// Checks that it was woken, and is now ready.
    #[track_caller]
    pub fn finish(mut self) -> T {
        assert!(self.is_woken(), "the future was not woken");
        self.expect_ready()
    }

    #[track_caller]
    fn expect_ready(&mut self) -> T {
        match self.poll() {
            Poll::Ready(output) => output,
            Poll::Pending => panic!("the future is not ready"),
        }
    }
}

/// Polls `future` once, and checks that it waits.
#[track_caller]
pub fn waiting<'a, T: Debug>(future: impl Future<Output = T> + 'a) -> Stepped<'a, T> {
    let mut stepped = Stepped::new(future);
    let polled = stepped.poll();
    assert!(polled.is_pending(), "the future did not wait: {polled:?}");
    stepped
}

/// Polls `future` once, and checks that it is ready.
#[track_caller]
pub fn at_once<T>(future: impl Future<Output = T>) -> T {
    Stepped::new(future).expect_ready()
}
