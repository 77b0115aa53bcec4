//! A job that runs again and again.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gmp_scheduler::contain_panic;
use gmp_scheduler::primitives::Mutex;

use super::booking::{Booking, Whereabouts};
use super::timetable::Entry;
use super::{dispatch, report};
use crate::pool::shared::Tally;
use crate::pool::turn::Origin;
use crate::pool::{ConfigError, JobError, JobHandle, PendingJob, Pool, Rejected, job};
use crate::time::Instant;

/// Why a periodic job could not be scheduled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScheduleError {
    /// The period or the delay between runs is zero.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The pool is shut down.
    #[error(transparent)]
    Rejected(#[from] Rejected),
}

impl Pool {
    /// Runs `work` after `initial_delay`, and then `delay` after the end of each run.
    ///
    /// Every run sees the caller's [`Context`](crate::pool::Context). One that panics or is turned
    /// away by a full pool is [reported](crate::pool::Builder::on_scheduled_failure), and the series
    /// goes on until it is cancelled, or the pool or the current runtime is shut down.
    pub fn schedule_with_fixed_delay(
        &self,
        initial_delay: Duration,
        delay: Duration,
        work: impl FnMut() + Send + 'static,
    ) -> Result<Periodic, ScheduleError> {
        self.repeat(initial_delay, Cadence::Delay(delay), Box::new(work))
    }

    /// Runs `work` after `initial_delay`, and then each time another `period` has passed.
    ///
    /// Runs never overlap. Those that fall due during a slow one follow it back to back, up to
    /// [`max_catch_up`](crate::pool::Builder::max_catch_up) of them. In all else this is
    /// [`schedule_with_fixed_delay`](Self::schedule_with_fixed_delay).
    pub fn schedule_at_fixed_rate(
        &self,
        initial_delay: Duration,
        period: Duration,
        work: impl FnMut() + Send + 'static,
    ) -> Result<Periodic, ScheduleError> {
        self.repeat(initial_delay, Cadence::Rate(period), Box::new(work))
    }

    fn repeat(
        &self,
        initial_delay: Duration,
        cadence: Cadence,
        work: Box<dyn FnMut() + Send>,
    ) -> Result<Periodic, ScheduleError> {
        let (setting, interval) = match cadence {
            Cadence::Delay(delay) => ("delay", delay),
            Cadence::Rate(period) => ("period", period),
        };
        if interval.is_zero() {
            return Err(ConfigError::new(self.name(), setting, "must be longer than zero").into());
        }
        self.open_for_scheduling(())?;
        let booking = Booking::new(self);
        let handle = Periodic {
            booking: Arc::clone(&booking),
            counts: Arc::default(),
        };
        let series = Box::new(Series {
            pool: self.clone(),
            origin: Origin::inside(self.shared(), &booking.runtime),
            work: Some(Arc::new(Mutex::new(work))),
            cadence,
            due: booking.now().saturating_add(initial_delay),
            failing: false,
            counts: Arc::clone(&handle.counts),
            booking,
        });
        series.book();
        Ok(handle)
    }
}

#[derive(Clone, Copy)]
enum Cadence {
    Delay(Duration),
    Rate(Duration),
}

#[derive(Default)]
struct Counts {
    runs: Tally,
    failures: Tally,
    skipped: Tally,
}

/// Lent to one run at a time, so the lock is never waited for.
type SharedWork = Arc<Mutex<Box<dyn FnMut() + Send>>>;

/// A periodic job. It is in the timetable or with the task that awaits its run, and ends if dropped.
pub(super) struct Series {
    pool: Pool,
    origin: Origin,
    /// `None` only while the series is being dropped.
    work: Option<SharedWork>,
    cadence: Cadence,
    due: Instant,
    /// Whether the last run failed.
    failing: bool,
    counts: Arc<Counts>,
    booking: Arc<Booking>,
}

impl Series {
    fn book(self: Box<Self>) {
        let (pool, booking) = (self.pool.clone(), Arc::clone(&self.booking));
        booking.book(&pool, self.due, Entry::Series(self));
    }

    pub(super) fn offer(self: Box<Self>) {
        let (work, booking) = (self.work.clone(), Arc::clone(&self.booking));
        let counts = Arc::clone(&self.counts);
        let (job, outcome) = job::new(self.origin.clone(), move || {
            if let Some(work) = work.filter(|_| !booking.is_cancelled()) {
                counts.runs.add(1);
                work.lock()();
            }
        });
        let job = PendingJob::new(job, || JobError::ShutDown);
        dispatch(&self.pool.clone(), job, move |_, placed| {
            self.booking.moved(placed.ok().flatten());
            crate::spawn(async move { self.go_on(JobHandle::new(outcome, None).await) });
        });
    }

    fn go_on(mut self: Box<Self>, outcome: Result<(), JobError>) {
        let now = Instant::now();
        match &outcome {
            Ok(()) => {}
            Err(JobError::Cancelled | JobError::ShutDown) => return,
            Err(error) => {
                self.counts.failures.add(1);
                let news = !self.failing;
                (self.origin.context()).run(|| report(&self.pool, error, news));
            }
        }
        self.failing = outcome.is_err();
        self.due = match self.cadence {
            Cadence::Delay(delay) => now.saturating_add(delay),
            Cadence::Rate(period) => self.next_at_rate(period, now),
        };
        self.book();
    }

    /// The next point of the grid, leaving no more missed runs behind `now` than may be made up.
    fn next_at_rate(&self, period: Duration, now: Instant) -> Instant {
        let missed = now.saturating_duration_since(self.due).as_nanos() / period.as_nanos();
        let skipped = missed.saturating_sub(self.pool.shared().config.max_catch_up.into());
        self.counts.skipped.add(skipped as u64);
        let gap = Duration::from_nanos((skipped * period.as_nanos()) as u64);
        self.due.saturating_add(gap).saturating_add(period)
    }
}

impl Drop for Series {
    fn drop(&mut self) {
        self.booking.mark_cancelled();
        contain_panic(|| self.work = None);
    }
}

/// Controls a periodic job. Dropping the handle leaves the series going.
#[derive(Clone)]
pub struct Periodic {
    booking: Arc<Booking>,
    counts: Arc<Counts>,
}

impl Periodic {
    /// Ends the series, and says whether this call did. A run in progress finishes; otherwise the
    /// closure is dropped without delay.
    pub fn cancel(&self) -> bool {
        let whereabouts = self.booking.mark_cancelled();
        let was_going = !matches!(whereabouts, Whereabouts::Cancelled);
        self.booking.withdraw(whereabouts);
        was_going
    }

    /// Whether the series has ended, by [`cancel`](Self::cancel) or by a shutdown.
    pub fn is_cancelled(&self) -> bool {
        self.booking.is_cancelled()
    }

    /// How long until the next run is due. Zero while one is under way, and after the end.
    pub fn remaining(&self) -> Duration {
        self.booking.remaining()
    }

    /// How many runs have begun.
    pub fn runs(&self) -> u64 {
        self.counts.runs.get()
    }

    /// How many runs panicked or were turned away.
    pub fn failures(&self) -> u64 {
        self.counts.failures.get()
    }

    /// How many runs at a fixed rate were too late to be made up.
    pub fn skipped(&self) -> u64 {
        self.counts.skipped.get()
    }
}

impl fmt::Debug for Periodic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Periodic")
            .field("remaining", &self.remaining())
            .field("cancelled", &self.is_cancelled())
            .field("runs", &self.runs())
            .finish_non_exhaustive()
    }
}
