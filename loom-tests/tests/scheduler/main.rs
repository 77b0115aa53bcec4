//! Models of the scheduler. Sysmon never runs here, so no wake-up can lean on it: a task that is
//! left waiting shows as a deadlock. A task cell that is leaked or freed twice fails a model too.

extern crate gmp_loom as gmp_scheduler;

#[path = "../support/mod.rs"]
mod support;

mod cell;
mod handoff;
mod host;
mod queues;
mod shutdown;
mod wakeups;
