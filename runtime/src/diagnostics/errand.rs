//! A thread that works for the diagnostics. It needs no P, so it goes on while every task is stuck.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub(super) struct Errand<T> {
    recall: Recall,
    thread: JoinHandle<()>,
    result: Receiver<T>,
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
        let (recall, (done, result)) = (Recall::default(), mpsc::channel());
        let its_recall = recall.clone();
        let thread = crate::os::spawn_thread(name, None, move || _ = done.send(body(&its_recall)))?;
        Ok(Self {
            recall,
            thread,
            result,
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
        let result = (self.result)
            .recv_timeout(left.unwrap_or(Duration::MAX))
            .ok()?;
        self.thread.join().ok().map(|()| result)
    }
}
