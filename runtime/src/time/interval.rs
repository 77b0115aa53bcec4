//! A timer that ticks at a steady rate.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::{Instant, Sleep, sleep, sleep_until};

/// A tick taken later than this counts as missed, whatever the period. The value is tokio's.
const TOLERANCE: Duration = Duration::from_millis(5);

/// Ticks at once, and then every `period`.
///
/// Unlike a loop around [`sleep()`], it does not drift by the time spent between ticks.
///
/// ```
/// use gmp::time::{Duration, interval};
///
/// gmp::block_on(async {
///     let mut ticks = interval(Duration::from_millis(2));
///     let first = ticks.tick().await;
///     assert_eq!(ticks.tick().await - first, Duration::from_millis(2));
/// });
/// ```
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    Interval::new(sleep(Duration::ZERO), period)
}

/// Ticks at `start`, and then every `period`.
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    Interval::new(sleep_until(start), period)
}

/// What an [`Interval`] does after a tick that was taken a whole period late, or over 5 ms late.
///
/// With a period of 100 ms, and the tick due at 100 taken at 350, the next ticks come at:
///
/// | `Burst` | `Delay` | `Skip` |
/// |---|---|---|
/// | 350, 350, 400, 500 | 450, 550 | 400, 500 |
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissedTickBehavior {
    /// Ticks without waiting until it has caught up.
    #[default]
    Burst,
    /// Counts the next period from when the late tick was taken.
    Delay,
    /// Leaves out the missed ticks and keeps to the original schedule, like Go's `Ticker`.
    Skip,
}

impl MissedTickBehavior {
    /// The deadline of the tick after the one that was `due`.
    fn next(self, due: Instant, period: Duration) -> Instant {
        if self == Self::Burst {
            return due.saturating_add(period);
        }
        let late = due.elapsed();
        let from = if late <= TOLERANCE && late < period {
            due
        } else if self == Self::Delay {
            due + late
        } else {
            let into_period = late.as_nanos() % period.as_nanos();
            due + late - Duration::from_nanos(into_period.try_into().unwrap_or(u64::MAX))
        };
        from.saturating_add(period)
    }
}

/// The ticker made by [`interval`] and [`interval_at`].
#[derive(Debug)]
pub struct Interval {
    next: Pin<Box<Sleep>>,
    period: Duration,
    missed: MissedTickBehavior,
}

impl Interval {
    #[track_caller]
    fn new(first: Sleep, period: Duration) -> Self {
        assert!(!period.is_zero(), "an interval's `period` must be non-zero");
        Self {
            next: Box::pin(first),
            period,
            missed: MissedTickBehavior::default(),
        }
    }

    /// Waits for the next tick, and returns the instant at which it was due.
    ///
    /// Dropping the future before it ends loses no tick.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|cx| self.poll_tick(cx)).await
    }

    /// Polls for the next tick. Only the waker of the latest call is woken.
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(self.next.as_mut().poll(cx));
        let due = self.next.deadline();
        self.reset_at(self.missed.next(due, self.period));
        Poll::Ready(due)
    }

    /// Puts the next tick one period from now.
    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    /// Makes the next tick due now.
    pub fn reset_immediately(&mut self) {
        self.reset_after(Duration::ZERO);
    }

    /// Puts the next tick `after` from now.
    pub fn reset_after(&mut self, after: Duration) {
        self.reset_at(Instant::now().saturating_add(after));
    }

    /// Puts the next tick at `deadline`.
    pub fn reset_at(&mut self, deadline: Instant) {
        self.next.as_mut().reset(deadline);
    }

    /// What it does after a missed tick.
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.missed
    }

    /// Sets what it does after a missed tick.
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.missed = behavior;
    }

    /// When the next tick is due.
    pub fn deadline(&self) -> Instant {
        self.next.deadline()
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }
}
