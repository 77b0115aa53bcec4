//! The sending end of a bounded or rendezvous channel.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use gmp_scheduler::budget;

use super::chan::{Chan, Closed, Sending, State, Watching};
use super::ends::either_end;
use super::{SendError, SendTimeoutError, TrySendError};
use crate::park::block;
use crate::time::{Duration, timeout};

/// The sending end of a [`channel`](super::channel). Dropping the last clone closes the channel.
pub struct Sender<T> {
    pub(super) chan: Arc<Chan<T>>,
}

impl<T> Sender<T> {
    /// A handle that `chan` has already counted.
    pub(super) fn counted(chan: Arc<Chan<T>>) -> Self {
        Self { chan }
    }

    /// Sends a value, waiting in turn for room. If the channel is closed, the error holds the
    /// value.
    ///
    /// # Cancellation
    ///
    /// If the future is dropped before it completes, the value was not delivered and is dropped
    /// with it. To keep the value in that case, [`reserve`](Self::reserve) first.
    #[inline]
    pub fn send(&self, value: T) -> SendFuture<'_, T> {
        SendFuture {
            sending: Sending::new(&self.chan, 1),
            value: Some(value),
        }
    }

    /// Like [`send`](Self::send), but gives the value back if there is no room within `limit`.
    pub async fn send_timeout(&self, value: T, limit: Duration) -> Result<(), SendTimeoutError<T>> {
        let mut send = self.send(value);
        match timeout(limit, &mut send).await {
            Ok(sent) => sent.map_err(|SendError(value)| SendTimeoutError::Closed(value)),
            Err(_elapsed) => Err(SendTimeoutError::Timeout(send.take_value())),
        }
    }

    /// Sends a value if that needs no wait: there is room, or a receiver waits at a rendezvous.
    #[inline]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        self.chan.try_send(value)
    }

    /// Like [`send`](Self::send), but blocks the thread. Inside a task, other tasks go on running.
    pub fn blocking_send(&self, value: T) -> Result<(), SendError<T>> {
        match self.try_send(value) {
            Ok(()) => Ok(()),
            Err(refused) => {
                let mut send = self.send(refused.into_inner());
                block(|cx| send.poll_unmetered(cx))
            }
        }
    }

    /// Waits until the channel is closed, which includes every receiver being dropped.
    pub async fn closed(&self) {
        let mut watching = Watching::new(&self.chan);
        poll_fn(|cx| watching.poll(cx)).await;
        poll_fn(budget::spend).await;
    }

    either_end!();

    /// A handle that does not keep the channel open.
    #[must_use]
    pub fn downgrade(&self) -> WeakSender<T> {
        WeakSender::new(&self.chan)
    }

    /// How many senders there are.
    pub fn strong_count(&self) -> usize {
        self.chan.handles().senders
    }

    /// How many weak senders there are.
    pub fn weak_count(&self) -> usize {
        self.chan.handles().weak_senders
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.chan.update(|state, _| state.handles.senders += 1);
        Self::counted(self.chan.clone())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.chan.update(State::drop_sender);
    }
}

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chan.debug("Sender", f)
    }
}

/// The future of [`Sender::send`].
#[must_use = "nothing is sent unless this is awaited"]
pub struct SendFuture<'a, T> {
    sending: Sending<'a, T>,
    value: Option<T>,
}

impl<T> SendFuture<'_, T> {
    #[inline]
    fn poll_unmetered(&mut self, cx: &Context<'_>) -> Poll<Result<(), SendError<T>>> {
        assert!(self.value.is_some(), "a send was polled after it completed");
        let sent = ready!(self.sending.poll_send(cx, &mut self.value));
        Poll::Ready(sent.map_err(|Closed| SendError(self.take_value())))
    }

    fn take_value(&mut self) -> T {
        self.value.take().expect("a failed send keeps its value")
    }
}

// The value is only ever moved, never pinned.
impl<T> Unpin for SendFuture<'_, T> {}

impl<T> Future for SendFuture<'_, T> {
    type Output = Result<(), SendError<T>>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.sending.chan.spend_on_send(cx));
        self.poll_unmetered(cx)
    }
}

impl<T> fmt::Debug for SendFuture<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SendFuture").finish_non_exhaustive()
    }
}

/// A [`Sender`] that does not keep its channel open.
pub struct WeakSender<T> {
    pub(super) chan: Arc<Chan<T>>,
}

impl<T> WeakSender<T> {
    fn new(chan: &Arc<Chan<T>>) -> Self {
        chan.update(|state, _| state.handles.weak_senders += 1);
        Self { chan: chan.clone() }
    }

    /// A sender, unless every sender has been dropped.
    pub fn upgrade(&self) -> Option<Sender<T>> {
        let counted = self.chan.update(|state, _| {
            let alive = state.handles.senders > 0;
            state.handles.senders += usize::from(alive);
            alive
        });
        counted.then(|| Sender::counted(self.chan.clone()))
    }

    /// How many senders there are.
    pub fn strong_count(&self) -> usize {
        self.chan.handles().senders
    }

    /// How many weak senders there are.
    pub fn weak_count(&self) -> usize {
        self.chan.handles().weak_senders
    }
}

impl<T> Clone for WeakSender<T> {
    fn clone(&self) -> Self {
        Self::new(&self.chan)
    }
}

impl<T> Drop for WeakSender<T> {
    fn drop(&mut self) {
        self.chan.update(|state, _| state.handles.weak_senders -= 1);
    }
}

impl<T> fmt::Debug for WeakSender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chan.debug("WeakSender", f)
    }
}
