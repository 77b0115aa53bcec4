//! A thread that works for the diagnostics. It needs no P, so it goes on while every task is stuck.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub(super) struct Errand<T> {
    recall: Recall,
    thread: JoinHandle<()>,
    outcome: Arc<Outcome<T>>,
}

/// Not a `std` channel, which would be a twentieth of all the code that this crate compiles to.
struct Outcome<T> {
    result: Mutex<Option<thread::Result<T>>>,
    ready: Condvar,
}

/// Tells an errand's body that it is time to return.
#[derive(Clone, Default)]
pub(super) struct Recall(Arc<AtomicBool>);

impl Recall {
    pub(super) fn has_come(&self) -> bool {
        // ORDERING: Acquire reads the Release in `finish`: the body finds all that was left for it.
        self.0.load(Acquire)
    }

    /// Sleeps for `length`, and says whether the errand goes on.
    pub(super) fn sleep(&self, length: Duration) -> bool {
        let began = Instant::now();
        while !self.has_come() {
            match length.checked_sub(began.elapsed()) {
                Some(left) => thread::park_timeout(left),
                None => return true,
            }
        }
        false
    }
}

impl<T: Send + 'static> Errand<T> {
    pub(super) fn start(
        name: &str,
        body: impl FnOnce(&Recall) -> T + Send + 'static,
    ) -> io::Result<Self> {
        let recall = Recall::default();
        let outcome = Arc::new(Outcome {
            result: Mutex::new(None),
            ready: Condvar::new(),
        });
        let (its_recall, its_outcome) = (recall.clone(), outcome.clone());
        let thread = crate::os::spawn_thread(name, None, move || {
            let result = catch_unwind(AssertUnwindSafe(|| body(&its_recall)));
            *its_outcome.result.lock().expect("nothing panics under it") = Some(result);
            its_outcome.ready.notify_one();
        })?;
        Ok(Self {
            recall,
            thread,
            outcome,
        })
    }

    pub(super) fn unpark(&self) {
        self.thread.thread().unpark();
    }

    /// Recalls the thread, and waits until `deadline` for its result. It does not wait for itself.
    pub(super) fn finish(self, deadline: Option<Instant>) -> Option<T> {
        // ORDERING: see `has_come`.
        self.recall.0.store(true, Release);
        self.unpark();
        if self.thread.thread().id() == thread::current().id() {
            return None;
        }
        let left = deadline.map(|at| at.saturating_duration_since(Instant::now()));
        let left = left.unwrap_or(Duration::MAX);
        let Outcome { result, ready } = &*self.outcome;
        let waited = ready.wait_timeout_while(result.lock().ok()?, left, |it| it.is_none());
        let result = { waited.ok()?.0 }.take()?;
        self.thread.join().and(result).ok()
    }
}
