//! The channel that all the public handles share. [`state`] has its rules; this file takes the
//! lock around them, and [`pending`] has the operations that wait.

mod pending;
mod queue;
mod state;

use std::fmt;
use std::task::{Context, Poll};

use gmp_scheduler::budget;
use gmp_scheduler::primitives::atomic::AtomicBool;
use gmp_scheduler::primitives::atomic::Ordering::Relaxed;
use tokio::sync::mpsc::error::{TryRecvError, TrySendError};

use super::wait::{Caller, Monitor, Place, Wakes};
pub(super) use pending::{Receiving, Sending, Watching};
use queue::Queue;
pub(super) use state::{Closed, Handles, State, Via};

/// The capacity of an unbounded channel.
pub(super) const UNBOUNDED: usize = usize::MAX;

#[repr(C)] // The guesses share a cache line with the lock.
pub(super) struct Chan<T> {
    // ORDERING: both guesses are Relaxed. They only decide whether to clone a waker or to spend
    // budget before the lock is taken, and the state itself decides who waits.
    receive_waits: AtomicBool,
    send_waits: AtomicBool,
    state: Monitor<State<T>>,
    capacity: usize,
}

impl<T> Chan<T> {
    /// An open channel that counts one sender and one receiver.
    pub fn new(capacity: usize) -> Self {
        Self {
            receive_waits: AtomicBool::new(true),
            send_waits: AtomicBool::new(capacity == 0),
            state: Monitor::new(State::new(capacity)),
            capacity,
        }
    }

    pub fn max_capacity(&self) -> usize {
        self.capacity
    }

    /// The part of the capacity that a new send could use.
    pub fn capacity(&self) -> usize {
        self.read(State::free_room).min(self.capacity)
    }

    pub fn read<R>(&self, section: impl FnOnce(&State<T>) -> R) -> R {
        self.state.read(section)
    }

    #[inline(always)]
    pub fn update<R>(&self, section: impl FnOnce(&mut State<T>, &mut Wakes) -> R) -> R {
        self.state.update(
            #[inline(always)]
            |state, wakes| {
                let result = section(state, wakes);
                self.publish_guesses(state);
                result
            },
        )
    }

    /// Runs a section that may wait. `guess` says whether a caller not yet in line would.
    #[inline(always)]
    fn poll<R>(
        &self,
        cx: &Context<'_>,
        guess: &AtomicBool,
        place: &mut Place,
        mut section: impl FnMut(&mut State<T>, &mut Place, &mut Caller<'_>, &mut Wakes) -> Poll<R>,
    ) -> Poll<R> {
        self.state.poll(
            cx,
            !place.is_held() && guess.load(Relaxed),
            #[inline(always)]
            |state, caller, wakes| {
                let polled = section(state, place, caller, wakes);
                self.publish_guesses(state);
                polled
            },
        )
    }

    #[inline(always)]
    fn publish_guesses(&self, state: &State<T>) {
        self.receive_waits.store(state.receive_must_wait(), Relaxed);
        self.send_waits.store(state.send_must_wait(), Relaxed);
    }

    /// Spends the task's budget on a send. See [`spend_unless`].
    #[inline]
    pub fn spend_on_send(&self, cx: &mut Context<'_>) -> Poll<()> {
        spend_unless(&self.send_waits, cx)
    }

    /// Spends the task's budget on a receive. See [`spend_unless`].
    #[inline]
    pub fn spend_on_receive(&self, cx: &mut Context<'_>) -> Poll<()> {
        spend_unless(&self.receive_waits, cx)
    }

    #[inline]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        self.update(|state, wakes| match state.try_room(1) {
            Ok(()) => {
                state.push(value, wakes);
                Ok(())
            }
            Err(TrySendError::Full(())) => Err(TrySendError::Full(value)),
            Err(TrySendError::Closed(())) => Err(TrySendError::Closed(value)),
        })
    }

    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.update(State::try_take)
    }

    /// See [`State::poll_room`].
    #[inline(always)]
    fn poll_room(
        &self,
        cx: &Context<'_>,
        place: &mut Place,
        wants: usize,
        value: &mut Option<T>,
    ) -> Poll<Result<(), Closed>> {
        self.poll(
            cx,
            &self.send_waits,
            place,
            #[inline(always)]
            |state, place, caller, wakes| state.poll_room(place, wants, caller, wakes, value),
        )
    }

    /// A caller that gives up owes [`cancel_receive`](Self::cancel_receive).
    #[inline(always)]
    pub fn poll_one(&self, cx: &Context<'_>, via: Via, place: &mut Place) -> Poll<Option<T>> {
        self.poll_take(cx, via, place, |queue, _| queue.pop())
    }

    #[inline(always)]
    fn poll_take<R>(
        &self,
        cx: &Context<'_>,
        via: Via,
        place: &mut Place,
        mut take: impl FnMut(&mut Queue<T>, usize) -> Option<R>,
    ) -> Poll<Option<R>> {
        self.poll(
            cx,
            &self.receive_waits,
            place,
            #[inline(always)]
            |state, place, caller, wakes| state.poll_take(via, place, caller, wakes, &mut take),
        )
    }

    /// Moves up to `limit` values to `buffer`. Gives 0 at the end, or at once if `limit` is 0.
    pub fn poll_many(
        &self,
        cx: &Context<'_>,
        via: Via,
        place: &mut Place,
        buffer: &mut Vec<T>,
        limit: usize,
    ) -> Poll<usize> {
        if limit == 0 {
            return Poll::Ready(0);
        }
        self.poll_take(cx, via, place, |queue, available| {
            Some(queue.pop_many(buffer, limit.min(available)))
        })
        .map(Option::unwrap_or_default)
    }

    #[inline(never)]
    pub fn cancel_receive(&self, via: Via, place: &mut Place) {
        self.update(|state, wakes| state.cancel_receive(via, place, wakes));
    }

    pub fn close(&self) {
        self.update(State::close);
    }

    /// Forgets a receiver that may be waiting at `place`. The last one drops the queued values.
    pub fn drop_receiver(&self, place: &mut Place) {
        let orphans = self.update(|state, wakes| {
            state.cancel_receive(Via::Handle, place, wakes);
            state.drop_receiver(wakes)
        });
        drop(orphans);
    }

    pub fn handles(&self) -> Handles {
        self.read(|state| state.handles)
    }

    /// Describes the channel, as the handle called `name`.
    pub fn debug(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (len, closed) = self.read(|state| (state.len(), state.is_closed()));
        let mut fields = f.debug_struct(name);
        if self.capacity != UNBOUNDED {
            fields.field("max_capacity", &self.capacity);
        }
        fields.field("len", &len).field("closed", &closed).finish()
    }
}

/// An operation that is going to wait is free. Otherwise a task that polls hundreds of idle
/// channels would run out of budget at the same one every time, and spin without ever reaching the
/// rest.
#[inline]
fn spend_unless(waits: &AtomicBool, cx: &mut Context<'_>) -> Poll<()> {
    if waits.load(Relaxed) {
        Poll::Ready(())
    } else {
        budget::spend(cx)
    }
}
