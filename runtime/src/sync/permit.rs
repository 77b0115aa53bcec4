//! Room in a channel, reserved before the value exists.

use std::future::poll_fn;
use std::iter::FusedIterator;
use std::task::ready;
use std::{fmt, mem};

use super::chan::{Chan, Closed, Sending};
use super::{SendError, Sender, TrySendError};

impl<T> Sender<T> {
    /// Waits in turn for room for one value, and holds it. Fails if the channel is closed.
    ///
    /// This is how to send from a `select!` arm without losing the value when another arm wins.
    pub async fn reserve(&self) -> Result<Permit<'_, T>, SendError<()>> {
        self.take_room(1).await?;
        Ok(Permit::issued(&self.chan))
    }

    /// Like [`reserve`](Self::reserve), for `count` values at once. Also fails if the channel could
    /// never hold that many; a rendezvous counts as holding one.
    pub async fn reserve_many(&self, count: usize) -> Result<PermitIterator<'_, T>, SendError<()>> {
        if count == 0 || !self.could_hold(count) {
            return self.try_reserve_many(count).map_err(|_| SendError(()));
        }
        self.take_room(count).await?;
        Ok(PermitIterator::issued(&self.chan, count))
    }

    /// Like [`reserve`](Self::reserve), but the permit owns this sender instead of borrowing it.
    pub async fn reserve_owned(self) -> Result<OwnedPermit<T>, SendError<()>> {
        self.take_room(1).await?;
        Ok(OwnedPermit(Some(self)))
    }

    /// Reserves room for one value if that needs no wait.
    pub fn try_reserve(&self) -> Result<Permit<'_, T>, TrySendError<()>> {
        self.try_take_room(1)?;
        Ok(Permit::issued(&self.chan))
    }

    /// Reserves room for `count` values if that needs no wait.
    pub fn try_reserve_many(
        &self,
        count: usize,
    ) -> Result<PermitIterator<'_, T>, TrySendError<()>> {
        self.try_take_room(count)?;
        Ok(PermitIterator::issued(&self.chan, count))
    }

    /// Like [`try_reserve`](Self::try_reserve), but the permit, or the error, owns this sender.
    pub fn try_reserve_owned(self) -> Result<OwnedPermit<T>, TrySendError<Self>> {
        match self.try_take_room(1) {
            Ok(()) => Ok(OwnedPermit(Some(self))),
            Err(TrySendError::Full(())) => Err(TrySendError::Full(self)),
            Err(TrySendError::Closed(())) => Err(TrySendError::Closed(self)),
        }
    }

    fn could_hold(&self, count: usize) -> bool {
        count <= self.max_capacity().max(1)
    }

    async fn take_room(&self, count: usize) -> Result<(), SendError<()>> {
        let mut sending = Sending::new(&self.chan, count);
        let taken = poll_fn(|cx| {
            ready!(self.chan.spend_on_send(cx));
            sending.poll_reserve(cx)
        });
        taken.await.map_err(|Closed| SendError(()))
    }

    fn try_take_room(&self, count: usize) -> Result<(), TrySendError<()>> {
        if !self.could_hold(count) {
            return Err(TrySendError::Full(()));
        }
        self.chan
            .update(|state, _| state.try_room(count).map(|()| state.issue_permits(count)))
    }
}

/// Room for one value, from [`Sender::reserve`]. Dropping it gives the room back.
#[must_use = "dropping a permit gives its room back"]
pub struct Permit<'a, T> {
    chan: &'a Chan<T>,
}

impl<'a, T> Permit<'a, T> {
    /// Takes charge of a permit that `chan` has issued.
    fn issued(chan: &'a Chan<T>) -> Self {
        Self { chan }
    }

    /// Sends a value at once, even if the channel has been closed since: receivers see the end only
    /// when no permit is left. If every receiver has been dropped, so is the value.
    pub fn send(self, value: T) {
        let chan = self.chan;
        mem::forget(self);
        drop(chan.update(|state, wakes| state.redeem_permit(value, wakes)));
    }
}

impl<T> Drop for Permit<'_, T> {
    fn drop(&mut self) {
        self.chan
            .update(|state, wakes| state.return_permits(1, wakes));
    }
}

impl<T> fmt::Debug for Permit<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chan.debug("Permit", f)
    }
}

/// The permits from [`Sender::reserve_many`]. Dropping it gives back those not taken.
#[must_use = "dropping permits gives their room back"]
pub struct PermitIterator<'a, T> {
    chan: &'a Chan<T>,
    left: usize,
}

impl<'a, T> PermitIterator<'a, T> {
    fn issued(chan: &'a Chan<T>, left: usize) -> Self {
        Self { chan, left }
    }
}

impl<'a, T> Iterator for PermitIterator<'a, T> {
    type Item = Permit<'a, T>;

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        Some(Permit::issued(self.chan))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<T> ExactSizeIterator for PermitIterator<'_, T> {}

impl<T> FusedIterator for PermitIterator<'_, T> {}

impl<T> Drop for PermitIterator<'_, T> {
    fn drop(&mut self) {
        self.chan
            .update(|state, wakes| state.return_permits(self.left, wakes));
    }
}

impl<T> fmt::Debug for PermitIterator<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("PermitIterator");
        fields.field("left", &self.left).finish_non_exhaustive()
    }
}

/// A [`Permit`] that owns its sender, from [`Sender::reserve_owned`].
#[must_use = "dropping a permit gives its room back"]
pub struct OwnedPermit<T>(Option<Sender<T>>);

impl<T> OwnedPermit<T> {
    /// Sends a value as [`Permit::send`] does, and gives the sender back.
    pub fn send(self, value: T) -> Sender<T> {
        self.spend(|permit| permit.send(value))
    }

    /// Gives the room back to the channel, and the sender to the caller.
    pub fn release(self) -> Sender<T> {
        self.spend(|permit| drop(permit))
    }

    /// Whether both permits are for one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        self.same_channel_as_sender(other.sender())
    }

    /// Whether this permit is for the channel of `sender`.
    pub fn same_channel_as_sender(&self, sender: &Sender<T>) -> bool {
        self.sender().same_channel(sender)
    }

    fn sender(&self) -> &Sender<T> {
        self.0.as_ref().expect(UNSPENT)
    }

    fn spend(mut self, spend: impl FnOnce(Permit<'_, T>)) -> Sender<T> {
        let sender = self.0.take().expect(UNSPENT);
        spend(Permit::issued(&sender.chan));
        sender
    }
}

const UNSPENT: &str = "a permit has its sender until it is consumed";

impl<T> Drop for OwnedPermit<T> {
    fn drop(&mut self) {
        if let Some(sender) = &self.0 {
            drop(Permit::issued(&sender.chan));
        }
    }
}

impl<T> fmt::Debug for OwnedPermit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sender().chan.debug("OwnedPermit", f)
    }
}
