//! The events of an execution trace.

use std::sync::atomic::Ordering::Relaxed;

use crate::lease::Nudge;
use crate::processor::RESERVE;
use crate::shared::Shared;
use crate::{Scheduler, TaskInfo};

/// Something that has just happened to an M and the P that it holds, or held.
#[derive(Clone, Debug)]
pub struct Event {
    /// The P's number, which is [`MAX_PROCS`](crate::MAX_PROCS) for the reserve P.
    pub proc: u32,
    /// The M's number. Ms are counted from 0 in the order that they start.
    pub machine: u32,
    /// What happened.
    pub kind: EventKind,
}

/// What an [`Event`] tells.
#[derive(Clone, Debug)]
pub enum EventKind {
    /// The M begins to poll this task. Any earlier poll of its has ended.
    Poll(TaskInfo),
    /// The M's poll has ended, and no other follows at once.
    Pause,
    /// The M has taken tasks from another P.
    Steal {
        /// That P, unless it has just been handed off.
        victim: Option<u32>,
        /// How many.
        tasks: u32,
    },
    /// The M has found no work, and gives up its P.
    Park,
    /// The P has left the M, which is still in its poll.
    HandOff {
        /// The M that has it now.
        to: u32,
    },
}

impl Scheduler {
    /// Starts or stops the calls to [`Observer::event`](crate::Observer::event). Each M follows when
    /// its present poll ends.
    pub fn set_traced(&self, traced: bool) {
        let shared = &self.shared;
        let roster = shared.roster.lock();
        // ORDERING: Relaxed. An M that takes a P later learns of it through the roster's lock, and
        // one that has a P through the nudge.
        shared.traced.store(traced, Relaxed);
        for &index in roster.tenancies.keys() {
            shared.leases[index].nudge(Nudge::Watch);
        }
    }
}

impl Shared {
    #[inline]
    pub(crate) fn is_traced(&self) -> bool {
        self.traced.load(Relaxed)
    }

    /// Tells the observer of an event, if a trace is being taken.
    #[inline]
    pub(crate) fn emit(&self, proc: usize, machine: u32, kind: impl FnOnce() -> EventKind) {
        if self.is_traced() {
            let (proc, kind) = (proc as u32, kind());
            self.host.observer.event(Event {
                proc,
                machine,
                kind,
            });
        }
    }

    /// The P that is on this lease.
    pub(crate) fn proc_on(&self, lease: usize) -> Option<u32> {
        let mut procs = (0..self.procs()).chain([RESERVE]);
        let found = procs.find(|&proc| self.slot(proc).lease_index() == lease);
        found.map(|proc| proc as u32)
    }
}
