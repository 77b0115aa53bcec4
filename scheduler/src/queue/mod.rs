//! Where runnable tasks wait: each P's ring, and the global queues.

mod global;
mod ring;
mod victims;

pub use global::Global;
pub use ring::{CAPACITY, Glance, Owner, Pushed, Ring};
pub use victims::Victims;

#[cfg(all(test, not(loom)))]
mod tests;
