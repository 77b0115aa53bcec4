//! The G-M-P scheduler inside the gmp runtime.

pub mod budget;
mod driver;
pub mod primitives;

pub use driver::{Driver, Reach};

/// The most Ps that a scheduler can have.
pub const MAX_PROCS: usize = 1024;
