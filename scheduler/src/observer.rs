//! What the scheduler tells whoever watches it.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use crate::{Event, Id, Measure};

/// Receives the scheduler's reports on sysmon's thread and the Ms', so it must not block, panic or
/// run users' code. No lock is held.
pub trait Observer: Send + Sync + 'static {
    /// A poll has lasted the stall threshold, or has ended sooner after costing a hand-off. Each
    /// poll is reported once.
    fn stalled(&self, stall: &Stall);

    /// A reported poll has ended; `stall` has its whole duration.
    fn stall_ended(&self, _stall: &Stall) {}

    /// An event has just happened, while the scheduler is [traced](crate::Scheduler::set_traced).
    fn event(&self, _event: Event) {}

    /// P number `proc` has taken a sample, which stands for `count` like it.
    fn sampled(&self, _proc: usize, _measure: Measure, _time: Duration, _count: u64) {}

    /// The counters may have moved. Sysmon says so ten times a second, and before it parks.
    fn progressed(&self) {}
}

/// Which task something is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskInfo {
    /// The id that its handles report.
    pub id: Id,
    /// Its name, if it was given one.
    pub name: Option<Arc<str>>,
    /// The file, line and column that spawned it.
    pub spawned_at: &'static Location<'static>,
}

impl fmt::Display for TaskInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {}", self.id)?;
        if let Some(name) = &self.name {
            write!(f, " {name:?}")?;
        }
        write!(f, " spawned at {}", self.spawned_at)
    }
}

/// One poll that kept its thread for too long.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stall {
    /// The task, or `None` if the thread is stuck in a waker that a timer or socket called.
    pub task: Option<TaskInfo>,
    /// How long since the monitor first saw this poll, which is at most a tick after it began.
    pub duration: Duration,
    /// What the thread is doing.
    pub kind: StallKind,
    /// Whether its P went to another thread.
    pub handed_off: bool,
    /// Whether other work had to wait, because `max_threads` was reached or the system refused a
    /// thread.
    pub out_of_threads: bool,
}

/// What a stuck thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StallKind {
    /// Waiting: in a system call, a sleep or a lock.
    Blocked,
    /// Using the CPU.
    Computing,
    /// The system does not tell.
    Unknown,
}

impl fmt::Display for StallKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Blocked => "blocked",
            Self::Computing => "computing",
            Self::Unknown => "stuck",
        })
    }
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.task {
            Some(task) => task.fmt(f)?,
            None => f.write_str("a waker called for a timer or socket")?,
        }
        write!(f, ": {} for {:.1?}", self.kind, self.duration)?;
        match (self.handed_off, self.out_of_threads) {
            (true, _) => f.write_str(", P handed off"),
            (false, true) => f.write_str(", no thread to hand its P to"),
            (false, false) => Ok(()),
        }
    }
}
