//! Giving a pool a job, and what happens when it is full.

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use gmp_scheduler::Job;

use super::engine::{Refusal, Seat};
use super::error::{JobError, Rejected};
use super::job::{self, JobHandle, Outcome, PendingJob};
use super::place::Place;
use super::shared::Entry;
use super::turn::{Origin, turn_away};
use super::{Pool, wait};
use crate::task::block_in_place;
use crate::time::ClockHold;

/// What a full pool does with one more job.
///
/// A pool that is shut down refuses every job with an error, whatever its policy.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum WhenFull {
    /// Refuses it with [`Rejected`], which holds the closure.
    #[default]
    Reject,
    /// Runs it in the call to `submit`, which slows the submitter. A task gives its P away first.
    CallerRuns,
    /// Drops it. Its handle resolves with [`Discarded`](super::JobError::Discarded).
    Discard,
    /// Drops the job that has been queued longest, and queues this one. If none is queued, or all
    /// were [forced](Pool::submit_forced), this is `Discard`.
    DiscardOldest,
    /// Made by [`WhenFull::custom`].
    Custom(CustomPolicy),
}

impl WhenFull {
    /// Gives the job to `policy`, in the call to `submit`. The pool counts it as rejected.
    pub fn custom(policy: impl Fn(PendingJob, &Pool) + Send + Sync + 'static) -> Self {
        Self::Custom(CustomPolicy(Arc::new(policy)))
    }
}

/// See [`WhenFull::custom`].
#[derive(Clone)]
pub struct CustomPolicy(Arc<Policy>);

type Policy = dyn Fn(PendingJob, &Pool) + Send + Sync;

impl fmt::Debug for CustomPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Pool {
    /// Runs `work` on the pool. If the pool is full, its [`WhenFull`] policy decides.
    ///
    /// The job sees the caller's [`Context`](super::Context), and is inside the caller's runtime.
    ///
    /// # Errors
    /// If the pool is shut down, is full and rejects, or has no thread and cannot start one.
    #[inline]
    pub fn submit<F, T>(&self, work: F) -> Result<JobHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_as(false, work)
    }

    /// Like [`submit`](Self::submit), but a full pool queues the job beyond its bound, and never
    /// discards it. This is for work that must not be shed, such as releasing what an earlier job
    /// acquired.
    pub fn submit_forced<F, T>(&self, work: F) -> Result<JobHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_as(true, work)
    }

    /// Like [`submit`](Self::submit), but waits for room instead of applying the policy.
    ///
    /// Those who wait are served in order, though `submit` does not wait its turn behind them. If
    /// this future is dropped, so is `work`, unrun.
    pub async fn submit_when_free<F, T>(&self, work: F) -> Result<JobHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        poll_fn(gmp_scheduler::budget::spend).await;
        if self.shared().config.direct {
            return self.submit(work);
        }
        let shared = self.shared();
        let origin = Origin::here(shared);
        let mut closure = Some(Closure { origin, work });
        let _first_in_line = shared.turnstile.enter().await;
        poll_fn(|cx| {
            // Outlives the seat, which is a lock.
            let mut waker = Some(cx.waker().clone());
            let admission = shared.engine.admit_or_wait(&mut waker, shared);
            if let Err(Refusal::Full) = admission {
                return Poll::Pending;
            }
            let closure = closure.take().expect("polled after completion");
            Poll::Ready(match admission {
                Ok(seat) => {
                    let (outcome, place) = self.accept(seat, closure);
                    Ok(JobHandle::new(outcome, place))
                }
                Err(refusal) => Err(self.reject(refusal, closure.work)),
            })
        })
        .await
    }

    /// [`submit_when_free`](Self::submit_when_free) for code that is not async: it blocks this
    /// thread until there is room. A task gives its P away first.
    pub fn blocking_submit<F, T>(&self, work: F) -> Result<JobHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        wait::forever(self.submit_when_free(work))
    }

    #[inline]
    fn submit_as<F, T>(&self, forced: bool, work: F) -> Result<JobHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let origin = Origin::here(self.shared());
        match self.offer(forced, Closure { origin, work }) {
            Ok((outcome, place)) => Ok(JobHandle::new(outcome, place)),
            Err((refusal, closure)) => Err(self.reject(refusal, closure.work)),
        }
    }

    /// Admits `work` or applies the policy. A refusal is the caller's to [`reject`](Self::reject).
    #[inline]
    pub(super) fn offer<W: Work>(&self, forced: bool, work: W) -> Offered<W> {
        let shared = self.shared();
        if self.shared().config.direct {
            return Ok(self.run_here(work));
        }
        match shared.engine.admit(forced, shared) {
            Ok(seat) => Ok(self.accept(seat, work)),
            Err(Refusal::Full) => self.overflow(work),
            Err(refusal) => Err((refusal, work)),
        }
    }

    #[inline]
    pub(super) fn accept<W: Work>(&self, seat: Seat<'_, Entry>, work: W) -> Taken<W> {
        let (job, hold, outcome) = work.into_job();
        let ticket = self.shared().fill(seat, job, hold);
        (outcome, Some(self.shared().listing.place(ticket)))
    }

    #[cold]
    fn overflow<W: Work>(&self, work: W) -> Offered<W> {
        let shared = self.shared();
        let policy = &shared.config.when_full;
        match policy {
            WhenFull::Reject => return Err((Refusal::Full, work)),
            WhenFull::CallerRuns => return Ok(self.run_here(work)),
            WhenFull::DiscardOldest => match shared.engine.admit_evicting(shared) {
                Ok((seat, evicted)) => {
                    let taken = self.accept(seat, work);
                    if let Some(evicted) = evicted {
                        shared.meter.rejected();
                        turn_away(evicted.job, JobError::Discarded);
                    }
                    return Ok(taken);
                }
                Err(Refusal::Full) => {}
                Err(refusal) => return Err((refusal, work)),
            },
            WhenFull::Discard | WhenFull::Custom(_) => {}
        }
        shared.meter.rejected();
        let (job, _hold, outcome) = work.into_job();
        let job = PendingJob::new(job, || JobError::Discarded);
        if let WhenFull::Custom(CustomPolicy(policy)) = policy {
            policy(job, self);
        }
        Ok((outcome, None))
    }

    fn run_here<W: Work>(&self, work: W) -> Taken<W> {
        self.shared().caller_ran.add(1);
        // A scheduled run is inside a task here, which holds the clock in its own right.
        let (job, hold, outcome) = work.into_job();
        drop(hold);
        block_in_place(|| job.run());
        (outcome, None)
    }

    pub(super) fn reject<F>(&self, refusal: Refusal, work: F) -> Rejected<F> {
        let shared = self.shared();
        shared.meter.rejected();
        Rejected::new(&shared.config.name, refusal, work)
    }
}

/// What can be offered to a pool. It becomes a job only once it will not be given back.
pub(super) trait Work {
    type Outcome;

    /// Runs no user's code, for the engine may be locked.
    fn into_job(self) -> (Job, Option<ClockHold>, Self::Outcome);
}

type Taken<W> = (<W as Work>::Outcome, Option<Place>);
type Offered<W> = Result<Taken<W>, (Refusal, W)>;

struct Closure<F> {
    origin: Origin,
    work: F,
}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static> Work for Closure<F> {
    type Outcome = Outcome<T>;

    #[inline]
    fn into_job(self) -> (Job, Option<ClockHold>, Outcome<T>) {
        let (job, outcome) = job::new(self.origin, self.work);
        (job, None, outcome)
    }
}
