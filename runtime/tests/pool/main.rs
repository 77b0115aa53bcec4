//! Pools, scheduled jobs and `spawn_blocking`.

#[path = "../support/mod.rs"]
mod support;

mod admission;
mod blocking;
mod context;
mod jobs;
mod leftovers;
mod lifecycle;
mod registry;
mod schedule;
#[cfg(feature = "serde")]
mod settings;
mod threads;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gmp::pool::{JobHandle, Pool};
use gmp::runtime::{Builder, Runtime};
use support::{Gate, HANG};

fn runtime(procs: usize) -> Runtime {
    Builder::new().procs(procs).build().unwrap()
}

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Submits a job that waits at `gate`.
fn gated(pool: &Pool, gate: &Gate) -> JobHandle<()> {
    let gate = gate.clone();
    pool.submit(move || gate.pass()).unwrap()
}

/// Gives `pool` `count` jobs that last until the gate that is returned opens.
fn occupy(pool: &Pool, count: usize) -> Gate {
    let gate = Gate::default();
    (0..count).for_each(|_| drop(gated(pool, &gate)));
    gate
}

/// Lets every accepted job finish.
fn close(pool: &Pool) {
    pool.shutdown();
    assert!(pool.await_termination(HANG));
}

/// The pool's threads, active jobs and queued jobs.
fn load(pool: &Pool) -> (usize, usize, usize) {
    let stats = pool.stats();
    (stats.threads, stats.active, stats.queued)
}

/// What jobs and hooks have done, in order.
struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone + Ord + Send + 'static> Log<T> {
    fn new() -> Self {
        Self(Arc::default())
    }

    fn push(&self, event: T) {
        self.0.lock().unwrap().push(event);
    }

    /// A job or a hook that adds `event`.
    fn writer(&self, event: T) -> impl Fn() + Send + use<T> {
        let log = self.clone();
        move || log.push(event.clone())
    }

    fn get(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }

    fn sorted(&self) -> Vec<T> {
        let mut events = self.get();
        events.sort();
        events
    }
}
