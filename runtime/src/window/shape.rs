//! How a window is cut into buckets, and the settings that cannot be.

use std::time::Duration;

/// Enough for a week in seconds, and few enough that a mistyped count cannot exhaust memory.
const MAX_BUCKETS: usize = 1 << 20;

/// A longer window is cut to this, 146 years, so that sums of times stay within 64 bits.
pub(super) const FOR_EVER: u64 = u64::MAX / 4;

/// Why a window or a rate limiter cannot be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SettingsError {
    /// The window has no length.
    #[error("`window` must be longer than zero")]
    ZeroWindow,
    /// There are no buckets, or more than 1,048,576.
    #[error("`buckets` must be from 1 to {MAX_BUCKETS}, not {0}")]
    Buckets(usize),
    /// The buckets would not all be a whole number of nanoseconds wide.
    #[error("a `window` of {window:?} does not divide evenly into {buckets} `buckets`")]
    Uneven {
        /// The window asked for.
        window: Duration,
        /// The number of buckets asked for.
        buckets: usize,
    },
    /// The rate limiter could never admit anything.
    #[error("`limit` must be at least 1")]
    ZeroLimit,
}

/// A checked window. Here and in the sibling modules, times are nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    /// The width of one bucket.
    pub width: u64,
    pub buckets: u64,
}

impl Shape {
    pub fn new(window: Duration, buckets: usize) -> Result<Self, SettingsError> {
        if window.is_zero() {
            return Err(SettingsError::ZeroWindow);
        }
        if !(1..=MAX_BUCKETS).contains(&buckets) {
            return Err(SettingsError::Buckets(buckets));
        }
        let length = nanos(window);
        if length < FOR_EVER && !length.is_multiple_of(buckets as u64) {
            return Err(SettingsError::Uneven { window, buckets });
        }
        let buckets = buckets as u64;
        let width = length / buckets;
        Ok(Self { width, buckets })
    }

    pub fn window(self) -> u64 {
        self.width * self.buckets
    }

    /// The number of the oldest bucket in a window whose newest is `newest`.
    pub fn oldest(self, newest: u64) -> u64 {
        newest.saturating_sub(self.buckets - 1)
    }
}

/// `time` in nanoseconds, cut to [`FOR_EVER`].
#[inline]
pub(super) fn nanos(time: Duration) -> u64 {
    time.as_nanos().min(FOR_EVER.into()) as u64
}
