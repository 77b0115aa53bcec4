//! Channels, wait groups, task groups and the re-exported macros.

#[path = "../support/mod.rs"]
mod support;

mod by_hand;
mod cancellation;
mod channel;
mod hostile;
mod memory;
mod mpsc;
mod property;
mod rendezvous;
mod task_group;
mod tasks;
mod threads;
mod wait_group;

use gmp::runtime::{Builder, Runtime};

/// Hand-off is off, so that sysmon cannot make up for a lost wake-up or a P that was kept.
fn runtime(procs: usize) -> Runtime {
    Builder::new().procs(procs).handoff(false).build().unwrap()
}

/// Runs `test` as a task, at 1 P and at several.
fn on_one_and_many<F: Future<Output = ()> + Send + 'static>(test: fn() -> F) {
    for procs in [1, 3] {
        on_procs(procs, test());
    }
}

fn on_procs(procs: usize, test: impl Future<Output = ()> + Send + 'static) {
    support::watchdog(move || {
        let runtime = runtime(procs);
        runtime.block_on(runtime.spawn(test)).unwrap();
    });
}
