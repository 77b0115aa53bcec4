//! Counters, maxima and rate limits over the recent past.
//!
//! | Type | Answers |
//! |---|---|
//! | [`Adder`] | How many in all, when many threads count at once |
//! | [`RollingCounter`] | How many in the last window |
//! | [`RollingMax`] | The largest value in the last window |
//! | [`CoarseClock`] | Roughly what time it is, cheaply |
//!
//! A *window* is cut into equal *buckets*. It holds the bucket that covers the present and those
//! just before it, so it spans between the window less one bucket and the whole window. More
//! buckets make it slide more smoothly.
//!
//! Nothing here needs a runtime or starts a thread, and no writer takes a lock. Whoever first
//! reads or writes in a new bucket moves the window on.

mod adder;
mod clock;
mod coarse;
mod counter;
mod head;
mod host;
mod max;
mod ring;
mod shape;
mod tally;

pub use adder::Adder;
pub use clock::{Clock, ManualClock};
pub use coarse::CoarseClock;
pub use counter::RollingCounter;
pub use max::RollingMax;
pub use shape::SettingsError;
