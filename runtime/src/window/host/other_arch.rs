//! Without a cycle counter, a recent time is the precise one.

pub use super::system::precise_nanos as recent_nanos;

/// The most by which [`recent_nanos`] lags.
pub const RECENT: u64 = 0;
