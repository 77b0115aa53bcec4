//! Waiting for Ctrl-C and for Unix signals.
//!
//! Signals belong to the process, so they are relayed by one thread of its own, started on first
//! use. They reach listeners on any runtime or none, even while every M is stuck.
//!
//! The first listener for a signal replaces its default action for good: after one call of
//! [`ctrl_c`], Ctrl-C no longer ends the process by itself.

mod listeners;
#[cfg(unix)]
pub mod unix;
#[cfg(windows)]
mod windows;

use std::io;

/// Waits for the next Ctrl-C (`SIGINT` on Unix) after this future is first polled.
///
/// To miss none between the turns of a loop, pin one future outside the loop.
///
/// ```no_run
/// # async fn serve() {}
/// # gmp::block_on(async {
/// gmp::select! {
///     () = serve() => {}
///     pressed = gmp::signal::ctrl_c() => pressed?,
/// }
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub async fn ctrl_c() -> io::Result<()> {
    #[cfg(unix)]
    let presses = unix::subscribe(unix::SignalKind::interrupt())?;
    #[cfg(windows)]
    let presses = windows::subscribe()?;
    presses.recv().await;
    Ok(())
}
