//! TCP, UDP and Unix sockets.

#[allow(dead_code, unused_imports)]
mod reactor;
#[allow(dead_code)]
mod ready;

#[allow(unused_imports)]
pub(crate) use reactor::Reactor;
pub use ready::{Interest, Ready};
