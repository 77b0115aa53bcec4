//! A point in time on the runtime's clock.

use std::fmt;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::sync::LazyLock;
use std::time::Duration;

use super::wheel::{NEVER, Tick};
use crate::runtime::Handle;

/// Tick zero. It is read before any runtime has a timer, so an earlier instant is simply due.
static ORIGIN: LazyLock<std::time::Instant> = LazyLock::new(std::time::Instant::now);

/// What a wait too long to represent is cut to: a thousand years, which is past the last tick.
const FOREVER: Duration = Duration::from_secs(1000 * 365 * 24 * 60 * 60);

/// A point in time, like [`std::time::Instant`], that follows the current runtime's clock when a
/// test [pauses](super::pause()) it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(std::time::Instant);

impl Instant {
    /// The time on the current runtime's clock, or outside any runtime on the system's.
    #[inline]
    pub fn now() -> Self {
        Self::runtime_now().unwrap_or_else(Self::system_now)
    }

    /// Wraps an instant of the standard library.
    pub fn from_std(std: std::time::Instant) -> Self {
        Self(std)
    }

    /// The same instant as the standard library's type.
    pub fn into_std(self) -> std::time::Instant {
        self.0
    }

    /// The time from `earlier` to this instant, or zero if `earlier` is later.
    pub fn duration_since(&self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }

    /// The time from `earlier` to this instant, or `None` if `earlier` is later.
    pub fn checked_duration_since(&self, earlier: Self) -> Option<Duration> {
        self.0.checked_duration_since(earlier.0)
    }

    /// The time from `earlier` to this instant, or zero if `earlier` is later.
    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_duration_since(earlier.0)
    }

    /// The time since this instant, or zero if it is still to come.
    pub fn elapsed(&self) -> Duration {
        Self::now().saturating_duration_since(*self)
    }

    /// The instant `duration` later, or `None` if that cannot be represented.
    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).map(Self)
    }

    /// The instant `duration` earlier, or `None` if that cannot be represented.
    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).map(Self)
    }

    /// The deadline of a wait of any length that starts at this instant.
    #[inline]
    pub(crate) fn saturating_add(self, duration: Duration) -> Self {
        self.checked_add(duration.min(FOREVER)).unwrap_or(self)
    }

    /// The time on the current runtime's clock. Unlike a timer, it starts no default runtime.
    #[inline]
    pub(super) fn runtime_now() -> Option<Self> {
        Handle::try_with_current(|handle| {
            let system = Self::system_now();
            let clock = handle.driver().timers().clock();
            match clock.is_altered() {
                true => Self::from_tick(clock.now()),
                false => system,
            }
        })
    }

    #[inline]
    pub(crate) fn system_now() -> Self {
        Self(std::time::Instant::now())
    }

    pub(super) fn from_tick(tick: Tick) -> Self {
        Self(*ORIGIN + Duration::from_nanos(tick))
    }

    #[inline]
    pub(crate) fn tick(self) -> Tick {
        ticks(self.0.saturating_duration_since(*ORIGIN))
    }
}

/// The length of `duration` in ticks, saturating.
#[inline]
pub(super) fn ticks(duration: Duration) -> Tick {
    duration.as_nanos().try_into().unwrap_or(NEVER)
}

impl From<std::time::Instant> for Instant {
    fn from(std: std::time::Instant) -> Self {
        Self(std)
    }
}

impl From<Instant> for std::time::Instant {
    fn from(instant: Instant) -> Self {
        instant.0
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        self.0 += duration;
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl SubAssign<Duration> for Instant {
    fn sub_assign(&mut self, duration: Duration) {
        self.0 -= duration;
    }
}

impl fmt::Debug for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
