//! What the integration tests share: a watchdog, gates and drop counters.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread;

mod waiting;

#[allow(unused_imports, reason = "each test binary uses its own part")]
pub use waiting::{HANG, eventually, watchdog};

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

/// A runtime whose monitor takes no P, so that it cannot cover for the scheduler.
pub fn plain_runtime(procs: usize) -> gmp::runtime::Runtime {
    let mut builder = gmp::runtime::Builder::new();
    builder.procs(procs).handoff(false).build().unwrap()
}

/// Runs `body` under the watchdog, at 1 P and at several, with hand-off off and on.
#[track_caller]
pub fn on_each_runtime(body: impl Fn(gmp::runtime::Runtime) + Send + 'static) {
    watchdog(move || {
        for (procs, handoff) in [(1, false), (4, false), (1, true), (4, true)] {
            let mut builder = gmp::runtime::Builder::new();
            body(builder.procs(procs).handoff(handoff).build().unwrap());
        }
    });
}

/// Runs the calling test again in a process of its own, where `body` has the threads, descriptors
/// and environment to itself. Returns that process's output.
pub fn in_own_process(env: &[(&str, &str)], body: impl FnOnce()) -> std::process::Output {
    const MARK: &str = "GMP_TEST_OWN_PROCESS";
    if std::env::var_os(MARK).is_some() {
        let (running, ended) = mpsc::channel::<()>();
        let guard = thread::spawn(move || {
            if ended.recv_timeout(HANG) == Err(mpsc::RecvTimeoutError::Timeout) {
                eprintln!("the test hung");
                std::process::abort();
            }
        });
        body();
        drop(running);
        guard.join().unwrap();
        // Whatever follows in the test is for the parent.
        std::process::exit(0);
    }
    let test = thread::current()
        .name()
        .expect("a test's thread")
        .to_owned();
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", &test, "--nocapture"])
        .env(MARK, "1")
        .envs(env.iter().copied())
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"));
    output
}

/// Like [`in_own_process`], and fails the test if `body` does.
#[track_caller]
pub fn alone(body: impl FnOnce()) {
    let output = in_own_process(&[], body);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{}\n{errors}", output.status);
}

/// How many entries `/proc/self/<what>` has: `task` counts threads, and `fd` descriptors.
#[cfg(target_os = "linux")]
pub fn count_in_proc(what: &str) -> usize {
    std::fs::read_dir(format!("/proc/self/{what}"))
        .unwrap()
        .count()
}

/// Runs a closure when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Checks that the runtime's threads have not been woken once for each of `messages`, sent since
/// `start`. On a slow or loaded machine sysmon may set off a few searches on each of its ticks.
#[track_caller]
pub fn assert_few_wake_ups(
    runtime: &gmp::runtime::Handle,
    messages: u64,
    start: std::time::Instant,
) {
    // Every wake-up of a thread is followed by a park.
    let parks = runtime.stats().total().parks;
    let by_sysmon = 10 * start.elapsed().as_millis() as u64;
    assert!(parks < messages / 100 + by_sysmon, "{parks} parks");
}
