//! The functions by which a test controls its runtime's clock.

use std::cell::Cell;
use std::time::{Duration, Instant};

use gmp_scheduler::Urgency;

use super::Timers;
use super::clock::WrongMode;
use super::instant::ticks;
use crate::runtime::Handle;

/// How much real time [`advance`] gives the tasks to come to rest. Enough for a loaded machine.
const PATIENCE: Duration = Duration::from_secs(1);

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
/// A test's own body runs beside its tasks. So called from there, or from any `block_on`, this
/// blocks until no task is running or queued, both before the step and after it. If one never rests,
/// it goes on after a second. Called in a task, it waits for no other.
///
/// To let each timer fire at its own deadline, [`sleep`](super::sleep()) instead.
///
/// ```
/// use gmp::time::{Duration, advance, sleep};
///
/// # #[gmp::main(start_paused = true)] async fn main() {
/// let lease = gmp::spawn(async { sleep(Duration::from_secs(60)).await });
/// advance(Duration::from_secs(59)).await;
/// assert!(!lease.is_finished());
/// advance(Duration::from_secs(1)).await;
/// assert!(lease.is_finished());
/// # }
/// ```
///
/// # Panics
///
/// If the clock is not paused, or the current runtime is the default one.
pub async fn advance(duration: Duration) {
    let_tasks_rest();
    control("advance", "not", |timers| {
        timers.clock().advance(ticks(duration))?;
        timers.catch_up();
        Ok(())
    });
    let_tasks_rest();
    crate::task::yield_now().await;
}

/// Does what a yield does for a test on one thread.
fn let_tasks_rest() {
    // Whether they failed to last time, so that a restless task costs one wait and not one a call.
    thread_local!(static RESTLESS: Cell<bool> = const { Cell::new(false) });
    if crate::task::try_id().is_some() {
        return;
    }
    let wait = |runtime: &Handle| {
        let (began, restless) = (Instant::now(), RESTLESS.replace(false));
        while !runtime.scheduler().is_quiescent() {
            if restless || began.elapsed() >= PATIENCE {
                return RESTLESS.set(true);
            }
            std::thread::sleep(Duration::from_micros(20));
        }
    };
    // A `block_on` inside a task may still have its P, with tasks queued that nobody counts.
    gmp_scheduler::blocking(Urgency::BeyondCap, || Handle::try_with_current(wait));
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
