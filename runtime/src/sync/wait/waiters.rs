//! A first-come, first-served line of waiting futures.
//!
//! A future holds only a ticket number, and the line holds its waker. Tickets rise and the line is
//! called from the front, so a future knows that it was called when its ticket is no higher than
//! the last one called. One that leaves from the middle makes a gap, and gaps are swept out when
//! they outnumber the waiters.
//!
//! An intrusive list would save the line's allocation. It would also need unsafe code and pinned
//! futures, and a `Stream` would have nowhere to keep its node.

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::task::Waker;

use super::{Caller, Wakes};

/// An emptied line keeps its memory up to this many entries (8 KiB).
const KEPT_ENTRIES: usize = 256;

/// A future's ticket, if it holds one. It must always be shown to the same line.
#[derive(Debug, Default)]
pub(in super::super) struct Place(Option<NonZeroU64>);

impl Place {
    /// Whether the future is in the line, or was called and has not yet acted on it.
    #[inline]
    pub fn is_held(&self) -> bool {
        self.0.is_some()
    }
}

#[derive(Default)]
pub(in super::super) struct Waiters {
    /// In ticket order. The first entry is never a gap.
    line: VecDeque<Entry>,
    /// Entries that are not gaps.
    waiting: usize,
    /// See [`unanswered`](Self::unanswered).
    unanswered: usize,
    issued: u64,
    last_called: u64,
}

struct Entry {
    ticket: NonZeroU64,
    /// How much of whatever the line is for this future needs.
    wants: usize,
    /// `None` in a gap.
    waker: Option<Waker>,
}

impl Waiters {
    #[inline]
    pub fn len(&self) -> usize {
        self.waiting
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.waiting == 0
    }

    /// How much the first in line needs.
    #[inline]
    pub fn first_wants(&self) -> Option<usize> {
        self.line.front().map(|first| first.wants)
    }

    /// At least this many futures were called and have yet to [`answer`](Self::answer). One that
    /// never does stops counting when a later one answers.
    #[inline]
    pub fn unanswered(&self) -> usize {
        self.unanswered
    }

    /// Whether the holder of `place` has been called. If so, the place is used up.
    #[inline(always)]
    pub fn answer(&mut self, place: &mut Place) -> bool {
        let Some(ticket) = place.0.take_if(|ticket| ticket.get() <= self.last_called) else {
            return false;
        };
        let later_calls = (self.last_called - ticket.get()) as usize;
        self.unanswered = self.unanswered.saturating_sub(1).min(later_calls);
        true
    }

    /// Has the caller wait: in its place if it is still in line, and otherwise at the back.
    #[inline(always)]
    pub fn wait(&mut self, place: &mut Place, wants: usize, caller: &mut Caller<'_>) {
        if let Some(ticket) = self.ticket_in_line(place) {
            if let Some(kept) = self.waker_of(ticket) {
                caller.refresh(kept);
            }
        } else if let Some(waker) = caller.take() {
            let ticket = NonZeroU64::MIN.saturating_add(self.issued);
            self.issued += 1;
            self.waiting += 1;
            self.line.push_back(Entry {
                ticket,
                wants,
                waker: Some(waker),
            });
            place.0 = Some(ticket);
        }
    }

    /// Gives up `place`, called or not.
    #[inline(always)]
    pub fn leave(&mut self, place: &mut Place, wakes: &mut Wakes) {
        if let Some(ticket) = self.ticket_in_line(place) {
            wakes.discard(self.remove(ticket));
        }
        place.0 = None;
    }

    /// Calls the first in line, if there is one.
    #[inline(always)]
    pub fn call_one(&mut self, wakes: &mut Wakes) {
        if let Some(Entry { ticket, waker, .. }) = self.line.pop_front() {
            self.waiting -= 1;
            self.unanswered = self.unanswered.saturating_add(1);
            self.last_called = ticket.get();
            if self.line.len() > self.waiting || self.line.capacity() > KEPT_ENTRIES {
                self.tidy();
            }
            if let Some(waker) = waker {
                wakes.wake(waker);
            }
        }
    }

    #[inline(always)]
    pub fn call_all(&mut self, wakes: &mut Wakes) {
        while !self.is_empty() {
            self.call_one(wakes);
        }
    }

    #[inline]
    fn ticket_in_line(&self, place: &Place) -> Option<NonZeroU64> {
        place.0.filter(|ticket| ticket.get() > self.last_called)
    }

    fn waker_of(&mut self, ticket: NonZeroU64) -> &mut Option<Waker> {
        let found = self
            .line
            .binary_search_by_key(&ticket, |entry| entry.ticket);
        &mut self.line[found.expect("a ticket that was not called is in line")].waker
    }

    fn remove(&mut self, ticket: NonZeroU64) -> Option<Waker> {
        let waker = self.waker_of(ticket).take();
        self.waiting -= 1;
        self.tidy();
        waker
    }

    /// Clears gaps from the front, and keeps the memory in proportion to the waiters.
    fn tidy(&mut self) {
        while self.line.front().is_some_and(|first| first.waker.is_none()) {
            self.line.pop_front();
        }
        if self.line.len() > 2 * self.waiting {
            self.line.retain(|entry| entry.waker.is_some());
        }
        if self.line.is_empty() {
            self.line.shrink_to(KEPT_ENTRIES);
        }
    }
}
