//! [`RateLimiter`]: a [`Quota`], and a line for those who wait.
//!
//! Only the first in line sleeps on a timer. When it has its permits, or gives up, it wakes the
//! next, so a new bucket wakes as many waiters as it can serve and one more. The permits that the
//! line is waiting for are *claimed*, and a newcomer may take only what is free beyond them, so
//! small requests cannot starve a large one. Nothing is taken before the poll that returns it, so
//! there is nothing to give back when a waiter is dropped.

use std::fmt;
use std::future::poll_fn;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use gmp_scheduler::budget;

use super::clock::{Clock, Source};
use super::quota::{Quota, Reading};
use super::shape::{SettingsError, Shape};
use crate::sync::Turnstile;

/// Admits at most `limit` permits in a sliding window.
///
/// The buckets that the window holds never contain more than the limit, however many threads ask.
/// So no span of the window less one bucket sees more. A span of the whole window can see twice as
/// many, if one burst ends a bucket and another comes as that bucket expires.
///
/// ```
/// use std::time::Duration;
/// use gmp::window::RateLimiter;
///
/// let limiter = RateLimiter::new(500, Duration::from_secs(60), 10)?;
/// limiter.try_acquire(499)?;
///
/// let refused = limiter.try_acquire(2).unwrap_err();
/// assert!(refused.retry_after().is_some());
///
/// gmp::block_on(limiter.acquire(1))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RateLimiter {
    clock: Source,
    quota: Quota,
    /// The permits that the line is waiting for. It bears on fairness alone, never on the limit.
    claimed: AtomicU64,
    /// A fair lock, held by the first in line.
    line: Turnstile,
}

/// A request for more permits than the limit, which no wait could satisfy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a request for {permits} permits can never fit in a rate limit of {limit}")]
#[non_exhaustive]
pub struct TooLarge {
    /// The permits asked for.
    pub permits: u64,
    /// The limiter's limit.
    pub limit: u64,
}

/// Why [`RateLimiter::try_acquire`] refused. A refusal uses no permits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TryAcquireError {
    /// Too few permits are free now.
    #[error("the rate limit is reached; retry in {retry_after:?}")]
    Limited {
        /// How long until enough are free, unless others take them. It is never zero, and may be a
        /// few milliseconds more than is needed.
        retry_after: Duration,
    },
    /// Too few permits will ever be free.
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
}

impl TryAcquireError {
    /// How long to wait before trying again, or `None` if waiting cannot help.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Limited { retry_after } => Some(*retry_after),
            Self::TooLarge(_) => None,
        }
    }
}

impl RateLimiter {
    /// A limiter of `limit` permits in each `window`, which slides in `buckets` steps. The first
    /// bucket starts now.
    ///
    /// # Errors
    /// If any of them is zero, or `window` does not divide evenly into `buckets`.
    pub fn new(limit: u64, window: Duration, buckets: usize) -> Result<Self, SettingsError> {
        Self::build(limit, Shape::new(window, buckets)?, Source::ambient())
    }

    /// Like [`new`](Self::new), on a clock of your own. Buckets start at multiples of their width.
    ///
    /// [`acquire`](Self::acquire) still sleeps on the runtime's timers, for as long as `clock` says
    /// is left. To test waiting, use `new` and [pause](crate::time::pause()) the runtime's clock.
    pub fn with_clock(
        limit: u64,
        window: Duration,
        buckets: usize,
        clock: impl Clock,
    ) -> Result<Self, SettingsError> {
        Self::build(limit, Shape::new(window, buckets)?, Source::custom(clock))
    }

    fn build(limit: u64, shape: Shape, clock: Source) -> Result<Self, SettingsError> {
        if limit == 0 {
            return Err(SettingsError::ZeroLimit);
        }
        Ok(Self {
            clock,
            quota: Quota::new(limit, shape),
            claimed: AtomicU64::new(0),
            line: Turnstile::default(),
        })
    }

    /// Takes `permits` if they are free now, and no caller of [`acquire`](Self::acquire) is waiting
    /// for them. It takes no lock.
    ///
    /// # Errors
    /// If it takes none. The error says when to retry.
    #[inline]
    pub fn try_acquire(&self, permits: u64) -> Result<(), TryAcquireError> {
        let limit = self.limit();
        if permits > limit {
            return Err(TooLarge { permits, limit }.into());
        }
        if permits == 0 {
            return Ok(());
        }
        let clock = |edge, reading| match reading {
            Reading::Rough => self.clock.now_against(edge),
            Reading::Sure => self.clock.surely_against(edge),
        };
        let taken = self.quota.take(permits, self.claimed.load(Relaxed), clock);
        taken.map_err(|wait| TryAcquireError::Limited {
            retry_after: Duration::from_nanos(wait),
        })
    }

    /// Waits until `permits` are free, and takes them. Waiters are served in order of arrival.
    ///
    /// # Errors
    /// At once, if `permits` is more than the limit.
    ///
    /// # Cancel safety
    /// Dropping the future takes no permits, and gives up its place in the line.
    pub async fn acquire(&self, permits: u64) -> Result<(), TooLarge> {
        poll_fn(budget::spend).await;
        match self.try_acquire(permits) {
            Ok(()) => return Ok(()),
            Err(TryAcquireError::TooLarge(error)) => return Err(error),
            Err(TryAcquireError::Limited { .. }) => {}
        }
        let _claim = Claim::new(&self.claimed, permits);
        let _first_in_line = self.line.enter().await;
        while let Err(wait) = self.quota.take(permits, 0, |_, _| self.clock.now()) {
            crate::time::sleep(Duration::from_nanos(wait)).await;
        }
        Ok(())
    }

    /// The most permits that [`try_acquire`](Self::try_acquire) would give now.
    pub fn available(&self) -> u64 {
        let free = self.quota.free(|edge| self.clock.now_against(edge));
        free.saturating_sub(self.claimed.load(Relaxed))
    }

    /// The most permits that the window can hold.
    #[inline]
    pub fn limit(&self) -> u64 {
        self.quota.limit
    }

    /// The length of the window.
    pub fn window(&self) -> Duration {
        Duration::from_nanos(self.quota.shape.window())
    }
}

/// One waiter's part of [`RateLimiter::claimed`].
struct Claim<'a> {
    claimed: &'a AtomicU64,
    permits: u64,
}

impl<'a> Claim<'a> {
    /// Claims `permits`, or as many as the count has room for.
    fn new(claimed: &'a AtomicU64, permits: u64) -> Self {
        let add = |claimed: u64| Some(claimed.saturating_add(permits));
        let (Ok(before) | Err(before)) = claimed.fetch_update(Relaxed, Relaxed, add);
        let permits = permits.min(u64::MAX - before);
        Self { claimed, permits }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.claimed.fetch_sub(self.permits, Relaxed);
    }
}

impl fmt::Debug for RateLimiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimiter")
            .field("limit", &self.limit())
            .field("window", &self.window())
            .field("buckets", &self.quota.shape.buckets)
            .finish_non_exhaustive()
    }
}
