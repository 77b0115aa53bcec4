//! The least that lets one task wake another, the same on every runtime.

use std::future::poll_fn;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::Poll;

use atomic_waker::AtomicWaker;

/// A flag with one waiter, which lowers it again.
#[derive(Debug, Default)]
pub struct Signal {
    raised: AtomicBool,
    waiter: AtomicWaker,
}

impl Signal {
    /// Raises the flag and wakes the waiter.
    pub fn raise(&self) {
        // ORDERING: Release, read by the Acquire in `lower`.
        self.raised.store(true, Release);
        self.waiter.wake();
    }

    /// Waits until the flag is raised, and lowers it.
    pub fn wait(&self) -> impl Future<Output = ()> + Send {
        poll_fn(move |cx| {
            if !self.lower() {
                self.waiter.register(cx.waker());
                if !self.lower() {
                    return Poll::Pending;
                }
            }
            Poll::Ready(())
        })
    }

    fn lower(&self) -> bool {
        // ORDERING: Acquire, reads the Release in `raise`. Only the waiter
        // lowers the flag, so a raise between these two merges with the last.
        let raised = self.raised.load(Acquire);
        if raised {
            self.raised.store(false, Release);
        }
        raised
    }
}
