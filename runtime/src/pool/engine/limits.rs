//! The settings that make an engine one kind of pool or another.

use std::time::Duration;

/// The capacity of a queue that has no bound.
pub(crate) const UNBOUNDED: usize = usize::MAX;

/// When a pool starts threads beyond its core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Growth {
    /// Once the queue is full, as Java's `ThreadPoolExecutor` does.
    AfterQueue,
    /// For each job that finds no idle thread, as Elasticsearch's scaling pool does.
    BeforeQueue,
    /// Like `BeforeQueue`, but each new thread starts the next, and only if jobs still wait. Jobs
    /// that block all get a thread, and a burst of short ones is over before many have started.
    /// The queue must be unbounded.
    OneByOne,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) core: usize,
    pub(crate) max: usize,
    pub(crate) capacity: usize,
    pub(crate) keep_alive: Duration,
    pub(crate) core_times_out: bool,
    pub(crate) growth: Growth,
}

impl Limits {
    /// How many threads stay however long they are idle.
    pub(super) fn permanent(&self) -> usize {
        if self.core_times_out { 0 } else { self.core }
    }

    /// How many threads the pool starts rather than leave a job in the queue.
    pub(super) fn before_queueing(&self) -> usize {
        match self.growth {
            Growth::AfterQueue => self.core,
            Growth::BeforeQueue | Growth::OneByOne => self.max,
        }
    }
}
