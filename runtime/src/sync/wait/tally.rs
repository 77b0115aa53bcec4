//! A count that futures can wait on to reach zero: the core of a wait group.

use std::task::{Context, Poll};

use super::{Monitor, Place, Waiters};

pub(in super::super) struct Tally(Monitor<State>);

#[derive(Default)]
struct State {
    count: usize,
    waiters: Waiters,
}

impl Default for Tally {
    fn default() -> Self {
        Self(Monitor::new(State::default()))
    }
}

impl Tally {
    pub fn count(&self) -> usize {
        self.0.read(|state| state.count)
    }

    pub fn add_one(&self) {
        self.0.update(|state, _| state.count += 1);
    }

    pub fn remove_one(&self) {
        self.0.update(|state, wakes| {
            state.count -= 1;
            if state.count == 0 {
                state.waiters.call_all(wakes);
            }
        });
    }

    pub fn until_zero(&self) -> UntilZero<'_> {
        let place = Place::default();
        UntilZero { tally: self, place }
    }
}

pub(in super::super) struct UntilZero<'a> {
    tally: &'a Tally,
    place: Place,
}

impl UntilZero<'_> {
    /// Ready if the count has been zero since the first poll, even if it has risen again.
    pub fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        let place = &mut self.place;
        self.tally.0.poll(cx, false, |state, caller, _| {
            if state.waiters.answer(place) || state.count == 0 {
                *place = Place::default();
                return Poll::Ready(());
            }
            state.waiters.wait(place, 1, caller);
            Poll::Pending
        })
    }
}

impl Drop for UntilZero<'_> {
    fn drop(&mut self) {
        if self.place.is_held() {
            let monitor = &self.tally.0;
            monitor.update(|state, wakes| state.waiters.leave(&mut self.place, wakes));
        }
    }
}
