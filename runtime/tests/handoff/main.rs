//! A blocked or computing task does not stall the others. These tests check progress and counts;
//! the benchmarks check the times.

#[path = "../support/mod.rs"]
mod support;

mod blocking;
mod computing;
mod reports;
mod resize;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gmp::runtime::{Builder, Runtime};
use gmp::task::JoinHandle;

use support::{Count, Gate};

fn runtime(procs: usize) -> Runtime {
    Builder::new().procs(procs).build().unwrap()
}

/// Spawns `count` tasks that block at `gate`.
fn blockers(rt: &Runtime, gate: &Gate, count: usize) -> Vec<JoinHandle<()>> {
    let gates = std::iter::repeat_n(gate.clone(), count);
    gates
        .map(|gate| rt.spawn(async move { gate.pass() }))
        .collect()
}

fn join_all(rt: &Runtime, tasks: Vec<JoinHandle<()>>) {
    tasks
        .into_iter()
        .for_each(|task| rt.block_on(task).unwrap());
}

/// Like a gate, but those who wait at it burn CPU. Dropping it lets them go.
#[derive(Default)]
struct Treadmill {
    stop: Arc<AtomicBool>,
    runners: Count,
}

impl Treadmill {
    fn run(&self) -> impl Future<Output = ()> + use<> {
        let (stop, runners) = (self.stop.clone(), self.runners.clone());
        async move {
            runners.bump();
            while !stop.load(Relaxed) {
                std::hint::spin_loop();
            }
        }
    }
}

impl Drop for Treadmill {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}
