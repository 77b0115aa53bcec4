//! Owning a runtime, and stopping it.

use std::time::{Duration, Instant};
use std::{fmt, io};

use gmp_scheduler::{Stopped, Urgency};

use super::{Builder, EnterGuard, Handle, TaskInfo};
use crate::task::JoinHandle;

/// A running scheduler, with its timers and its poller.
///
/// Dropping it drops every unfinished task's future, and waits for the threads to exit. That means
/// waiting for any task that is inside a poll, and for every blocking job;
/// [`shutdown_timeout`](Self::shutdown_timeout) sets a limit. It may be dropped anywhere. One of its
/// own tasks or blocking jobs cannot wait for itself, so there the shutdown goes on in the background.
///
/// ```
/// use std::time::Duration;
///
/// let rt = gmp::runtime::Runtime::new()?;
/// assert_eq!(rt.block_on(rt.spawn(async { 6 * 7 }))?, 42);
///
/// let report = rt.shutdown_timeout(Duration::from_secs(60));
/// assert!(report.is_complete(), "{report}");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Runtime {
    handle: Handle,
    stopped: bool,
}

impl Runtime {
    /// Starts a runtime with the default settings.
    ///
    /// # Errors
    /// As [`Builder::build`].
    pub fn new() -> io::Result<Self> {
        Builder::new().build()
    }

    pub(super) fn own(handle: Handle) -> Self {
        let stopped = false;
        Self { handle, stopped }
    }

    /// A reference to this runtime that can be cloned.
    #[inline]
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// See [`Handle::spawn`].
    #[track_caller]
    #[inline]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.handle.spawn(future)
    }

    /// See [`Handle::spawn_blocking`].
    #[track_caller]
    #[inline]
    pub fn spawn_blocking<F, R>(&self, work: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.handle.spawn_blocking(work)
    }

    /// See [`Handle::block_on`].
    #[track_caller]
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        self.handle.block_on(future)
    }

    /// See [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    /// Stops the runtime as dropping it does, but waits no longer than `limit`.
    ///
    /// What is still stuck then finishes in the background, which is safe at any later time.
    pub fn shutdown_timeout(mut self, limit: Duration) -> ShutdownReport {
        self.stop(Instant::now().checked_add(limit))
    }

    /// Stops the runtime without waiting.
    pub fn shutdown_background(self) {
        self.shutdown_timeout(Duration::ZERO);
    }

    fn stop(&mut self, deadline: Option<Instant>) -> ShutdownReport {
        self.stopped = true;
        let runtime = &self.handle;
        let from_inside = super::host::owns_thread(runtime) || runtime.blocking().owns_thread();
        let deadline = match from_inside {
            true => Some(Instant::now()),
            false => deadline,
        };
        let left = || deadline.map(|at| at.saturating_duration_since(Instant::now()));
        let stop = || {
            let stopped = runtime.scheduler().shutdown(left());
            // After the tasks, which may poll tokio's timers, and before the blocking jobs, which
            // may be waiting for tokio's tasks.
            #[cfg(feature = "tokio-compat")]
            let tokio_ended = runtime
                .compat()
                .get()
                .is_none_or(|compat| compat.stop(left()));
            #[cfg(not(feature = "tokio-compat"))]
            let tokio_ended = true;
            // After the tasks: dropping one may release a blocking job, or start a last one.
            let blocking_ended = runtime.blocking().shutdown(deadline);
            let blocking = runtime.blocking_stats();
            runtime.diagnostics().stop(deadline);
            ShutdownReport {
                unfinished: !(tokio_ended && blocking_ended && matches!(stopped, Stopped::Fully)),
                stuck: match stopped {
                    Stopped::Fully => Vec::new(),
                    Stopped::Partly(stuck) => stuck,
                },
                blocking_jobs: blocking.active + blocking.queued,
            }
        };
        match left() {
            Some(Duration::ZERO) => stop(),
            // The tasks that this waits for may in turn wait for those of the caller's runtime.
            _ => gmp_scheduler::blocking(Urgency::BeyondCap, stop),
        }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if !self.stopped {
            self.stop(None);
        }
    }
}

/// How far [`Runtime::shutdown_timeout`] got.
#[derive(Clone, Debug, Default)]
pub struct ShutdownReport {
    unfinished: bool,
    stuck: Vec<TaskInfo>,
    blocking_jobs: usize,
}

impl ShutdownReport {
    /// Whether every task was dropped and every thread joined in time.
    pub fn is_complete(&self) -> bool {
        !self.unfinished
    }

    /// The tasks that were inside a poll or a destructor when the time ran out.
    pub fn stuck(&self) -> &[TaskInfo] {
        &self.stuck
    }

    /// How many blocking jobs were running or queued when the time ran out.
    pub fn blocking_jobs(&self) -> usize {
        self.blocking_jobs
    }
}

impl fmt::Display for ShutdownReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_complete() {
            return f.write_str("shutdown is complete");
        }
        f.write_str("shutdown is unfinished")?;
        if self.blocking_jobs > 0 {
            write!(f, "\n  blocking jobs left: {}", self.blocking_jobs)?;
        }
        (self.stuck.iter()).try_for_each(|task| write!(f, "\n  stuck: {task}"))
    }
}
