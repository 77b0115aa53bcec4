//! Sockets and signals, through the public API and on loopback only.

#[path = "../support/mod.rs"]
mod support;

#[cfg(unix)]
mod async_fd;
mod fixtures;
#[cfg(feature = "futures-io")]
mod futures_io;
mod lifetime;
mod lookup;
#[cfg(target_os = "linux")]
mod resources;
mod scheduling;
#[cfg(unix)]
mod signal;
mod tcp;
mod udp;
#[cfg(unix)]
mod unix;
