//! The process-wide runtime that serves code outside any other.

use std::panic::Location;
use std::sync::OnceLock;

use super::{Builder, Handle, Runtime};

#[inline(never)]
pub(crate) fn handle() -> &'static Handle {
    static DEFAULT: OnceLock<Runtime> = OnceLock::new();
    let start = || {
        let mut builder = Builder::new();
        builder.is_default = true;
        super::entry::build_or_panic(&mut builder)
    };
    DEFAULT.get_or_init(start).handle()
}

/// Polls `future` on the calling thread until it is ready. It need not be `Send` or `'static`.
///
/// What it spawns goes to the [current runtime](crate::runtime). Inside a task, at any depth, the
/// thread gives its P away before it waits, so other tasks go on.
///
/// ```
/// let answer = gmp::block_on(async { gmp::spawn(async { 6 * 7 }).await });
/// assert_eq!(answer.unwrap(), 42);
/// ```
///
/// # Panics
/// If the default runtime is needed and cannot start, as when `GMP_MAXPROCS` is invalid.
#[track_caller]
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let site = Location::caller();
    Handle::with_current(|runtime| super::block_on::block_on(runtime, future, site))
}
