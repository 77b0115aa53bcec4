//! Jobs that a pool is offered later, or again and again.
//!
//! Each waits in its pool's [`Timetable`] until a task of the runtime finds it due and offers it to
//! the pool like any other job. A periodic job goes back into the timetable only when its run has
//! an outcome, so runs never overlap.

mod booking;
mod once;
mod periodic;
mod timetable;

use std::io::{self, Write};

use gmp_scheduler::{Job, contain_panic};

pub use once::Scheduled;
pub use periodic::{Periodic, ScheduleError};
pub(super) use timetable::Timetable;

use super::place::Place;
use super::submit::Work;
use super::turn::turn_away;
use super::{JobError, PendingJob, Pool, WhenFull};
use crate::runtime::Handle;
use crate::time::ClockHold;

/// A job that has fallen due. Until it has run, a paused clock stands still.
struct Run(PendingJob, ClockHold);

impl Work for Run {
    type Outcome = ();

    fn into_job(self) -> (Job, Option<ClockHold>, ()) {
        (self.0.into_job(), Some(self.1), ())
    }
}

/// Offers `job` to `pool`, and tells `placed` where it was queued or why it was rejected.
///
/// Whatever could run the job on the spot is left to a task of its own, so that a slow job holds up
/// no other that is due.
fn dispatch(
    pool: &Pool,
    job: PendingJob,
    placed: impl FnOnce(&Pool, Result<Option<Place>, &JobError>) + Send + 'static,
) {
    let shared = pool.shared();
    let run = Run(job, Handle::with_current(|it| it.driver().hold_clock()));
    if !shared.config.direct {
        if !matches!(
            shared.config.when_full,
            WhenFull::CallerRuns | WhenFull::Custom(_)
        ) {
            return offer(pool, run, placed);
        }
        if let Ok(seat) = shared.engine.admit(false, shared) {
            return placed(pool, Ok(pool.accept(seat, run).1));
        }
    }
    let pool = pool.clone();
    crate::spawn(async move { offer(&pool, run, placed) });
}

fn offer(pool: &Pool, run: Run, placed: impl FnOnce(&Pool, Result<Option<Place>, &JobError>)) {
    // A custom policy that panics has dropped the job, which its handle tells.
    let mut offered = Ok(((), None));
    contain_panic(|| offered = pool.offer(false, run));
    match offered {
        Ok(((), place)) => placed(pool, Ok(place)),
        Err((refusal, Run(job, _hold))) => {
            let rejected = pool.reject(refusal, ());
            let error = match rejected.is_shutdown() {
                true => JobError::ShutDown,
                false => JobError::Rejected(Box::new(rejected)),
            };
            placed(pool, Err(&error));
            turn_away(job.into_job(), error);
        }
    }
}

/// Tells the pool's hook of a failure, or else standard error if it is `news`.
fn report(pool: &Pool, error: &JobError, news: bool) {
    match &pool.shared().config.hooks.scheduled_failure {
        Some(hook) => contain_panic(|| hook(error)),
        None if news => {
            let name = pool.name();
            // There is nobody left to tell if this fails.
            let _ = writeln!(
                io::stderr(),
                "gmp: a job scheduled on pool {name:?} failed: {error}"
            );
        }
        None => {}
    }
}
