//! Operations that may wait. Each holds a place in one of the channel's lines, and gives it up
//! when dropped. They spend no budget, so that blocked threads can use them as well as tasks.

use std::task::{Context, Poll};

use super::super::wait::Place;
use super::{Chan, Closed, Via};

/// A wait for room.
pub(in super::super) struct Sending<'a, T> {
    pub chan: &'a Chan<T>,
    place: Place,
    wants: usize,
}

impl<'a, T> Sending<'a, T> {
    /// `wants` is at least 1, and no more than the channel can ever offer.
    #[inline]
    pub fn new(chan: &'a Chan<T>, wants: usize) -> Self {
        let place = Place::default();
        Self { chan, place, wants }
    }

    /// Moves `value` into the channel, in the poll that returns `Ok`.
    #[inline]
    pub fn poll_send(
        &mut self,
        cx: &Context<'_>,
        value: &mut Option<T>,
    ) -> Poll<Result<(), Closed>> {
        self.chan.poll_room(cx, &mut self.place, 1, value)
    }

    /// Takes the room as permits, which the caller must redeem or return.
    pub fn poll_reserve(&mut self, cx: &Context<'_>) -> Poll<Result<(), Closed>> {
        self.chan
            .poll_room(cx, &mut self.place, self.wants, &mut None)
    }

    #[inline(never)]
    fn cancel(&mut self) {
        self.chan
            .update(|state, wakes| state.cancel_send(&mut self.place, self.wants, wakes));
    }
}

impl<T> Drop for Sending<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_held() {
            self.cancel();
        }
    }
}

/// A wait for a value.
pub(in super::super) struct Receiving<'a, T> {
    pub chan: &'a Chan<T>,
    place: Place,
}

impl<'a, T> Receiving<'a, T> {
    #[inline]
    pub fn new(chan: &'a Chan<T>) -> Self {
        let place = Place::default();
        Self { chan, place }
    }

    #[inline]
    pub fn poll_one(&mut self, cx: &Context<'_>) -> Poll<Option<T>> {
        self.chan.poll_one(cx, Via::Future, &mut self.place)
    }

    pub fn poll_many(
        &mut self,
        cx: &Context<'_>,
        buffer: &mut Vec<T>,
        limit: usize,
    ) -> Poll<usize> {
        self.chan
            .poll_many(cx, Via::Future, &mut self.place, buffer, limit)
    }
}

impl<T> Drop for Receiving<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_held() {
            self.chan.cancel_receive(Via::Future, &mut self.place);
        }
    }
}

/// A wait for the channel to close.
pub(in super::super) struct Watching<'a, T> {
    chan: &'a Chan<T>,
    place: Place,
}

impl<'a, T> Watching<'a, T> {
    pub fn new(chan: &'a Chan<T>) -> Self {
        let place = Place::default();
        Self { chan, place }
    }

    pub fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        let first_poll = !self.place.is_held();
        self.chan.state.poll(cx, first_poll, |state, caller, _| {
            state.poll_closed(&mut self.place, caller)
        })
    }
}

impl<T> Drop for Watching<'_, T> {
    fn drop(&mut self) {
        if self.place.is_held() {
            self.chan
                .update(|state, wakes| state.cancel_watch(&mut self.place, wakes));
        }
    }
}
