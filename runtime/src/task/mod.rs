//! Tasks: spawning, joining, cancelling, yielding, and blocking inside one.
//!
//! A panic in a task, in its future's destructor or in its output's goes no further than its
//! [`JoinHandle`]. A task may move between threads at every `.await`, so use
//! [`task_local!`](crate::task_local) where a thread would use a thread-local.
//!
//! ```
//! # #[gmp::main] async fn main() {
//! let endless = gmp::spawn(std::future::pending::<()>());
//! endless.abort();
//! assert!(endless.await.unwrap_err().is_cancelled());
//!
//! let broken = gmp::spawn(async { panic!("no such order") });
//! assert!(broken.await.unwrap_err().is_panic());
//! # }
//! ```

mod blocking;
mod join_set;
mod local;
mod spawn;
mod turn;

pub use blocking::spawn_blocking;
pub use gmp_scheduler::{AbortHandle, Id, JoinError, JoinHandle};
pub use join_set::JoinSet;
pub use local::{AccessError, LocalKey, TaskLocalFuture};
pub use spawn::{Builder, id, spawn, try_id};
pub use turn::{block_in_place, consume_budget, unconstrained, yield_now};

/// The budget's functions, at the path where tokio has them.
pub mod coop {
    #[doc(no_inline)]
    pub use super::{consume_budget, unconstrained};
}

/// Futures that have names, at the path where tokio has them.
pub mod futures {
    #[doc(no_inline)]
    pub use super::TaskLocalFuture;
}
