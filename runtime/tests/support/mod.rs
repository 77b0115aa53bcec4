//! What the integration tests share: a watchdog, gates and drop counters.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, mpsc};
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

/// Blocks the threads that reach it until it is opened, and counts them.
#[derive(Clone, Debug, Default)]
pub struct Gate(Arc<(Mutex<GateState>, Condvar)>);

#[derive(Debug, Default)]
struct GateState {
    open: bool,
    arrived: usize,
}

impl Gate {
    /// Blocks this thread until the gate is open.
    #[track_caller]
    pub fn pass(&self) {
        self.change(|gate| gate.arrived += 1);
        self.wait("the gate never opened", |gate| gate.open);
    }

    /// Lets every present and future caller of `pass` through.
    pub fn open(&self) {
        self.change(|gate| gate.open = true);
    }

    /// Blocks until `count` threads have called `pass`.
    #[track_caller]
    pub fn await_arrivals(&self, count: usize) {
        self.wait("too few reached the gate", |gate| gate.arrived >= count);
    }

    /// How many threads have called `pass`.
    pub fn arrived(&self) -> usize {
        self.0.0.lock().unwrap().arrived
    }

    fn change(&self, change: impl FnOnce(&mut GateState)) {
        change(&mut self.0.0.lock().unwrap());
        self.0.1.notify_all();
    }

    #[track_caller]
    fn wait(&self, failure: &str, done: impl Fn(&GateState) -> bool) {
        let (state, changed) = &*self.0;
        let waited = changed.wait_timeout_while(state.lock().unwrap(), HANG, |gate| !done(gate));
        let timed_out = waited.unwrap().1.timed_out();
        assert!(!timed_out, "{failure}");
    }
}

/// A shared count, of events or of dropped [`Token`]s.
#[derive(Clone, Debug, Default)]
pub struct Count(Arc<AtomicUsize>);

impl Count {
    /// Adds one, and returns the count before.
    pub fn bump(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    /// The count now.
    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// A value that adds one when it is dropped.
    pub fn token(&self) -> Token {
        Token(self.clone())
    }
}

/// See [`Count::token`].
#[derive(Debug)]
pub struct Token(Count);

impl Drop for Token {
    fn drop(&mut self) {
        self.0.bump();
    }
}
