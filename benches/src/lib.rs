//! Runs the same workloads on gmp and on its peers, and compares them.
//!
//! A [`Workload`] names its contenders, its metrics and the result that all
//! must produce. The [`runner`] measures each contender in a child process,
//! round after round, and [`report`] presents the medians. `README.md`, beside
//! this crate's manifest, shows how to add a workload.

pub mod child;
pub mod cli;
pub mod compute;
pub mod contender;
pub mod instructions;
pub mod laps;
pub mod metric;
pub mod outcome;
pub mod probe;
pub mod process;
pub mod report;
pub mod runner;
pub mod runtimes;
pub mod signal;
pub mod stats;
pub mod twins;
pub mod workload;
pub mod workloads;

pub use contender::{Contender, Need};
pub use laps::Laps;
pub use metric::{Metric, Target};
pub use outcome::Outcome;
pub use runtimes::Runtime;
pub use workload::{Params, Workload};
