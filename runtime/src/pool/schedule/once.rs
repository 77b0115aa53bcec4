//! A job that runs once, after a delay.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::booking::Booking;
use super::timetable::Entry;
use super::{dispatch, report};
use crate::pool::engine::Phase;
use crate::pool::turn::{Origin, turn_away};
use crate::pool::{self, JobError, JobHandle, PendingJob, Pool, RejectReason, Rejected, job};

impl Pool {
    /// Submits `work` once `delay` has passed on the current runtime's clock. Jobs that fall due at
    /// the same time are submitted in the order that they were scheduled.
    ///
    /// The job sees the caller's [`Context`](crate::pool::Context). If the pool rejects it when it
    /// falls due, its handle says so, and so does
    /// [`on_scheduled_failure`](crate::pool::Builder::on_scheduled_failure). If the pool or the
    /// runtime is shut down before that, it is dropped.
    ///
    /// # Errors
    /// If the pool is shut down.
    pub fn schedule<F, T>(&self, delay: Duration, work: F) -> Result<Scheduled<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let work = self.open_for_scheduling(work)?;
        let booking = Booking::new(self);
        let origin = Origin::inside(self.shared(), &booking.runtime);
        let context = origin.context();
        let (job, outcome) = job::new(origin, work);
        let once = Once {
            job: PendingJob::new(job, || JobError::ShutDown),
            booking: Arc::clone(&booking),
            context,
        };
        booking.book(self, booking.now().saturating_add(delay), Entry::Once(once));
        let job = JobHandle::new(outcome, None);
        Ok(Scheduled { job, booking })
    }

    pub(super) fn open_for_scheduling<F>(&self, work: F) -> Result<F, Rejected<F>> {
        let shared = self.shared();
        if shared.engine.phase() == Phase::Running {
            return Ok(work);
        }
        Err(Rejected::new(
            &shared.config.name,
            RejectReason::ShutDown,
            work,
        ))
    }
}

pub(super) struct Once {
    job: PendingJob,
    booking: Arc<Booking>,
    /// The job's, in which to report its rejection.
    context: pool::Context,
}

impl Once {
    pub(super) fn offer(self, pool: &Pool) {
        let Self {
            job,
            booking,
            context,
        } = self;
        dispatch(pool, job, move |pool, placed| match placed {
            Ok(place) => booking.moved(place),
            Err(JobError::ShutDown) => {}
            Err(error) => context.run(|| report(pool, error, true)),
        });
    }

    pub(super) fn cancel(self) {
        self.booking.mark_cancelled();
        turn_away(self.job.into_job(), JobError::Cancelled);
    }
}

/// The result of a job given to [`Pool::schedule`]. Await it, or [`wait`](Self::wait) for it.
///
/// Like a [`JobHandle`], it always resolves, and dropping it leaves the job to run.
pub struct Scheduled<T> {
    job: JobHandle<T>,
    booking: Arc<Booking>,
}

impl<T> Scheduled<T> {
    /// Cancels the job if it is still waiting, for its time or for a thread, and says whether this
    /// call did. The closure is dropped at once.
    pub fn cancel(&self) -> bool {
        let withdrawn = self.booking.withdraw(self.booking.whereabouts());
        if withdrawn {
            self.booking.mark_cancelled();
        }
        withdrawn
    }

    /// Whether [`cancel`](Self::cancel) has succeeded.
    pub fn is_cancelled(&self) -> bool {
        self.booking.is_cancelled()
    }

    /// Whether the job has an outcome, so that waiting would return at once.
    pub fn is_finished(&self) -> bool {
        self.job.is_finished()
    }

    /// How long until the job is due. Zero once it is, or if it will never be.
    pub fn remaining(&self) -> Duration {
        match self.is_finished() {
            true => Duration::ZERO,
            false => self.booking.remaining(),
        }
    }

    /// Blocks this thread until the job has an outcome. A task gives its P away first.
    pub fn wait(self) -> Result<T, JobError> {
        self.job.wait()
    }

    /// Like [`wait`](Self::wait), but gives the handle back if `timeout` passes first.
    pub fn wait_timeout(self, timeout: Duration) -> Result<Result<T, JobError>, Self> {
        let Self { job, booking } = self;
        (job.wait_timeout(timeout)).map_err(|job| Self { job, booking })
    }
}

impl<T> Future for Scheduled<T> {
    type Output = Result<T, JobError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.job).poll(cx)
    }
}

impl<T> fmt::Debug for Scheduled<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduled")
            .field("remaining", &self.remaining())
            .field("finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}
