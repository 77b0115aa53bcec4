//! Systems that we ask nothing about their threads. Sysmon then takes its cautious course.

use core_affinity::CoreId;
use gmp_scheduler::Sample;

pub(super) struct ThreadId;

impl ThreadId {
    pub(super) fn current() -> Self {
        Self
    }

    pub(super) fn sample(&self) -> Sample {
        Sample::default()
    }

    /// Threads here do not inherit a pin, and one that has lost its P keeps its core until it is
    /// given another.
    pub(super) fn allow(&self, _cores: &[usize]) {}
}

pub(super) fn allowed_cores() -> Option<Vec<usize>> {
    let cores = core_affinity::get_core_ids()?;
    Some(cores.iter().map(|core| core.id).collect())
}

pub(super) fn pin_to(id: usize) {
    core_affinity::set_for_current(CoreId { id });
}

pub(crate) fn has_process_barrier() -> bool {
    false
}

pub(crate) fn process_barrier() {}

pub(crate) fn release_memory() {}

pub(crate) fn wake_on_time() {}

pub(crate) fn wake_first() {}
