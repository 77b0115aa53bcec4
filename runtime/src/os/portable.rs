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
    pub(super) fn allow(&self, _cores: &[CoreId]) {}
}

pub(crate) fn has_process_barrier() -> bool {
    false
}

pub(crate) fn process_barrier() {}

pub(crate) fn wake_on_time() {}

pub(crate) fn wake_first() {}
