//! An async runtime on Go's G-M-P scheduler, where one blocking call does not stall the other tasks.
//!
//! ```
//! use gmp::time::{Duration, timeout};
//!
//! #[gmp::main]
//! async fn main() {
//!     // This keeps its thread, so its P goes to another.
//!     gmp::spawn(async { std::thread::sleep(Duration::from_millis(50)) });
//!
//!     let task = gmp::spawn(async { 6 * 7 });
//!     let answer = timeout(Duration::from_secs(5), task).await;
//!     assert_eq!(answer.unwrap().unwrap(), 42);
//! }
//! ```
//!
//! A *P* is the right to run tasks; there is one per core unless `GMP_MAXPROCS` or the
//! [builder](runtime::Builder) says otherwise. Where tokio has the same thing, it has the same name
//! and signature here.
//!
//! | Module | Has |
//! |---|---|
//! | [`runtime`] | Building, resizing, watching and stopping runtimes |
//! | [`task`] | Spawning, joining, cancelling, and blocking inside a task |
//! | [`time`] | Sleeps, time-outs, intervals, and a clock that tests can pause |
//! | [`net`], [`io`], [`fs`], [`signal`] | Sockets, I/O traits, files and signals |
//! | [`sync`] | Go's channel, task groups and locks |
//! | [`pool`] | Bounded thread pools and scheduled jobs |
//! | [`window`] | Rolling counters and rate limits |
//! | [`diagnostics`] | Stall warnings, dumps, metrics and traces |
//! | `http` | Serving axum and hyper, with the feature `hyper` |
//!
//! | Feature | Adds |
//! |---|---|
//! | `hyper` | `http`, and hyper's I/O traits on streams |
//! | `tokio-compat` | A tokio context inside every task, for reqwest, sqlx and the like |
//! | `metrics` | `diagnostics::Metrics`, which publishes through the `metrics` facade |
//! | `serde` | `pool::Settings`, to read pools from a configuration file |
//! | `futures-io` | That crate's traits on streams |

mod driver;
mod lock;
mod os;
mod park;

pub mod diagnostics;
pub mod fs;
#[cfg(feature = "hyper")]
pub mod http;
pub mod io;
pub mod net;
pub mod pool;
pub mod runtime;
pub mod signal;
pub mod sync;
pub mod task;
pub mod time;
pub mod window;

#[cfg(doctest)]
#[path = "../tests/runtime/rejected.rs"]
mod rejected;

pub use gmp_macros::{main, test};
pub use runtime::default::block_on;
pub use task::spawn;
pub use tokio::{join, pin, select, try_join};
