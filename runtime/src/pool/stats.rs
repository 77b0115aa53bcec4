//! What a pool says about itself.

use std::time::Duration;

use super::engine::{Census, UNBOUNDED};
use super::shared::Shared;

/// The kinds of pool. All but `Direct` are settings of one engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Kind {
    /// Starts core threads, then queues, then starts more threads up to its maximum.
    Standard,
    /// Has as many core threads as its maximum.
    Fixed,
    /// Starts threads up to its maximum before it queues.
    Scaling,
    /// Moves its queue's bound to meet a response time. See [`AutoQueue`](super::AutoQueue).
    AutoQueue,
    /// Has no threads: runs each job on its submitter.
    Direct,
}

/// A pool's settings as they are now.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Info {
    /// The pool's name.
    pub name: String,
    /// Its kind.
    pub kind: Kind,
    /// The threads that it keeps when idle, unless `core_timeout` is on.
    pub core_threads: usize,
    /// The most threads that it will start.
    pub max_threads: usize,
    /// The bound on its queue, if there is one.
    pub queue_capacity: Option<usize>,
    /// How long a thread that may leave stays idle first.
    pub keep_alive: Duration,
    /// Whether core threads may leave too.
    pub core_timeout: bool,
}

/// A pool's load, and what has become of its jobs.
///
/// Every job ever submitted is in one of `active`, `queued`, `completed`, `rejected`, `cancelled`
/// and `caller_ran`, and has moved on from the first two by the time its handle resolves.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stats {
    /// Threads, busy or idle.
    pub threads: usize,
    /// The most threads that there have been at once.
    pub largest: usize,
    /// Jobs that a thread is running, or is waking to run.
    pub active: usize,
    /// Jobs that wait for a thread to be free.
    pub queued: usize,
    /// Jobs that the pool's threads have finished.
    pub completed: u64,
    /// Those of `completed` that panicked.
    pub panicked: u64,
    /// Jobs refused, discarded or given to a custom policy.
    pub rejected: u64,
    /// Jobs taken out of the queue by their handle or by `shutdown_now`.
    pub cancelled: u64,
    /// Jobs run by their submitter.
    pub caller_ran: u64,
    /// Jobs scheduled and not yet due, which the pool has not been offered.
    pub scheduled: usize,
    /// Times that the system refused to start a thread.
    pub failed_starts: u64,
    /// Figures for the last few seconds.
    pub recent: Recent,
}

/// A pool's figures over its [`stats_window`](super::Builder::stats_window).
///
/// The delays cover every job at up to 6,400 jobs a second, and a sample beyond that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Recent {
    /// How far back these figures go.
    pub window: Duration,
    /// Jobs finished.
    pub completed: u64,
    /// Jobs rejected.
    pub rejected: u64,
    /// The mean time from a job's admission to its start, or zero if none started.
    pub mean_queue_delay: Duration,
    /// The longest such time.
    pub max_queue_delay: Duration,
}

impl Recent {
    /// Jobs finished per second of the window.
    pub fn throughput(&self) -> f64 {
        self.completed as f64 / self.window.as_secs_f64()
    }
}

impl Shared {
    pub(super) fn info(&self) -> Info {
        let limits = self.engine.limits();
        Info {
            name: self.config.name.to_string(),
            kind: self.config.kind(limits),
            core_threads: limits.core,
            max_threads: limits.max,
            queue_capacity: Some(limits.capacity).filter(|&capacity| capacity != UNBOUNDED),
            keep_alive: limits.keep_alive,
            core_timeout: limits.core_times_out,
        }
    }

    pub(super) fn stats(&self) -> Stats {
        let Census {
            threads,
            active,
            queued,
            largest,
            finished,
            failed_starts,
        } = self.engine.census();
        self.meter.completed_up_to(finished);
        Stats {
            threads,
            largest,
            active,
            queued,
            completed: finished,
            panicked: self.panicked.get(),
            rejected: self.meter.rejected_total(),
            cancelled: self.cancelled.get(),
            caller_ran: self.caller_ran.get(),
            scheduled: self.timetable.len(),
            failed_starts,
            recent: self.meter.recent(),
        }
    }
}
