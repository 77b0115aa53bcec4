//! What the channel and the wait group are built from: state behind a short lock, and lines of
//! futures that wait for it to change.

mod monitor;
mod tally;
mod waiters;

pub(super) use monitor::{Caller, Monitor, Wakes};
pub(super) use tally::Tally;
pub(super) use waiters::{Place, Waiters};
