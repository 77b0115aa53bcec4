//! Where windows get the time.
//!
//! Reading the precise clock costs several times as much as counting an event. But a writer only
//! needs to know whether the newest bucket has ended. While the coarse clock puts that end well
//! ahead, it has not; only in a bucket's last few ticks is the precise clock read.
//!
//! A window keeps the clock of the runtime that it was made in, rather than asking for the current
//! one, so that tasks and plain threads agree on the time when a test has paused it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::host;
use super::shape::{FOR_EVER, nanos};
use crate::runtime::Handle;
use crate::time;

/// How far the coarse clock is taken to lag, at most. It lags by under two ticks while the
/// kernel's ticks arrive on time. In a busy virtual machine they can stall for longer, and events
/// then count as that much earlier, which a statistic can bear and a [limit](super::quota) cannot.
const LAG_IN_TICKS: u32 = 3;

/// A source of monotonic time for a window, in place of the usual one.
///
/// A reading that is earlier than the newest bucket counts as being in that bucket.
pub trait Clock: Send + Sync + 'static {
    /// The time since some fixed moment.
    fn now(&self) -> Duration;
}

impl<C: Clock + ?Sized> Clock for Arc<C> {
    fn now(&self) -> Duration {
        C::now(self)
    }
}

/// A clock for tests, which starts at zero and moves only when told to. Clones share their time.
#[derive(Clone, Debug, Default)]
pub struct ManualClock(Arc<AtomicU64>);

impl ManualClock {
    /// A clock that reads zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves the clock forward by `step`.
    pub fn advance(&self, step: Duration) {
        let later = |now: u64| Some(now.saturating_add(nanos(step)));
        _ = self.0.fetch_update(SeqCst, SeqCst, later);
    }

    /// Makes the clock read `now`, even if that is a step back.
    pub fn set(&self, now: Duration) {
        self.0.store(nanos(now), SeqCst);
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.load(SeqCst))
    }
}

/// The clock of one window, in nanoseconds.
pub(super) enum Source {
    Ambient(Ambient),
    Custom(Box<dyn Clock>),
}

/// The system's clock, until a test pauses the runtime's.
pub(super) struct Ambient {
    origin: u64,
    lag: u64,
    /// The runtime's clock, and what it read at `origin`.
    runtime: Option<(Arc<time::Clock>, u64)>,
}

impl Ambient {
    #[inline]
    fn altered(&self) -> Option<&(Arc<time::Clock>, u64)> {
        self.runtime
            .as_ref()
            .filter(|(clock, _)| clock.is_altered())
    }

    fn now(&self) -> u64 {
        let since_origin = match self.altered() {
            Some((clock, origin)) => clock.now().saturating_sub(*origin),
            None => host::precise_nanos().saturating_sub(self.origin),
        };
        since_origin.min(FOR_EVER)
    }
}

impl Source {
    /// The usual clock, which reads zero now. It starts no runtime.
    pub fn ambient() -> Self {
        let runtime = Handle::try_with_current(|runtime| {
            let clock = runtime.driver().timers().clock();
            (Arc::clone(clock), clock.now())
        });
        // The origin is read second, so that pausing cannot step the time back.
        Self::Ambient(Ambient {
            origin: host::precise_nanos(),
            lag: nanos(host::tick() * LAG_IN_TICKS),
            runtime,
        })
    }

    pub fn custom(clock: impl Clock) -> Self {
        Self::Custom(Box::new(clock))
    }

    pub fn now(&self) -> u64 {
        match self {
            Self::Ambient(clock) => clock.now(),
            Self::Custom(clock) => nanos(clock.now()),
        }
    }

    /// The time, which may be a few ticks old if that cannot change which side of `edge` it is on.
    #[inline]
    pub fn now_against(&self, edge: u64) -> u64 {
        self.well_before(edge, |clock| (host::coarse_nanos(), clock.lag))
    }

    /// The same, even if the kernel's ticks have stalled.
    #[inline]
    pub fn surely_against(&self, edge: u64) -> u64 {
        self.well_before(edge, |_| (host::recent_nanos(), host::RECENT))
    }

    /// `read` gives a cheap reading of the system's clock, and the most by which that lags.
    #[inline]
    fn well_before(&self, edge: u64, read: impl FnOnce(&Ambient) -> (u64, u64)) -> u64 {
        if let Self::Ambient(clock) = self
            && clock.altered().is_none()
        {
            let (nanos, lag) = read(clock);
            let recent = nanos.saturating_sub(clock.origin);
            if recent + lag < edge {
                return recent;
            }
        }
        self.now()
    }
}
