//! The rules of the channel, as plain changes to state that the caller has locked.
//!
//! Go hands a value straight to a waiting receiver, and takes one straight from a waiting sender.
//! Neither is safe when the waiter is a future that can be dropped. Here **a value moves only in
//! the poll that reports the move**: into the queue in the poll that completes its send, and out in
//! the poll that completes its receive. Waiters are only ever *called*:
//!
//! - **`[call-per-value]`** A push calls one waiting receive. It may find that another took the
//!   value, and wait again. If it is dropped instead, it calls the next.
//! - **`[streams-all-hear]`** A `poll_recv` has no future whose drop would say that it lost
//!   interest, so it cannot be trusted with the only call. Each push calls all of those as well.
//! - **`[relay]`** One running receiver can usually drain a buffer, and all the others called for
//!   it would wake for nothing. So only a few calls may be unanswered, and each answer makes those
//!   that were held back. In case none is ever answered, a long or full queue calls regardless.
//! - **`[room-is-kept]`** Room goes to waiting sends in order, and is kept for each one *invited*
//!   until it is polled, so newcomers cannot starve it. If it is dropped, the room passes on.
//! - **`[no-convoy]`** Were all of a large buffer's room shared out so, each sender in a long line
//!   would wake, send once and rejoin it, for ever. There invitations are relayed too, and running
//!   senders may use the room not yet offered. An empty queue invites regardless.
//! - **`[hand-over]`** As in Go, a waiting receive takes a value even when the buffer is full. That
//!   value is queued like any other, so the queue can exceed the capacity by the receives that were
//!   waiting when it was last empty. A running send gets that room first, which saves a task switch.
//!   The line loses nothing by it, as the queue drains, unless permits hold the buffer: then its
//!   first is invited. A large reservation lets nobody pass.
//! - **`[rendezvous]`** At capacity 0 each waiting receive is room for one value. An invitation
//!   stands even if that receive is then dropped, and the value waits in the queue for the next.
//!   Were it withdrawn, a `select!` with another ready arm could never receive here. A receive
//!   waits only when no such value is left, so they cannot pile up.
//! - **`[claim]`** At capacity 0 a value is kept for each receive that a push called, or a sender
//!   could turn round and receive its own. Claims are only counted, so values still leave in order.
//!   They lapse at the end, since nobody may be told `None` while a value could yet be given up.

use std::mem;
use std::task::Poll;

use gmp_scheduler::primitives::MODEL;
use tokio::sync::mpsc::error::{TryRecvError, TrySendError};

use super::super::wait::{Caller, Place, Waiters, Wakes};
use super::queue::Queue;

/// `[relay]` Enough to start other Ps on the work, and to ride out a future or two that nobody
/// polls.
const CALLS_AHEAD: usize = if MODEL { 1 } else { 4 };
/// `[relay]` A queue that grows by this much calls a receive regardless.
const CALL_EVERY: usize = 64;
/// `[no-convoy]` Did better than 4 on `fan-in-1024`.
const INVITATIONS_AHEAD: usize = if MODEL { 1 } else { 2 };
/// `[no-convoy]` A smaller buffer has no long runs to gain, so its senders keep strict order.
const LARGE_CAPACITY: usize = if MODEL { 2 } else { 64 };

/// The channel takes no more values.
#[derive(Debug)]
pub(in super::super) struct Closed;

/// How a receiver waits, and so in which line.
#[derive(Clone, Copy, Debug)]
pub(in super::super) enum Via {
    /// In a future that reports its own drop.
    Future,
    /// In its handle, which is not told when the caller loses interest.
    Handle,
}

#[repr(C)] // Hot fields first.
pub(in super::super) struct State<T> {
    closed: bool,
    capacity: usize,
    /// Room kept for invited sends and for permits. Meaningless once closed.
    reserved: usize,
    /// Permits may still send after a close.
    permits: usize,
    /// Queued values kept for receives that were called. Always 0 in a buffered channel.
    claimed: usize,
    queue: Queue<T>,
    receives: Waiters,
    sends: Waiters,
    streams: Waiters,
    close_watchers: Waiters,
    pub handles: Handles,
}

/// How many handles of each kind exist.
#[derive(Clone, Copy)]
pub(in super::super) struct Handles {
    pub senders: usize,
    pub weak_senders: usize,
    pub receivers: usize,
}

impl<T> State<T> {
    /// An open channel with one sender and one receiver.
    pub fn new(capacity: usize) -> Self {
        Self {
            closed: false,
            capacity,
            reserved: 0,
            permits: 0,
            claimed: 0,
            queue: Queue::default(),
            receives: Waiters::default(),
            sends: Waiters::default(),
            streams: Waiters::default(),
            close_watchers: Waiters::default(),
            handles: Handles {
                senders: 1,
                weak_senders: 0,
                receivers: 1,
            },
        }
    }

    /// The values in the buffer, which leaves out any `[hand-over]` beyond it.
    pub fn len(&self) -> usize {
        self.queue.len().min(self.capacity)
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// The room that is not filled, reserved, or being gathered for a large reservation.
    pub fn free_room(&self) -> usize {
        let room = self.room();
        match self.sends.first_wants() {
            Some(wants) if wants > room => 0,
            _ => room,
        }
    }

    /// Whether a new send may take `wants` slots.
    #[inline(always)]
    fn admits(&self, wants: usize) -> bool {
        match self.sends.first_wants() {
            Some(first @ 2..) if first > self.room() => false,
            _ => self.fits(wants),
        }
    }

    /// Whether there is room for `wants` slots, in the buffer or by `[hand-over]`.
    #[inline(always)]
    fn fits(&self, wants: usize) -> bool {
        wants <= self.room() || (wants == 1 && self.can_hand_over())
    }

    /// `[hand-over]` Whether a waiting receive would take one more value.
    #[inline(always)]
    fn can_hand_over(&self) -> bool {
        let idle = self.receives.len() + self.receives.unanswered();
        let taken = self.queue.len().saturating_add(self.reserved);
        idle > 0 && self.capacity > 0 && taken.saturating_sub(self.capacity) < idle
    }

    /// Whether a new send of one value would wait. It may also, behind a large reservation.
    #[inline(always)]
    pub fn send_must_wait(&self) -> bool {
        self.room() == 0 && !self.can_hand_over() && !self.closed
    }

    #[inline]
    pub fn receive_must_wait(&self) -> bool {
        self.unclaimed() == 0 && !self.has_ended()
    }

    #[inline]
    fn unclaimed(&self) -> usize {
        self.queue.len() - self.claimed
    }

    #[inline]
    fn room(&self) -> usize {
        let unfilled = match self.capacity {
            0 => self.receives.len() + self.streams.len(),
            capacity => capacity.saturating_sub(self.queue.len()),
        };
        unfilled.saturating_sub(self.reserved)
    }

    /// Whether no value will ever be queued again.
    #[inline]
    fn has_ended(&self) -> bool {
        self.closed && self.permits == 0
    }

    // Sending

    /// Whether the caller may use `wants` slots, before it unlocks.
    #[inline]
    pub fn try_room(&self, wants: usize) -> Result<(), TrySendError<()>> {
        if self.closed {
            Err(TrySendError::Closed(()))
        } else if !self.admits(wants) {
            Err(TrySendError::Full(()))
        } else {
            Ok(())
        }
    }

    /// Like [`try_room`](Self::try_room), but waits in line. The room is filled with `value`, or
    /// without one becomes permits.
    #[inline(always)]
    pub fn poll_room(
        &mut self,
        place: &mut Place,
        wants: usize,
        caller: &mut Caller<'_>,
        wakes: &mut Wakes,
        value: &mut Option<T>,
    ) -> Poll<Result<(), Closed>> {
        if self.closed {
            *place = Place::default();
            return Poll::Ready(Err(Closed));
        }
        let waited = place.is_held();
        if self.sends.answer(place) {
            self.reserved -= wants;
        } else if self.admits(wants) {
            self.sends.leave(place, wakes);
        } else {
            self.sends.wait(place, wants, caller);
            return Poll::Pending;
        }
        match value.take() {
            Some(value) => self.push(value, wakes),
            None => self.issue_permits(wants),
        }
        if waited {
            self.invite(wakes); // [no-convoy]
        }
        Poll::Ready(Ok(()))
    }

    /// Queues a value, for which the caller has room.
    #[inline(always)]
    pub fn push(&mut self, value: T, wakes: &mut Wakes) {
        self.queue.push(value);
        self.announce_value(wakes);
    }

    #[inline(always)]
    fn announce_value(&mut self, wakes: &mut Wakes) {
        if !self.receives.is_empty() {
            if self.capacity == 0 {
                self.claimed += 1; // [claim]
                return self.receives.call_one(wakes);
            }
            if self.receives.unanswered() < CALLS_AHEAD
                || self.queue.len().is_multiple_of(CALL_EVERY)
                || self.send_must_wait()
            {
                self.receives.call_one(wakes); // [call-per-value]
            }
        }
        self.streams.call_all(wakes); // [streams-all-hear]
    }

    /// Withdraws a send or reservation that was waiting.
    pub fn cancel_send(&mut self, place: &mut Place, wants: usize, wakes: &mut Wakes) {
        if !self.closed && self.sends.answer(place) {
            self.reserved -= wants;
        }
        self.sends.leave(place, wakes);
        self.invite(wakes); // The room passes on.
    }

    /// Turns room that the caller has into permits.
    pub fn issue_permits(&mut self, count: usize) {
        self.permits += count;
        self.reserved += count;
    }

    /// Spends a permit. Gives the value back if nobody is left to receive it.
    pub fn redeem_permit(&mut self, value: T, wakes: &mut Wakes) -> Option<T> {
        let mut unwanted = None;
        if self.handles.receivers == 0 {
            unwanted = Some(value);
        } else {
            self.push(value, wakes);
        }
        self.return_permits(1, wakes);
        unwanted
    }

    pub fn return_permits(&mut self, count: usize, wakes: &mut Wakes) {
        self.permits -= count;
        self.reserved -= count;
        self.invite(wakes);
        self.announce_end(wakes);
    }

    /// `[room-is-kept]` Calls the waiting sends for which there is room.
    #[inline(always)]
    fn invite(&mut self, wakes: &mut Wakes) {
        if !self.sends.is_empty() && (self.room() > 0 || self.permits > 0) {
            self.invite_in_order(wakes);
        }
    }

    #[inline(never)]
    fn invite_in_order(&mut self, wakes: &mut Wakes) {
        while (self.capacity < LARGE_CAPACITY
            || self.sends.unanswered() < INVITATIONS_AHEAD
            || self.queue.len() == 0)
            && let Some(wants) = self.sends.first_wants()
            && (wants <= self.room() || (self.permits > 0 && self.fits(wants)))
        {
            self.reserved += wants;
            self.sends.call_one(wakes);
        }
    }

    // Receiving

    pub fn try_take(&mut self, wakes: &mut Wakes) -> Result<T, TryRecvError> {
        if self.unclaimed() > 0
            && let Some(value) = self.queue.pop()
        {
            self.invite(wakes);
            return Ok(value);
        }
        if self.has_ended() {
            return Err(TryRecvError::Disconnected);
        }
        // [rendezvous] This counts as a receive that waited and was dropped. Otherwise a consumer
        // that only ever tries would never get a value.
        if self.capacity == 0 && self.reserved == 0 && !self.sends.is_empty() {
            self.reserved = 1;
            self.sends.call_one(wakes);
        }
        Err(TryRecvError::Empty)
    }

    /// Once there are values for the caller, gives `take` the queue and their number. `None` when
    /// there never will be.
    #[inline(always)]
    pub fn poll_take<R>(
        &mut self,
        via: Via,
        place: &mut Place,
        caller: &mut Caller<'_>,
        wakes: &mut Wakes,
        take: impl FnOnce(&mut Queue<T>, usize) -> Option<R>,
    ) -> Poll<Option<R>> {
        let called = self.answer_receive(via, place);
        let polled = if self.receive_must_wait() {
            self.line(via).wait(place, 1, caller);
            Poll::Pending
        } else {
            self.line(via).leave(place, wakes);
            let unclaimed = self.unclaimed();
            Poll::Ready(take(&mut self.queue, unclaimed))
        };
        if called && self.unclaimed() > 0 {
            self.relay_to_receives(wakes);
        }
        // Taking a value makes room, and at capacity 0 so does waiting for one.
        self.invite(wakes);
        polled
    }

    /// Withdraws a receive that was waiting.
    pub fn cancel_receive(&mut self, via: Via, place: &mut Place, wakes: &mut Wakes) {
        let called = self.answer_receive(via, place);
        self.line(via).leave(place, wakes);
        if called && self.unclaimed() > 0 {
            self.announce_value(wakes); // The call passes on.
        }
    }

    /// Whether this is a receive future that was called. If so, its claim is now its to use.
    #[inline(always)]
    fn answer_receive(&mut self, via: Via, place: &mut Place) -> bool {
        let called = matches!(via, Via::Future) && self.receives.answer(place);
        if called {
            self.claimed = self.claimed.saturating_sub(1);
        }
        called
    }

    /// `[relay]` Calls receives for the values that are left.
    #[inline(never)]
    fn relay_to_receives(&mut self, wakes: &mut Wakes) {
        while !self.receives.is_empty()
            && self.receives.unanswered() < self.unclaimed().min(CALLS_AHEAD)
        {
            self.receives.call_one(wakes);
        }
    }

    #[inline(always)]
    fn line(&mut self, via: Via) -> &mut Waiters {
        match via {
            Via::Future => &mut self.receives,
            Via::Handle => &mut self.streams,
        }
    }

    // Closing

    pub fn close(&mut self, wakes: &mut Wakes) {
        self.closed = true;
        self.sends.call_all(wakes);
        self.close_watchers.call_all(wakes);
        self.announce_end(wakes);
    }

    fn announce_end(&mut self, wakes: &mut Wakes) {
        if self.has_ended() {
            self.claimed = 0;
            self.receives.call_all(wakes);
            self.streams.call_all(wakes);
        }
    }

    pub fn poll_closed(&mut self, place: &mut Place, caller: &mut Caller<'_>) -> Poll<()> {
        if self.closed {
            *place = Place::default();
            return Poll::Ready(());
        }
        self.close_watchers.wait(place, 1, caller);
        Poll::Pending
    }

    pub fn cancel_watch(&mut self, place: &mut Place, wakes: &mut Wakes) {
        self.close_watchers.leave(place, wakes);
    }

    pub fn drop_sender(&mut self, wakes: &mut Wakes) {
        self.handles.senders -= 1;
        if self.handles.senders == 0 {
            self.permits = 0; // A permit needs its sender, so any that are left were forgotten.
            self.close(wakes);
        }
    }

    /// The last receiver gets the queued values, to drop once it has unlocked.
    pub fn drop_receiver(&mut self, wakes: &mut Wakes) -> Option<Queue<T>> {
        self.handles.receivers -= 1;
        (self.handles.receivers == 0).then(|| {
            self.close(wakes);
            self.claimed = 0; // Only forgotten receives can have any.
            mem::take(&mut self.queue)
        })
    }
}
