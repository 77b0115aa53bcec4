//! A fair lock over nothing, for futures that must do something one at a time.
//!
//! tokio's mutex would not do. Inside a tokio task that has spent its budget it refuses every poll
//! until the task returns, which a blocking call never does. It also lets a panic in the next
//! waiter's waker unwind the one who leaves.

use std::future::poll_fn;
use std::mem;
use std::task::{Context, Poll};

use super::wait::{Monitor, Place, Waiters};

pub(crate) struct Turnstile(Monitor<State>);

#[derive(Default)]
struct State {
    /// Somebody is inside, or has been called in. Always so while anybody is in line.
    taken: bool,
    line: Waiters,
}

impl Default for Turnstile {
    fn default() -> Self {
        Self(Monitor::new(State::default()))
    }
}

impl Turnstile {
    /// Waits for those who came earlier. It spends no budget, and may be cancelled.
    pub(crate) async fn enter(&self) -> Entrant<'_> {
        let mut entrant = Entrant {
            turnstile: self,
            place: Place::default(),
            inside: false,
        };
        poll_fn(|cx| entrant.poll(cx)).await;
        entrant
    }
}

/// Somebody who is in line or inside, until this is dropped.
pub(crate) struct Entrant<'a> {
    turnstile: &'a Turnstile,
    place: Place,
    inside: bool,
}

impl Entrant<'_> {
    fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        self.turnstile.0.poll(cx, false, |state, caller, _| {
            if state.line.answer(&mut self.place) || !mem::replace(&mut state.taken, true) {
                self.inside = true;
                return Poll::Ready(());
            }
            state.line.wait(&mut self.place, 1, caller);
            Poll::Pending
        })
    }
}

impl Drop for Entrant<'_> {
    fn drop(&mut self) {
        self.turnstile.0.update(|state, wakes| {
            if self.inside || state.line.answer(&mut self.place) {
                state.taken = !state.line.is_empty();
                state.line.call_one(wakes);
            } else {
                state.line.leave(&mut self.place, wakes);
            }
        });
    }
}
