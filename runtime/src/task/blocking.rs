//! Running a closure that blocks on a thread meant for that.

use std::panic::Location;

use super::JoinHandle;
use crate::runtime::Handle;

/// Runs `work` on a thread of the [current runtime](crate::runtime)'s blocking pool.
///
/// Every job that blocks gets a thread, up to
/// [`max_blocking_threads`](crate::runtime::Builder::max_blocking_threads); the rest queue without
/// bound. To keep one kind of work from taking them all, or to shed load, use a
/// [`Pool`](crate::pool::Pool).
///
/// The job can [`spawn`](crate::spawn) and [`block_on`](crate::block_on), and sees the caller's
/// [`Context`](crate::pool::Context). Aborting it has an effect only before it begins. A runtime that
/// shuts down finishes the jobs that it has, and cancels later ones. If the pool has no thread and
/// the system refuses one, the handle gives a panic that says so.
///
/// ```
/// # #[gmp::main] async fn main() {
/// let entries = gmp::task::spawn_blocking(|| std::fs::read_dir(".").map(Iterator::count));
/// assert!(entries.await.unwrap().is_ok());
/// # }
/// ```
#[track_caller]
#[inline]
pub fn spawn_blocking<F, R>(work: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    let site = Location::caller();
    Handle::with_current(|runtime| runtime.blocking().spawn(runtime, work, site))
}
