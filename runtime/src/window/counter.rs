//! [`RollingCounter`]: a [`Head`] that says which bucket is the newest, over [`Tally`]s.

use std::fmt;
use std::time::Duration;

use gmp_scheduler::primitives::atomic::AtomicU64;
use gmp_scheduler::primitives::atomic::Ordering::{Acquire, Release};

use super::clock::{Clock, Source};
use super::head::{Bucket, Head};
use super::shape::SettingsError;
use super::tally::Tally;

/// Counts events over a sliding window, and since it was made.
///
/// Any number of threads may add at once. They take no lock and do not slow each other, and no add
/// is lost when the window moves on. A sum too large for a `u64` reads as `u64::MAX`.
///
/// ```
/// use std::time::Duration;
/// use gmp::window::{ManualClock, RollingCounter};
///
/// let clock = ManualClock::new();
/// let hits = RollingCounter::with_clock(Duration::from_secs(10), 10, clock.clone())?;
/// hits.add(4);
/// clock.advance(Duration::from_secs(3));
/// hits.add(2);
/// assert_eq!(hits.buckets(), [4, 0, 0, 2]);
///
/// clock.advance(Duration::from_secs(7));
/// assert_eq!((hits.sum(), hits.total()), (2, 6));
/// # Ok::<(), gmp::window::SettingsError>(())
/// ```
pub struct RollingCounter {
    head: Head,
    /// The end of the newest bucket known to be open in both tallies.
    open_until: AtomicU64,
    /// The low and the high 32 bits of each amount are summed apart. That leaves room for the
    /// carries, so that huge amounts saturate the sums rather than wrap them.
    low: Tally,
    high: Tally,
}

impl RollingCounter {
    /// A counter over the last `window`, which slides in `buckets` steps. The first bucket starts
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
            open_until: AtomicU64::new(0),
            low: Tally::new(head.shape.buckets),
            high: Tally::new(head.shape.buckets),
            head,
        }
    }

    /// Counts `amount` events now.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.catch_up();
        self.low.add(amount & u64::from(u32::MAX));
        if amount >> 32 != 0 {
            self.high.add(amount >> 32);
        }
    }

    /// Counts one event now.
    #[inline]
    pub fn increment(&self) {
        self.add(1);
    }

    /// The count in the window, the unfinished newest bucket included.
    pub fn sum(&self) -> u64 {
        self.catch_up();
        let oldest = self.head.shape.oldest(self.head.newest().number);
        join(self.low.since(oldest), self.high.since(oldest))
    }

    /// The count since the counter was made. [`reset`](Self::reset) keeps it.
    pub fn total(&self) -> u64 {
        join(self.low.total(), self.high.total())
    }

    /// The count in each bucket, oldest first. There are fewer than the full number until a window
    /// has passed since the first use, a reset, or a gap longer than the window.
    pub fn buckets(&self) -> Vec<u64> {
        self.catch_up();
        let held = self.head.held(self.head.newest());
        let (low, high) = (self.low.counts(held.clone()), self.high.counts(held));
        let halves = low.into_iter().zip(high);
        halves.map(|(low, high)| join(low, high)).collect()
    }

    /// Empties the window and starts a new bucket now.
    pub fn reset(&self) {
        self.open(self.head.reset());
    }

    /// The length of the window.
    pub fn window(&self) -> Duration {
        self.head.window()
    }

    /// Makes sure that the bucket that covers the present is open.
    #[inline]
    fn catch_up(&self) {
        // ORDERING: Acquire reads the Release in `open`, so this thread adds after the marks.
        let open_until = self.open_until.load(Acquire);
        let now = self.head.clock.now_against(open_until);
        if now >= open_until {
            self.roll(now);
        }
    }

    #[cold]
    fn roll(&self, now: u64) {
        self.open(self.head.advance(now));
    }

    fn open(&self, bucket: Bucket) {
        self.low.open(bucket.number);
        self.high.open(bucket.number);
        // ORDERING: Release publishes the marks to the Acquire in `catch_up`.
        self.open_until.fetch_max(bucket.end, Release);
    }
}

fn join(low: u64, high: u64) -> u64 {
    high.saturating_mul(1 << 32).saturating_add(low)
}

impl fmt::Debug for RollingCounter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.head
            .debug("RollingCounter", ("total", &self.total()), f)
    }
}
