//! The parts that loom models drive directly, and the events that they stand in for.

pub use crate::queue::{CAPACITY, Global, Owner, Pushed, Ring};
pub use crate::task::Runnable;

use crate::processor::RESERVE;
use crate::{Job, Scheduler};

/// A task for a queue to hold.
pub fn into_runnable(job: Job) -> Runnable {
    job.0
}

/// Runs a task that came from [`into_runnable`].
pub fn run(task: Runnable) {
    Job(task).run();
}

/// Gives a turn to one task of a scheduler that has no Ms, and says whether there was one.
pub fn turn(scheduler: &Scheduler) -> bool {
    let shared = &scheduler.shared;
    let Some(task) = shared.wakes.pop().or_else(|| shared.spawns.pop()) else {
        return false;
    };
    if let Some((again, _)) = task.run(&shared.slot(RESERVE).live) {
        shared.spawns.push(again);
    }
    true
}

/// Does what sysmon does when a keep-alive runs out.
pub fn expire_machines(scheduler: &Scheduler) {
    scheduler.shared.expire_machines(std::time::Instant::now());
}

/// Does what sysmon does when every P is stuck.
pub fn open_reserve(scheduler: &Scheduler) {
    scheduler.shared.demand.set_reserve_open(true);
    scheduler.shared.staff_reserve();
}
