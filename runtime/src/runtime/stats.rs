//! A snapshot of a whole runtime.

use std::ops::Deref;

use super::{Handle, SchedulerStats};
use crate::diagnostics::{Histogram, Rates, StallSite};

/// What [`Handle::stats`] returns: the [scheduler's counts](SchedulerStats), which it dereferences
/// to, and what has been measured beside them.
///
/// ```
/// let rt = gmp::runtime::Builder::new().procs(2).build()?;
/// rt.block_on(rt.spawn(async {}))?;
///
/// let stats = rt.handle().stats();
/// assert_eq!((stats.procs.len(), stats.outside_spawns), (2, 1));
/// println!("{} polls, {:.0} a second", stats.total().polls, stats.recent.polls);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    scheduler: SchedulerStats,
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
            scheduler,
            #[cfg(feature = "tokio-compat")]
            tokio: runtime
                .compat()
                .get()
                .map(|compat| compat.stats())
                .unwrap_or_default(),
        }
    }
}

impl Deref for Stats {
    type Target = SchedulerStats;

    fn deref(&self) -> &SchedulerStats {
        &self.scheduler
    }
}
