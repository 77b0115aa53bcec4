//! Counters, maxima and rate limits over the recent past.
//!
//! | Type | Answers |
//! |---|---|
//! | [`Adder`] | How many in all, when many threads count at once |
//! | [`RollingCounter`] | How many in the last window |
//! | [`RollingMax`] | The largest value in the last window |
//! | [`RateLimiter`] | Whether one more fits in the last window |
//! | [`CoarseClock`] | Roughly what time it is, cheaply |
//!
//! A *window* is cut into equal *buckets*. It holds the bucket that covers the present and those
//! just before it, so it spans between the window less one bucket and the whole window. More
//! buckets make it slide more smoothly.
//!
//! Nothing here needs a runtime or starts a thread, and no writer takes a lock. Whoever first
//! reads or writes in a new bucket moves the window on.
//!
//! Time is monotonic. A window made inside a runtime follows that runtime's clock, so a test can
//! [pause](crate::time::pause()) it; `with_clock` takes any other [`Clock`], such as a
//! [`ManualClock`].

mod adder;
mod clock;
mod coarse;
mod counter;
mod head;
mod host;
mod limiter;
mod max;
mod quota;
mod ring;
mod shape;
mod tally;

pub use adder::Adder;
pub use clock::{Clock, ManualClock};
pub use coarse::CoarseClock;
pub use counter::RollingCounter;
pub use limiter::{RateLimiter, TooLarge, TryAcquireError};
pub use max::RollingMax;
pub use shape::SettingsError;
