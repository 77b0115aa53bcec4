//! Runtimes and tasks, through the public API.

#[path = "../support/mod.rs"]
mod support;

mod auto_traits;
mod entry;
mod hostile;
mod join_set;
mod lifecycle;
mod order;
mod panics;
mod settings;
mod tasks;
mod tokio_names;
mod wakeups;
