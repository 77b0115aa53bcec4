//! Sleeps, timeouts and intervals, and a clock that tests can pause.
//!
//! | To | Use |
//! |---|---|
//! | Wait | [`sleep()`], [`sleep_until`] |
//! | Bound a wait | [`timeout()`], [`timeout_at`] |
//! | Repeat at a steady rate | [`interval()`], [`interval_at`] |
//! | Test any of these without waiting | [`pause()`], [`advance`], [`resume`] |
//!
//! A timer never fires early, and its deadline is not rounded. To save wake-ups, one of 10 ms or more
//! may be half a millisecond late if it falls due that soon after the runtime has gone idle.
//! Arming and cancelling take constant time and, as a rule, touch nothing that another P uses.
//! A timer does not wait for a task that blocks the thread on which it was armed.

mod alarm;
mod attendance;
mod clock;
pub mod error;
mod instant;
mod interval;
mod pause;
mod shard;
mod sleep;
mod timeout;
mod timers;
mod wheel;

#[doc(no_inline)]
pub use std::time::Duration;

pub(crate) use attendance::attend;
pub(crate) use clock::{Clock, ClockHold};
pub use instant::Instant;
pub use interval::{Interval, MissedTickBehavior, interval, interval_at};
pub use pause::{advance, pause, resume};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Timeout, timeout, timeout_at};
pub(crate) use timers::Timers;
