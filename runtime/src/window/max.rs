//! [`RollingMax`]: a [`Head`] that says which bucket is the newest, over a [`Ring`] of maxima.

use std::fmt;
use std::time::Duration;

use super::clock::{Clock, Source};
use super::head::{Bucket, Head};
use super::ring::{Pair, Ring};
use super::shape::SettingsError;

/// The largest value recorded in a sliding window, and since it was made.
///
/// Any number of threads may record at once. They take no lock, and a value that is no new maximum
/// writes nothing. Where nothing was recorded the answer is `None`, so negative values work.
///
/// ```
/// use std::time::Duration;
///
/// let slowest = gmp::window::RollingMax::new(Duration::from_secs(600), 10)?;
/// assert_eq!(slowest.max(), None);
/// slowest.record(40);
/// slowest.record(7);
/// assert_eq!(slowest.max(), Some(40));
/// # Ok::<(), gmp::window::SettingsError>(())
/// ```
pub struct RollingMax {
    head: Head,
    maxima: Ring,
    /// 1 and the largest value ever, or zeros if there has been none.
    lifetime: Pair,
}

impl RollingMax {
    /// A maximum over the last `window`, which slides in `buckets` steps. The first bucket starts
    /// at the first use.
    ///
    /// # Errors
    /// If either is zero, or `window` does not divide evenly into `buckets`.
    pub fn new(window: Duration, buckets: usize) -> Result<Self, SettingsError> {
        Head::new(window, buckets, Source::ambient()).map(Self::under)
    }

    /// Like [`new`](Self::new), on a clock of your own.
    pub fn with_clock(
        window: Duration,
        buckets: usize,
        clock: impl Clock,
    ) -> Result<Self, SettingsError> {
        Head::new(window, buckets, Source::custom(clock)).map(Self::under)
    }

    fn under(head: Head) -> Self {
        Self {
            maxima: Ring::new(head.shape.buckets),
            lifetime: Pair::default(),
            head,
        }
    }

    /// Records `value` now.
    #[inline]
    pub fn record(&self, value: i64) {
        let rank = rank_of(value);
        self.lifetime.raise((1, rank));
        self.maxima.raise(self.present().number, rank);
    }

    /// The largest value in the window, the unfinished newest bucket included.
    pub fn max(&self) -> Option<i64> {
        let oldest = self.head.shape.oldest(self.present().number);
        let maxima = self.maxima.since(oldest);
        maxima.map(|(_, rank)| value_of(rank)).max()
    }

    /// The largest value ever recorded. [`reset`](Self::reset) keeps it.
    pub fn lifetime_max(&self) -> Option<i64> {
        let (recorded, rank) = self.lifetime.get();
        (recorded == 1).then(|| value_of(rank))
    }

    /// The largest value in each bucket, oldest first. There are fewer than the full number until
    /// a window has passed since the first use, a reset, or a gap longer than the window.
    pub fn buckets(&self) -> Vec<Option<i64>> {
        let maxima = self.maxima.values(self.head.held(self.present()));
        maxima.map(|rank| rank.map(value_of)).collect()
    }

    /// Empties the window and starts a new bucket now.
    pub fn reset(&self) {
        self.head.reset();
    }

    /// The length of the window.
    pub fn window(&self) -> Duration {
        self.head.window()
    }

    #[inline]
    fn present(&self) -> Bucket {
        let newest = self.head.newest();
        let now = self.head.clock.now_against(newest.end);
        if now < newest.end {
            return newest;
        }
        self.head.advance(now)
    }
}

/// An unsigned number that sorts as `value` does.
#[inline]
fn rank_of(value: i64) -> u64 {
    value.abs_diff(i64::MIN)
}

fn value_of(rank: u64) -> i64 {
    i64::MIN.wrapping_add_unsigned(rank)
}

impl fmt::Debug for RollingMax {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figure = self.lifetime_max();
        self.head.debug("RollingMax", ("lifetime_max", &figure), f)
    }
}
