//! Tasks that nobody has started yet: futures for the scheduler, and closures for other threads.

use std::future::poll_fn;
use std::panic::Location;
use std::task::Poll;

use super::{Id, JoinHandle, Runnable, cell};

/// A future waiting to be [spawned](crate::Scheduler::spawn). Dropping it cancels it.
#[derive(Debug)]
pub struct NewTask(pub(crate) Runnable);

/// Moves `future` into its cell. This is the only part of a spawn that is compiled per future.
#[inline(always)]
pub fn task<F>(future: F, site: &'static Location<'static>) -> (NewTask, JoinHandle<F::Output>)
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    let (task, handle) = cell::new(future, site);
    (NewTask(task), handle)
}

/// A closure waiting for a thread. Dropping it resolves its handle as cancelled.
#[derive(Debug)]
pub struct Job(pub(crate) Runnable);

/// Wraps `work` so that a [`JoinHandle`] can await, or abort, whatever thread runs it.
#[inline]
pub fn job<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
    site: &'static Location<'static>,
) -> (Job, JoinHandle<T>) {
    let mut work = Some(work);
    let future = poll_fn(move |_| Poll::Ready(work.take().expect("a job runs once")()));
    let (task, handle) = cell::new(future, site);
    (Job(task), handle)
}

/// What is about to happen to a [`Job`]'s result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Its handle resolves.
    Begins,
    /// The handle has gone since that was told, so this thread drops the result.
    Fails,
}

impl Job {
    /// Runs the closure on this thread, unless it was aborted. A panic goes to the handle.
    pub fn run(self) {
        self.run_telling(|_| ());
    }

    /// Like [`run`](Self::run), and tells how the result's delivery goes. It tells nothing if the
    /// job was aborted, or if every handle is gone by the time that the closure returns.
    #[inline]
    pub fn run_telling(self, tell: impl FnMut(Delivery)) {
        self.0.run_once(tell);
    }

    /// The id that the job's handle reports.
    pub fn id(&self) -> Id {
        self.0.id()
    }
}
