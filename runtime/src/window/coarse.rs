//! A cached clock, for code that reads the time very often and needs it only roughly.
//!
//! Elasticsearch keeps a thread that stores the time five times a second. Linux already stores it
//! at every timer tick, so reading that needs no thread, is fresher, and cannot freeze at shutdown.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use super::clock::Clock;
use super::host;

/// The time as of a few milliseconds ago, at a fraction of the price of [`Instant::now`].
///
/// It starts no thread and no timer, so it costs nothing while unused. It is real time, whatever a
/// runtime's clock does. On systems other than Linux it reads the precise clocks.
#[derive(Clone, Copy, Debug, Default)]
pub struct CoarseClock;

impl CoarseClock {
    /// A recent [`Instant`]. It never goes back, and is never ahead of [`Instant::now`].
    #[inline]
    pub fn instant() -> Instant {
        // The `Instant` is read first, so that any delay between the two errs towards the past.
        static ANCHOR: LazyLock<(Instant, u64)> =
            LazyLock::new(|| (Instant::now(), host::precise_nanos()));
        let (instant, nanos) = *ANCHOR;
        instant + Duration::from_nanos(host::coarse_nanos().saturating_sub(nanos))
    }

    /// A recent wall-clock time.
    #[inline]
    pub fn system_time() -> SystemTime {
        host::coarse_system_time()
    }

    /// The step by which the readings move: the kernel's tick, from 1 to 10 ms. It is zero where
    /// they are precise.
    pub fn resolution() -> Duration {
        host::tick()
    }
}

impl Clock for CoarseClock {
    #[inline]
    fn now(&self) -> Duration {
        Duration::from_nanos(host::coarse_nanos())
    }
}
