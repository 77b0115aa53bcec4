//! A snapshot of a whole runtime.

use super::{Handle, ProcStats, ThreadStats};
use crate::diagnostics::{Histogram, Rates, StallSite};

/// What [`Handle::stats`] returns. The figures are read one after another while the runtime runs,
/// so they add up exactly only when it is idle.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// One entry per P.
    pub procs: Vec<ProcStats>,
    /// Work done on no current P: by the reserve P, and by Ps that `set_procs` has removed.
    pub other_procs: ProcStats,
    /// Tasks spawned by threads that hold no P of this runtime.
    pub outside_spawns: u64,
    /// Tasks waiting in the global queues.
    pub global_queued: usize,
    /// Ps that no thread holds.
    pub idle_procs: usize,
    /// The threads that run tasks.
    pub threads: ThreadStats,
    /// Spawns, polls and the like per second, of late.
    pub recent: Rates,
    /// How long polls have taken.
    pub poll_time: Histogram,
    /// How long tasks have waited between a wake, or a yield, and their next poll, in whole
    /// microseconds from 1 up.
    pub wake_delay: Histogram,
    /// Polls that have been reported as [stalls](super::Stall).
    pub stalls: u64,
    /// The ten spawn sites whose tasks have spent the most time in stalls, worst first.
    pub worst_sites: Vec<StallSite>,
    /// What libraries run on tokio's threads. Only with the feature `tokio-compat`.
    #[cfg(feature = "tokio-compat")]
    pub tokio: super::TokioStats,
    total: ProcStats,
}

impl Stats {
    pub(super) fn of(runtime: &Handle) -> Self {
        let scheduler = runtime.scheduler().stats();
        let diagnostics = runtime.diagnostics();
        let (stalls, worst_sites) = diagnostics.sites.read();
        Self {
            recent: diagnostics.rates.read(&scheduler),
            poll_time: diagnostics.poll_time.read(),
            wake_delay: diagnostics.wake_delay.read(),
            stalls,
            worst_sites,
            total: scheduler.total(),
            procs: scheduler.procs,
            other_procs: scheduler.other_procs,
            outside_spawns: scheduler.outside_spawns,
            global_queued: scheduler.global_queued,
            idle_procs: scheduler.idle_procs,
            threads: scheduler.threads,
            #[cfg(feature = "tokio-compat")]
            tokio: runtime
                .compat()
                .get()
                .map(|compat| compat.stats())
                .unwrap_or_default(),
        }
    }

    /// The sum over all Ps, past and present.
    pub fn total(&self) -> ProcStats {
        self.total
    }
}
