//! Stall warnings, dumps, figures and traces.

#[path = "../support/mod.rs"]
mod support;

mod dump;
mod environment;
mod figures;
#[cfg(feature = "metrics")]
mod metrics;
mod stalls;
mod trace;

use gmp::runtime::{Builder, Runtime};
use gmp::task::{self, JoinHandle};

use support::Gate;

/// A name that no output may be confused by.
const AWKWARD: &str = "say \"hi\"\\\n\0 /数据库";

fn runtime(procs: usize) -> Runtime {
    Builder::new().procs(procs).build().unwrap()
}

#[track_caller]
fn spawn_named<F>(rt: &Runtime, name: &str, future: F) -> JoinHandle<()>
where
    F: Future<Output = ()> + Send + 'static,
{
    let spawned = task::Builder::new()
        .name(name)
        .spawn_on(future, rt.handle());
    spawned.unwrap()
}

/// Starts a task that blocks its thread until the returned gate opens, and waits until it does.
#[track_caller]
fn block(rt: &Runtime, name: &str) -> (Gate, JoinHandle<()>) {
    let gate = Gate::default();
    let inside = gate.clone();
    let task = spawn_named(rt, name, async move { inside.pass() });
    gate.await_arrivals(1);
    (gate, task)
}
