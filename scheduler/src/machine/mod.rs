//! The M: a thread that is given a P, works until that has nothing left, and sleeps again.

mod held;
mod search;
mod work;

use std::sync::{Arc, OnceLock};

pub(crate) use held::Held;
use search::Searcher;

use crate::bell::Bell;
use crate::idle::Rest;
use crate::processor::{Processor, RESERVE};
use crate::shared::Shared;
use crate::{OsThread, Sample, context};

/// An M as other threads see it.
#[derive(Default)]
pub(crate) struct Seat {
    /// What dumps and traces call it.
    pub(crate) number: u32,
    pub(crate) orders: Bell<Orders>,
    thread: OnceLock<Box<dyn OsThread>>,
}

pub(crate) enum Orders {
    Run { p: Processor, start: Start },
    Exit,
}

/// What an M does first with the P that it is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// Search for work. It is counted as a spinner already.
    Spinning,
    /// Deliver the driver's events.
    Polling,
    /// Take over the tasks of this revoked lease.
    Inheriting {
        lease: usize,
        /// Whether its holder gave it up itself, and so needs no barrier to see the mark.
        willingly: bool,
    },
}

impl Seat {
    pub(crate) fn new(number: u32) -> Self {
        Self {
            number,
            ..Self::default()
        }
    }

    pub(crate) fn sample(&self) -> Sample {
        (self.thread.get()).map_or_else(Sample::default, |thread| thread.sample())
    }

    pub(crate) fn holds(&self, proc: Option<usize>) {
        if let Some(thread) = self.thread.get() {
            thread.holds(proc.filter(|&proc| proc != RESERVE));
        }
    }
}

/// Aborts the process if the scheduler's own code panics, rather than leave tasks hanging.
/// Users' panics are caught well below this.
pub(crate) struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() && !crate::primitives::MODEL {
            std::process::abort();
        }
    }
}

/// An M's whole life.
pub(crate) fn main(shared: &Shared, seat: Arc<Seat>) {
    let _abort = AbortOnPanic;
    seat.thread.get_or_init(|| shared.host.os.current_thread());
    let mut searcher = Searcher::new(shared);
    let mut orders = seat.orders.wait();
    while let Orders::Run { p, start } = orders {
        seat.holds(Some(p.id));
        searcher.woken(start, shared);
        let held = Held::new(shared, p, seat.number);
        context::with(|context| context.holding(&held, || work::run(&held, start, &mut searcher)));
        let p = held.p;
        if p.lease.is_revoked() {
            seat.holds(None);
        }
        orders = match shared.go_idle(&seat, p, searcher.parking()) {
            Rest::Ordered(orders) => orders,
            Rest::OnBell => seat.orders.wait(),
            Rest::InDriver => {
                shared.host.driver.wait();
                (shared.leave_driver(&seat)).unwrap_or_else(|| seat.orders.wait())
            }
        };
    }
    shared.machine_gone();
}
