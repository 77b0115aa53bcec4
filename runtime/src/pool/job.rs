//! A job's handle, and a job that no pool holds.

use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use gmp_scheduler::{Job, JoinHandle};

use super::error::{JobError, Panic};
use super::place::Place;
use super::turn::{self, Origin};
use super::wait;

/// The cell's end of a [`JobHandle`].
pub(super) type Outcome<T> = JoinHandle<Result<T, JobError>>;

/// Puts `work` in a cell.
#[inline]
pub(super) fn new<T: Send + 'static>(
    origin: Origin,
    work: impl FnOnce() -> T + Send + 'static,
) -> (Job, Outcome<T>) {
    gmp_scheduler::job(turn::wrap(origin, work), Location::caller())
}

/// The result of a job that a pool has accepted. Await it, or [`wait`](Self::wait) for it.
///
/// It always resolves: with the value, the panic, or the reason that the job never ran. Dropping
/// the handle leaves the job to run.
pub struct JobHandle<T> {
    result: Outcome<T>,
    place: Option<Place>,
}

impl<T> JobHandle<T> {
    #[inline]
    pub(super) fn new(result: Outcome<T>, place: Option<Place>) -> Self {
        Self { result, place }
    }

    /// Blocks this thread until the job has an outcome. A task gives its P away first.
    #[inline]
    pub fn wait(mut self) -> Result<T, JobError> {
        if !self.is_finished() {
            wait::for_job(&mut self.result, None);
        }
        wait::finished(self)
    }

    /// Like [`wait`](Self::wait), but gives the handle back if `timeout` passes first.
    pub fn wait_timeout(mut self, timeout: Duration) -> Result<Result<T, JobError>, Self> {
        if self.is_finished() || wait::for_job(&mut self.result, Some(timeout)) {
            Ok(wait::finished(self))
        } else {
            Err(self)
        }
    }

    /// Cancels the job if it has not begun, and says whether it did. The closure is dropped, its
    /// place in the queue is freed, and the handle resolves with [`JobError::Cancelled`].
    pub fn cancel(&self) -> bool {
        self.place.is_some_and(Place::cancel)
    }

    /// Whether the job has an outcome, so that waiting would return at once.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.result.is_finished()
    }
}

impl<T> Future for JobHandle<T> {
    type Output = Result<T, JobError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.result).poll(cx).map(|outcome| {
            // The wrapper catches the job's own panic. This is one from dropping it unrun.
            outcome.unwrap_or_else(|error| match error.try_into_panic() {
                Ok(payload) => Err(JobError::Panicked(Panic::new(payload))),
                Err(_) => Err(JobError::ShutDown),
            })
        })
    }
}

impl<T> fmt::Debug for JobHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobHandle")
            .field("finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}

/// A job that has not run and is in no pool: one handed back by
/// [`shutdown_now`](super::Pool::shutdown_now), or given to a [custom](super::WhenFull::custom)
/// policy.
///
/// Run it here, pass it on with `other.submit(move || job.run())`, or drop it. Its handle resolves
/// in every case.
pub struct PendingJob {
    job: Option<Job>,
    if_dropped: fn() -> JobError,
}

impl PendingJob {
    pub(super) fn new(job: Job, if_dropped: fn() -> JobError) -> Self {
        let job = Some(job);
        Self { job, if_dropped }
    }

    /// Runs the job on this thread. Its value or its panic goes to its handle.
    pub fn run(self) {
        crate::task::block_in_place(|| self.into_job().run());
    }

    pub(super) fn into_job(mut self) -> Job {
        self.job.take().expect("only this and `drop` take the job")
    }
}

impl Drop for PendingJob {
    fn drop(&mut self) {
        if let Some(job) = self.job.take() {
            turn::turn_away(job, (self.if_dropped)());
        }
    }
}

impl fmt::Debug for PendingJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingJob").finish_non_exhaustive()
    }
}
