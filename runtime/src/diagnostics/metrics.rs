//! Publishing a runtime's and its pools' figures through the `metrics` facade.

use gmp_scheduler::primitives::Mutex;
use metrics::{Label, Unit};

use super::Histogram;
use crate::pool::{self, Pool};
use crate::runtime::{Handle, Stats};

/// The most values that one call gives a histogram. The facade has no cheap way to weight one.
const MAX_VALUES: u64 = 4096;

/// Publishes a runtime's figures, and those of any pools, to the installed [`metrics`] recorder.
/// Only with the feature `metrics`.
///
/// Call [`publish`](Self::publish) just before each scrape, or on a timer for an exporter that
/// pushes. Nothing happens in between. The names follow Prometheus's conventions and begin `gmp_`.
///
/// ```
/// use gmp::diagnostics::Metrics;
///
/// let rt = gmp::runtime::Runtime::new()?;
/// let search = gmp::pool::Pool::fixed("search", 4, 100)?;
/// let metrics = Metrics::new(rt.handle()).pools([&search]);
/// metrics.publish();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Metrics {
    runtime: Handle,
    pools: Vec<Pool>,
    labels: Vec<Label>,
    /// The poll times and wake delays that have been published.
    published: Mutex<[Histogram; 2]>,
}

impl Metrics {
    /// For `runtime` and the pool behind its `spawn_blocking`, which has the label
    /// `pool="spawn_blocking"`.
    pub fn new(runtime: &Handle) -> Self {
        Self {
            runtime: runtime.clone(),
            pools: Vec::new(),
            labels: Vec::new(),
            published: Mutex::default(),
        }
    }

    /// Adds pools, each under its name in the label `pool`. This keeps a handle to each.
    #[must_use]
    pub fn pools<'a>(mut self, pools: impl IntoIterator<Item = &'a Pool>) -> Self {
        self.pools.extend(pools.into_iter().cloned());
        self
    }

    /// Adds a label to every figure, as to tell one runtime from another.
    #[must_use]
    pub fn label(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.push(Label::new(name.into(), value.into()));
        self
    }

    /// Gives the recorder the present figures.
    pub fn publish(&self) {
        let page = Page(self.labels.clone());
        let mut published = self.published.lock();
        let stats = self.runtime.stats();
        let now = [stats.poll_time.clone(), stats.wake_delay.clone()];
        let [poll_time, wake_delay] = std::mem::replace(&mut *published, now);
        drop(published);

        page.runtime(&stats);
        let polls = stats.poll_time.since(&poll_time);
        page.histogram(
            "gmp_poll_duration_seconds",
            "How long polls take, sampled.",
            &polls,
        );
        let wakes = stats.wake_delay.since(&wake_delay);
        page.histogram(
            "gmp_wake_delay_seconds",
            "From a wake to the poll, sampled.",
            &wakes,
        );
        (page.with("pool", "spawn_blocking")).pool(&self.runtime.blocking_stats());
        for pool in &self.pools {
            page.with("pool", pool.name()).pool(&pool.stats());
        }
    }
}

/// The recorder, and the labels for what is written to it.
struct Page(Vec<Label>);

impl Page {
    #[rustfmt::skip]
    fn runtime(&self, stats: &Stats) {
        let (all, threads, recent) = (stats.total(), stats.threads, stats.recent);
        for (name, help, value) in [
            ("gmp_tasks_spawned_total", "Tasks spawned.", all.spawns + stats.outside_spawns),
            ("gmp_polls_total", "Turns given to tasks.", all.polls),
            ("gmp_steals_total", "Successful steals from other Ps.", all.steals),
            ("gmp_stolen_tasks_total", "Tasks gained by steals.", all.stolen_tasks),
            ("gmp_overflows_total", "Times that a P's queue was full.", all.overflows),
            ("gmp_parks_total", "Times that a P ran out of work.", all.parks),
            ("gmp_handoffs_total", "Ps taken from stuck or blocking threads.", all.handoffs),
            ("gmp_stalls_total", "Polls reported as stalls.", stats.stalls),
        ] {
            self.counter(name, help, value);
        }
        for (by, value) in [("cap", threads.refused_by_cap), ("os", threads.refused_by_os)] {
            self.with("by", by).counter("gmp_threads_refused_total", "Threads wanted in vain.", value);
        }
        for (name, help, value) in [
            ("gmp_procs", "Ps.", stats.procs.len()),
            ("gmp_idle_procs", "Ps that no thread holds.", stats.idle_procs),
            ("gmp_threads", "Threads that run tasks.", threads.live),
            ("gmp_idle_threads", "Threads asleep with nothing to do.", threads.idle),
            ("gmp_spinning_threads", "Threads searching for work.", threads.spinning),
            ("gmp_stuck_threads", "Threads in a poll that has lost its P.", threads.without_proc),
        ] {
            self.gauge(name, help, value as f64);
        }
        for (queue, value) in [("global", stats.global_queued), ("local", all.queued)] {
            self.with("queue", queue).gauge("gmp_queued_tasks", "Tasks waiting for a P.", value as f64);
        }
        for (name, help, value) in [
            ("gmp_spawns_per_second", "Spawns, over the last 10 s.", recent.spawns),
            ("gmp_polls_per_second", "Polls, over the last 10 s.", recent.polls),
            ("gmp_steals_per_second", "Steals, over the last 10 s.", recent.steals),
            ("gmp_parks_per_second", "Parks, over the last 10 s.", recent.parks),
            ("gmp_handoffs_per_second", "Hand-offs, over the last 10 s.", recent.handoffs),
        ] {
            self.gauge(name, help, value);
        }
        for site in &stats.worst_sites {
            let page = self.with("spawned_at", &site.spawned_at.to_string());
            page.counter("gmp_site_stalls_total", "Stalls at each of the worst spawn sites.", site.stalls);
        }
    }

    #[rustfmt::skip]
    fn pool(&self, stats: &pool::Stats) {
        let recent = &stats.recent;
        for (name, help, value) in [
            ("gmp_pool_jobs_completed_total", "Jobs that the pool's threads finished.", stats.completed),
            ("gmp_pool_jobs_panicked_total", "Completed jobs that panicked.", stats.panicked),
            ("gmp_pool_jobs_rejected_total", "Jobs refused or discarded.", stats.rejected),
            ("gmp_pool_jobs_cancelled_total", "Jobs taken out of the queue.", stats.cancelled),
            ("gmp_pool_jobs_caller_ran_total", "Jobs run by their submitter.", stats.caller_ran),
            ("gmp_pool_failed_starts_total", "Threads that the system refused.", stats.failed_starts),
        ] {
            self.counter(name, help, value);
        }
        let (mean, max) = (recent.mean_queue_delay, recent.max_queue_delay);
        for (name, help, value) in [
            ("gmp_pool_threads", "Threads, busy or idle.", stats.threads as f64),
            ("gmp_pool_active_jobs", "Jobs that are running.", stats.active as f64),
            ("gmp_pool_queued_jobs", "Jobs that wait for a thread.", stats.queued as f64),
            ("gmp_pool_scheduled_jobs", "Jobs that are not yet due.", stats.scheduled as f64),
            ("gmp_pool_jobs_per_second", "Jobs finished lately.", recent.throughput()),
            ("gmp_pool_mean_queue_delay_seconds", "The mean wait of late.", mean.as_secs_f64()),
            ("gmp_pool_max_queue_delay_seconds", "The longest wait of late.", max.as_secs_f64()),
        ] {
            self.gauge(name, help, value);
        }
    }

    fn with(&self, name: &'static str, value: &str) -> Self {
        let label = Label::new(name, value.to_owned());
        Self(self.0.iter().cloned().chain([label]).collect())
    }

    fn counter(&self, name: &'static str, help: &'static str, value: u64) {
        metrics::describe_counter!(name, help);
        metrics::counter!(name, self.0.clone()).absolute(value);
    }

    fn gauge(&self, name: &'static str, help: &'static str, value: f64) {
        metrics::describe_gauge!(name, help);
        metrics::gauge!(name, self.0.clone()).set(value);
    }

    /// Records `times`, scaled down in proportion if there are too many.
    fn histogram(&self, name: &'static str, help: &'static str, times: &Histogram) {
        metrics::describe_histogram!(name, Unit::Seconds, help);
        let histogram = metrics::histogram!(name, self.0.clone());
        let scale = times.count().min(MAX_VALUES) as f64 / times.count() as f64;
        let (mut seen, mut given) = (0, 0);
        for (time, count) in times.iter() {
            seen += count;
            let due = (seen as f64 * scale).round() as usize;
            histogram.record_many(time.as_secs_f64(), due - given);
            given = due;
        }
    }
}
