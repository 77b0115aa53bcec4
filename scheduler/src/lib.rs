//! The G-M-P scheduler inside the gmp runtime. Programs use the `gmp-runtime` package, not this.
//!
//! | Name | Is | Module |
//! |---|---|---|
//! | G | A task: a future and its state | `task` |
//! | M | A thread that runs tasks | `machine` |
//! | P | The right to run tasks, with a run queue. There are `procs` of them | `processor` |
//! | Lease | One M's hold on a P: the ring that it fills, and the mark that takes it away | `lease` |
//! | Sysmon | The thread that notices stuck Ms and gives their Ps to others | `sysmon` |
//!
//! | A task that | Holds up its M | Holds up its P |
//! |---|---|---|
//! | Awaits | No | No |
//! | Calls [`blocking()`] | Yes | No |
//! | Calls [`maybe_blocking`] | Yes | Only where its calls are brief |
//! | Blocks or computes unannounced | Yes | Until sysmon acts |
//!
//! The scheduler knows nothing of timers, sockets or the operating system. It reaches them through
//! [`Driver`] and [`Os`], and reports to an [`Observer`].
//!
//! Three protocols carry the rest, each argued once: sleeping and waking in `idle`, taking a P away
//! in `handoff`, and stopping in `shutdown`.
//!
//! Lock order: the roster comes before a live list's lock. No other two are ever held together, and
//! none is held while users' code runs.

mod bell;
mod blocking;
pub mod budget;
mod context;
mod driver;
mod handoff;
mod idle;
mod insight;
#[cfg(loom)]
pub mod internals;
mod lease;
mod machine;
mod observer;
mod os;
pub mod primitives;
mod processor;
mod queue;
mod resize;
mod roster;
mod scheduler;
mod shared;
mod shutdown;
mod stats;
mod sysmon;
mod task;
mod threads;

pub use blocking::{blocking, maybe_blocking};
pub use context::{current_proc, current_task, name_poll, outside_task};
pub use driver::{Driver, Reach};
pub use handoff::Urgency;
pub use insight::{Doing, Event, EventKind, MachineSnapshot, Measure};
pub use observer::{Observer, Stall, StallKind, TaskInfo};
pub use os::{Os, OsThread, Role, RunState, Sample, Thread};
pub use scheduler::{Config, Host, Scheduler};
pub use shutdown::Stopped;
pub use stats::{ProcStats, Stats, ThreadStats};
pub use task::memory::KeepCells;
pub use task::{
    AbortHandle, Delivery, Id, Job, JoinError, JoinHandle, NewTask, contain_panic, is_task_waker,
    job, task,
};

/// The most Ps that a scheduler can have.
pub const MAX_PROCS: usize = 1024;
