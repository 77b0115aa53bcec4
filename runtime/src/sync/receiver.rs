//! The receiving end of every kind of channel.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_core::Stream;

use super::TryRecvError;
use super::chan::{Chan, Receiving, Via};
use super::ends::either_end;
use super::wait::Place;
use crate::park::block;

/// The receiving end of a [`channel`](super::channel), or of an [`unbounded`](super::unbounded())
/// one.
///
/// Each value goes to one receiver. Dropping the last clone closes the channel and drops the values
/// in it.
pub struct Receiver<T> {
    pub(super) chan: Arc<Chan<T>>,
    /// Where `poll_recv` waits.
    place: Place,
}

impl<T> Receiver<T> {
    /// A handle that `chan` has already counted.
    pub(super) fn counted(chan: Arc<Chan<T>>) -> Self {
        let place = Place::default();
        Self { chan, place }
    }

    /// Receives the oldest value, waiting for one. `None` once the channel is closed and drained.
    ///
    /// # Cancellation
    ///
    /// If the future is dropped before it completes, it has taken no value, and a wake-up meant for
    /// it goes to the next receiver.
    #[inline]
    pub fn recv(&self) -> RecvFuture<'_, T> {
        RecvFuture(Receiving::new(&self.chan))
    }

    /// Waits for a value, then appends up to `limit` of those queued to `buffer` and returns how
    /// many. Returns 0 once the channel is closed and drained, or if `limit` is 0.
    ///
    /// Cancelling it loses nothing.
    pub async fn recv_many(&self, buffer: &mut Vec<T>, limit: usize) -> usize {
        let mut receiving = Receiving::new(&self.chan);
        poll_fn(|cx| {
            ready!(self.chan.spend_on_receive(cx));
            receiving.poll_many(cx, buffer, limit)
        })
        .await
    }

    /// Receives a value if one is queued.
    ///
    /// At a rendezvous this cannot take a waiting sender's value, since that send may yet be
    /// cancelled. It reports `Empty` and lets the sender go ahead, so a later call finds the value.
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.chan.try_recv()
    }

    /// Like [`recv`](Self::recv), but blocks the thread. Inside a task, other tasks go on running.
    pub fn blocking_recv(&self) -> Option<T> {
        self.try_recv().ok().or_else(|| {
            let mut receiving = Receiving::new(&self.chan);
            block(|cx| receiving.poll_one(cx))
        })
    }

    /// Like [`recv_many`](Self::recv_many), but blocks the thread.
    pub fn blocking_recv_many(&self, buffer: &mut Vec<T>, limit: usize) -> usize {
        let mut receiving = Receiving::new(&self.chan);
        block(|cx| receiving.poll_many(cx, buffer, limit))
    }

    /// Polls for a value, as the [`Stream`] does. Only the waker of the latest call is woken.
    ///
    /// The channel cannot tell when a caller stops polling, so a new value wakes every handle that
    /// waits in this way. Many workers on one channel are better served by [`recv`](Self::recv).
    #[inline]
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
        ready!(self.chan.spend_on_receive(cx));
        self.chan.poll_one(cx, Via::Handle, &mut self.place)
    }

    /// The polling form of [`recv_many`](Self::recv_many). See [`poll_recv`](Self::poll_recv).
    pub fn poll_recv_many(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut Vec<T>,
        limit: usize,
    ) -> Poll<usize> {
        ready!(self.chan.spend_on_receive(cx));
        self.chan
            .poll_many(cx, Via::Handle, &mut self.place, buffer, limit)
    }

    /// Withdraws the wait that a pending `poll_recv` left behind.
    pub(super) fn stop_polling(&mut self) {
        if self.place.is_held() {
            self.chan.cancel_receive(Via::Handle, &mut self.place);
        }
    }

    either_end!();

    /// How many senders there are.
    pub fn sender_strong_count(&self) -> usize {
        self.chan.handles().senders
    }

    /// How many weak senders there are.
    pub fn sender_weak_count(&self) -> usize {
        self.chan.handles().weak_senders
    }
}

impl<T> Stream for Receiver<T> {
    type Item = T;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        self.poll_recv(cx)
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        self.chan.update(|state, _| state.handles.receivers += 1);
        Self::counted(self.chan.clone())
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.chan.drop_receiver(&mut self.place);
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chan.debug("Receiver", f)
    }
}

/// The future of [`Receiver::recv`].
#[must_use = "nothing is received unless this is awaited"]
pub struct RecvFuture<'a, T>(Receiving<'a, T>);

impl<T> Future for RecvFuture<'_, T> {
    type Output = Option<T>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        ready!(self.0.chan.spend_on_receive(cx));
        self.0.poll_one(cx)
    }
}

impl<T> fmt::Debug for RecvFuture<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecvFuture").finish_non_exhaustive()
    }
}
