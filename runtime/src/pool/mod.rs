//! Bounded thread pools, for work that blocks or computes.
//!
//! One pool shared by everything lets a single slow dependency take every thread, and an unbounded
//! queue turns overload into memory. Give each kind of work a [`Pool`] of its own, with a bound and
//! a [policy](WhenFull) for what does not fit. Pools work from tasks and from plain threads alike.
//!
//! | Kind | Made by | A job that finds no idle thread |
//! |---|---|---|
//! | Standard | [`Pool::builder`] | Queues; if the queue is full, starts a thread up to the maximum |
//! | Fixed | [`Pool::fixed`] | Queues, up to the bound |
//! | Scaling | [`Pool::scaling`] | Starts a thread up to the maximum; then queues without bound |
//! | Auto queue | [`Pool::auto_queue`] | Queues, up to a bound that follows the pool's speed |
//! | Direct | [`Pool::direct`] | Runs on its submitter, as every job does |
//!
//! A pool also runs jobs [later](Pool::schedule) or [repeatedly](Pool::schedule_at_fixed_rate).
//! [`Pools`] holds a service's pools by name, and a [`Context`] follows a request through them.

mod auto_queue;
mod blocking;
mod builder;
mod config;
mod context;
mod engine;
mod error;
mod handle;
mod job;
mod meter;
mod place;
mod registry;
mod schedule;
#[cfg(feature = "serde")]
mod settings;
mod shared;
pub mod sizing;
mod stats;
mod submit;
mod thread;
mod turn;
mod wait;

pub use auto_queue::AutoQueue;
pub(crate) use blocking::BlockingPool;
pub use builder::Builder;
pub use context::Context;
pub use error::{ConfigError, JobError, Panic, RejectReason, Rejected};
pub use handle::Pool;
pub use job::{JobHandle, PendingJob};
pub use registry::{NameError, Pools};
pub use schedule::{Periodic, ScheduleError, Scheduled};
#[cfg(feature = "serde")]
pub use settings::Settings;
pub use stats::{Info, Kind, Recent, Stats};
pub use submit::{CustomPolicy, WhenFull};
