//! Making a thread wait for a future: the one loop under `block_on` and every blocking call.
//!
//! It needs no runtime, and works in the destructors of thread-locals. A thread keeps its waker from
//! one call to the next, so one that is left over from an earlier call may cause a needless poll.

mod signal;
mod spin;

use std::cell::Cell;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use gmp_scheduler::{Urgency, budget};

use crate::time::Clock;
use signal::Signal;
use spin::SLEEP_COST;
pub(crate) use spin::Spin;

/// Looks before the core is first offered: time for a task on another core to answer.
const FIRST_LOOKS: u32 = 128;
/// Less patience than this is none, so that a thread which waits long soon stops spinning.
const LEAST_SPIN: Duration = Duration::from_micros(2);

/// Blocks until `poll` is ready. Inside a task, the P goes to another thread for the wait.
pub(crate) fn block<R>(poll: impl FnMut(&mut Context<'_>) -> Poll<R>) -> R {
    block_until(None, poll).expect("there was no deadline")
}

/// The same, but gives up at `deadline`.
pub(crate) fn block_until<R>(
    deadline: Option<Instant>,
    poll: impl FnMut(&mut Context<'_>) -> Poll<R>,
) -> Option<R> {
    let terms = Terms {
        urgency: Urgency::WithinCap,
        deadline,
        clock: None,
    };
    budget::unconstrained(|| terms.block(poll))
}

/// How a thread waits between two polls.
pub(crate) struct Terms<'a> {
    /// Of giving away the P, inside a task.
    pub(crate) urgency: Urgency,
    pub(crate) deadline: Option<Instant>,
    /// A clock that the thread holds, and lets go while it sleeps.
    pub(crate) clock: Option<&'a Arc<Clock>>,
}

impl Terms<'_> {
    /// Calls `poll` once for each wake, until it is ready or the deadline has passed.
    #[inline]
    pub(crate) fn block<R>(&self, mut poll: impl FnMut(&mut Context<'_>) -> Poll<R>) -> Option<R> {
        let mut parker = Parker::take();
        let output = loop {
            if let Poll::Ready(output) = poll(&mut Context::from_waker(&parker.waker)) {
                break Some(output);
            }
            if self.deadline.is_some_and(|at| at <= Instant::now()) {
                break None;
            }
            parker.wait(self);
        };
        parker.put_back();
        output
    }
}

struct Parker {
    signal: Arc<Signal>,
    waker: Waker,
    /// How long to spin before sleeping. It halves when spinning fails, and is restored when
    /// sleeping turns out to have been a waste.
    spin: Duration,
}

thread_local!(static SPARE: Cell<Option<Parker>> = const { Cell::new(None) });

impl Parker {
    /// This thread's, or a new one if an outer call has that.
    #[inline]
    fn take() -> Self {
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        let spare = spare.inspect(|parker| parker.signal.forget());
        spare.unwrap_or_else(Self::new)
    }

    #[inline]
    fn put_back(self) {
        let _thread_is_ending = SPARE.try_with(|spare| spare.set(Some(self)));
    }

    #[cold]
    fn new() -> Self {
        let signal = Arc::<Signal>::default();
        Self {
            waker: signal.clone().into(),
            signal,
            spin: Duration::ZERO,
        }
    }

    fn wait(&mut self, terms: &Terms<'_>) {
        gmp_scheduler::blocking(terms.urgency, || {
            let is_woken = || self.signal.is_woken();
            let spin = Spin {
                first_looks: FIRST_LOOKS,
                patience: self.spin,
            };
            if !is_woken() && (self.spin.is_zero() || !spin.until(is_woken)) {
                let began = Instant::now();
                self.signal.sleep(terms.deadline, terms.clock);
                let wasted = began.elapsed() < 2 * SLEEP_COST && crate::os::cores_hint() > 1;
                self.spin = match self.spin / 2 {
                    _ if wasted => SLEEP_COST,
                    halved if halved < LEAST_SPIN => Duration::ZERO,
                    halved => halved,
                };
            }
        });
        self.signal.take();
    }
}
