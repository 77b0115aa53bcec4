//! Waiting in a test, so that a hang is a failure.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// How long anything may take before it counts as a hang. Generous: it is never a measurement.
pub const HANG: Duration = Duration::from_secs(60);

/// Runs `body` on a thread of its own, and fails the test if it has not returned by [`HANG`].
#[track_caller]
pub fn watchdog<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> T {
    let (running, ended) = mpsc::channel::<()>();
    let name = thread::current().name().unwrap_or("test").to_owned();
    let worker = thread::Builder::new().name(name).spawn(move || {
        let _running = running;
        body()
    });
    let worker = worker.expect("the test thread starts");
    let hung = ended.recv_timeout(HANG) == Err(mpsc::RecvTimeoutError::Timeout);
    assert!(!hung, "the test hung");
    worker
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Waits for a state that offers nothing to block on, such as a counter in `stats()`.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < HANG / 2, "never happened: {what}");
        thread::sleep(Duration::from_micros(200));
    }
}
