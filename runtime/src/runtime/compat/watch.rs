//! Keeping tokio's timers and sockets attended while one of its tasks blocks.
//!
//! Only one of tokio's idle workers waits for events; the others sleep until they are given a task.
//! If that worker is woken for a task which then blocks, nobody takes its place, and every tokio
//! timer and socket stands still, in our tasks too, however many workers are idle.
//!
//! A worker that parks takes the place if it is free. So whenever a tick passes in which some worker
//! was awake and none parked, the keeper gives tokio an empty task: an idle worker wakes for it, and
//! parks again. After a tick in which nothing happened the keeper sleeps until a worker wakes.

use std::time::Duration;

use gmp_scheduler::primitives::{Condvar, Mutex};

/// A stall lasts up to two of these. Ticking costs about half a per cent of a core.
const TICK: Duration = Duration::from_millis(2);

pub(super) struct Watch {
    workers: usize,
    state: Mutex<State>,
    /// Wakes the keeper.
    bell: Condvar,
}

#[derive(Default)]
struct State {
    parked: usize,
    parked_this_tick: bool,
    keeper_asleep: bool,
    ended: bool,
}

impl Watch {
    pub(super) fn new(workers: usize) -> Self {
        Self {
            workers,
            state: Mutex::new(State::default()),
            bell: Condvar::default(),
        }
    }

    pub(super) fn workers(&self) -> usize {
        self.workers
    }

    pub(super) fn awake(&self) -> usize {
        let state = self.state.lock();
        match state.ended {
            true => 0,
            false => self.workers - state.parked,
        }
    }

    pub(super) fn worker_parks(&self) {
        let mut state = self.state.lock();
        state.parked += 1;
        state.parked_this_tick = true;
    }

    pub(super) fn worker_wakes(&self) {
        let mut state = self.state.lock();
        state.parked -= 1;
        if std::mem::take(&mut state.keeper_asleep) {
            drop(state);
            self.bell.notify_one();
        }
    }

    /// Makes [`keep`](Self::keep) return.
    pub(super) fn end(&self) {
        self.state.lock().ended = true;
        self.bell.notify_one();
    }

    /// The keeper's loop. `rouse` must wake an idle worker.
    pub(super) fn keep(&self, rouse: impl Fn()) {
        let mut state = self.state.lock();
        while !state.ended {
            state.parked_this_tick = false;
            state = self.bell.wait_for(state, Some(TICK));
            if state.parked_this_tick || state.parked == 0 {
                continue;
            }
            if state.parked < self.workers {
                drop(state);
                rouse();
                state = self.state.lock();
            } else {
                state.keeper_asleep = true;
                while state.keeper_asleep && !state.ended {
                    state = self.bell.wait(state);
                }
            }
        }
    }
}
