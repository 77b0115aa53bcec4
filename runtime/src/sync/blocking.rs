//! Waiting on a thread instead of in a task.
//!
//! This is not `block_on`, which would start the default runtime for a plain thread that only
//! wants to use a channel.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use crossbeam_utils::Backoff;
use gmp_scheduler::primitives::{Condvar, Mutex};

/// Blocks until `poll` is ready. Inside a task, the P goes to another thread meanwhile.
pub(super) fn block<R>(mut poll: impl FnMut(&Context<'_>) -> Poll<R>) -> R {
    let signal = Arc::new(Signal::default());
    let waker = Waker::from(signal.clone());
    let cx = Context::from_waker(&waker);
    loop {
        if let Poll::Ready(result) = poll(&cx) {
            return result;
        }
        crate::task::block_in_place(|| signal.wait());
    }
}

/// Unlike `thread::park`, this needs no thread-local, so it works in their destructors.
#[derive(Default)]
struct Signal {
    state: Mutex<SignalState>,
    raised: Condvar,
}

#[derive(Default)]
struct SignalState {
    raised: bool,
    asleep: bool,
}

impl Signal {
    fn wait(&self) {
        // The other side often answers sooner than this thread could sleep and be woken.
        let backoff = Backoff::new();
        let mut state = self.state.lock();
        while !state.raised {
            if backoff.is_completed() {
                state.asleep = true;
                state = self.raised.wait(state);
            } else {
                drop(state);
                backoff.snooze();
                state = self.state.lock();
            }
        }
        *state = SignalState::default();
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        let mut state = self.state.lock();
        state.raised = true;
        if state.asleep {
            drop(state);
            self.raised.notify_one();
        }
    }
}
