//! The sending end of an unbounded channel: a [`Sender`] that never has to wait.

use std::fmt;

use super::{SendError, Sender, WeakSender};

/// The sending end of an [`unbounded`](super::unbounded()) channel. Dropping the last clone closes
/// the channel.
pub struct UnboundedSender<T>(pub(super) Sender<T>);

impl<T> UnboundedSender<T> {
    /// Sends a value at once, from a task or any thread. If the channel is closed, the error holds
    /// the value.
    #[inline]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        let sent = self.0.try_send(value);
        sent.map_err(|closed| SendError(closed.into_inner()))
    }

    /// See [`Sender::close`].
    pub fn close(&self) {
        self.0.close();
    }

    /// See [`Sender::closed`].
    pub async fn closed(&self) {
        self.0.closed().await;
    }

    /// Whether the channel is closed.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// How many values are queued.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether no value is queued.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether both handles send to one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        self.0.same_channel(&other.0)
    }

    /// A handle that does not keep the channel open.
    #[must_use]
    pub fn downgrade(&self) -> WeakUnboundedSender<T> {
        WeakUnboundedSender(self.0.downgrade())
    }

    /// How many senders there are.
    pub fn strong_count(&self) -> usize {
        self.0.strong_count()
    }

    /// How many weak senders there are.
    pub fn weak_count(&self) -> usize {
        self.0.weak_count()
    }
}

impl<T> Clone for UnboundedSender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for UnboundedSender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chan.debug("UnboundedSender", f)
    }
}

/// An [`UnboundedSender`] that does not keep its channel open.
pub struct WeakUnboundedSender<T>(WeakSender<T>);

impl<T> WeakUnboundedSender<T> {
    /// A sender, unless every sender has been dropped.
    pub fn upgrade(&self) -> Option<UnboundedSender<T>> {
        self.0.upgrade().map(UnboundedSender)
    }

    /// How many senders there are.
    pub fn strong_count(&self) -> usize {
        self.0.strong_count()
    }

    /// How many weak senders there are.
    pub fn weak_count(&self) -> usize {
        self.0.weak_count()
    }
}

impl<T> Clone for WeakUnboundedSender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for WeakUnboundedSender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chan.debug("WeakUnboundedSender", f)
    }
}
