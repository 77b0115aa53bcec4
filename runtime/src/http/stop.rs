//! Telling every connection to stop, at no cost to each request.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;

use crate::sync::CancellationToken;

/// Gives the order when it is dropped.
#[derive(Default)]
pub(super) struct Stop {
    /// Says what `token` does, without the three locks that a poll of that takes.
    given: Arc<AtomicBool>,
    token: CancellationToken,
}

impl Stop {
    /// Waits for the order. The future keeps its first waker, so it must stay in one task.
    pub(super) fn given(&self) -> impl Future<Output = ()> + use<> {
        let (given, token) = (self.given.clone(), self.token.clone());
        async move {
            let (mut cancelled, mut first) = (pin!(token.cancelled()), true);
            // ORDERING: Relaxed; the wake that `cancel` causes comes after the store.
            poll_fn(
                |cx| match std::mem::take(&mut first) || given.load(Relaxed) {
                    true => cancelled.as_mut().poll(cx),
                    false => Poll::Pending,
                },
            )
            .await;
        }
    }
}

impl Drop for Stop {
    fn drop(&mut self) {
        self.given.store(true, Relaxed);
        self.token.cancel();
    }
}
