//! Building, entering, resizing and stopping runtimes.
//!
//! Most programs need only [`#[gmp::main]`](crate::main). Build a [`Runtime`] by hand to choose its
//! settings, or to have several in one process:
//!
//! ```
//! let rt = gmp::runtime::Builder::new().procs(2).build()?;
//! assert_eq!(rt.block_on(rt.spawn(async { 6 * 7 }))?, 42);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! [`spawn`](crate::spawn), timers and sockets use the *current* runtime: the one that runs the
//! calling task or `block_on`, or that was [entered](Handle::enter) last. Where there is none they
//! use a process-wide default, which starts on first use and never stops.

mod block_on;
mod builder;
#[cfg(feature = "tokio-compat")]
mod compat;
mod current;
pub(crate) mod default;
#[doc(hidden)]
pub mod entry;
mod handle;
mod host;
mod owner;
mod procs;
mod stats;

pub use builder::Builder;
#[cfg(feature = "tokio-compat")]
pub use compat::TokioStats;
pub use current::{EnterGuard, TryCurrentError};
pub use gmp_scheduler::{
    ProcStats, Stall, StallKind, Stats as SchedulerStats, TaskInfo, ThreadStats,
};
pub use handle::Handle;
pub(crate) use handle::WeakHandle;
pub(crate) use host::{ThreadSettings, claim_thread};
pub use owner::{Runtime, ShutdownReport};
pub use stats::Stats;
