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
mod timeouts;
mod wait_group;

use gmp::runtime::{Builder, Runtime};
use gmp::task::JoinHandle;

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

/// Checks what `consumers` got from `senders` tasks that each sent their index with `0..count`.
async fn assert_each_once_and_in_order(
    consumers: impl IntoIterator<Item = JoinHandle<Vec<(usize, u32)>>>,
    senders: usize,
    count: u32,
) {
    let mut all = Vec::new();
    for consumer in consumers {
        let mut got = consumer.await.unwrap();
        got.sort_by_key(|&(sender, _)| sender);
        assert!(got.is_sorted(), "a sender's values came out of order");
        all.append(&mut got);
    }
    all.sort_unstable();
    let sent = (0..senders).flat_map(|sender| (0..count).map(move |n| (sender, n)));
    assert!(all.into_iter().eq(sent), "a value was lost or repeated");
}
