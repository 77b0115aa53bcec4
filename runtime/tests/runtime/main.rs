//! Runtimes and tasks, through the public API.

#[path = "../support/mod.rs"]
mod support;

mod entry;
mod join_set;
mod lifecycle;
mod order;
mod panics;
mod settings;
mod tasks;
mod tokio_names;
mod wakeups;
