//! The functions by which a test controls its runtime's clock.

use std::time::Duration;

use super::Timers;
use super::clock::WrongMode;
use super::instant::ticks;
use crate::runtime::Handle;

/// Stops the current runtime's clock.
///
/// From here on [`Instant::now`](super::Instant::now) changes only by [`advance`], or by itself:
/// whenever no task, `block_on` future or blocking job is running and no socket is ready, the
/// clock jumps to the next deadline. Other runtimes and [`std::time`] are not affected.
///
/// ```
/// use gmp::time::{self, Duration, Instant};
///
/// gmp::runtime::Runtime::new()?.block_on(async {
///     time::pause();
///     let start = Instant::now();
///     time::sleep(Duration::from_secs(3600)).await; // takes no real time
///     assert_eq!(start.elapsed(), Duration::from_secs(3600));
/// });
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
///
/// If the clock is already paused, or the current runtime is the default one.
#[track_caller]
pub fn pause() {
    control("pause", "already", |timers| timers.clock().pause());
}

/// Lets a paused clock run again, from the time that it shows.
///
/// # Panics
///
/// If the clock is not paused, or the current runtime is the default one.
#[track_caller]
pub fn resume() {
    control("resume", "not", |timers| timers.clock().resume());
}

/// Moves a paused clock forward in one step, fires every timer that is then due, and yields.
///
/// The woken tasks may not have run yet when this returns. To let each timer fire at its own
/// deadline, and its task run before the next, [`sleep`](super::sleep()) instead.
///
/// # Panics
///
/// If the clock is not paused, or the current runtime is the default one.
pub async fn advance(duration: Duration) {
    control("advance", "not", |timers| {
        timers.clock().advance(ticks(duration))?;
        timers.catch_up();
        Ok(())
    });
    crate::task::yield_now().await;
}

#[track_caller]
fn control(name: &str, paused: &str, change: impl FnOnce(&Timers) -> Result<(), WrongMode>) {
    let own = Handle::try_with_current(Handle::clone).filter(|handle| !handle.is_default());
    let Some(handle) = own else {
        panic!(
            "`time::{name}` is refused on the default runtime, whose clock the whole process \
             shares: call it inside `#[gmp::test]` or a `Runtime` of your own"
        );
    };
    let changed = change(handle.driver().timers());
    assert!(
        changed.is_ok(),
        "`time::{name}`: the clock is {paused} paused"
    );
}
