//! The builder through which users choose a pool's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::config::Config;
use super::engine::{Growth, UNBOUNDED};
use super::error::{ConfigError, JobError, Panic};
use super::shared::Shared;
use super::{AutoQueue, Pool, WhenFull, sizing};
use crate::runtime::Handle;

/// The settings of a pool, from [`Pool::builder`].
///
/// Left alone, they make a fixed pool with a thread for each processor, which queues 1,000 jobs
/// and rejects the rest. A hook that panics is reported as any panic is, and the thread carries on.
///
/// ```
/// use gmp::pool::{Pool, WhenFull};
///
/// let pool = Pool::builder("thumbnails")
///     .core_threads(2)
///     .max_threads(8)
///     .queue_capacity(100)
///     .when_full(WhenFull::CallerRuns)
///     .build()?;
/// assert_eq!(pool.submit(|| 6 * 7)?.wait()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Builder {
    config: Config,
    core: Option<usize>,
    max: Option<usize>,
}

impl Builder {
    pub(super) fn new(name: &str) -> Self {
        Self {
            config: Config::new(name),
            core: None,
            max: None,
        }
    }

    pub(super) fn direct(name: &str) -> Self {
        let mut builder = Self::new(name).threads(0).queue_capacity(0);
        builder.config.direct = true;
        builder
    }

    /// The name that the pool will have.
    pub fn name(&self) -> &str {
        &self.config.name
    }

    /// Sets both the core and the maximum, which makes a fixed pool.
    pub fn threads(self, threads: usize) -> Self {
        self.core_threads(threads).max_threads(threads)
    }

    /// How many threads stay when the pool is idle. Until there are this many, each job starts one.
    ///
    /// The default is the number of processors, or the maximum if that is lower.
    pub fn core_threads(mut self, threads: usize) -> Self {
        self.core = Some(threads);
        self
    }

    /// The most threads. Those beyond the core start when the queue is full.
    ///
    /// The default is the core, or 1 if that is 0.
    pub fn max_threads(mut self, threads: usize) -> Self {
        self.max = Some(threads);
        self
    }

    /// How many jobs may wait for a thread. With 0, a job is accepted only if a thread is free or
    /// can be started. `usize::MAX` is no bound. The default is 1,000.
    pub fn queue_capacity(mut self, jobs: usize) -> Self {
        self.config.limits.capacity = jobs;
        self.config.auto_queue = None;
        self
    }

    /// Lets any number of jobs wait. The queue is then never full, so the pool stays at its core
    /// unless it is told to [`grow_before_queueing`](Self::grow_before_queueing).
    pub fn unbounded_queue(self) -> Self {
        self.queue_capacity(UNBOUNDED)
    }

    /// Makes the queue's bound follow the pool's speed.
    pub fn auto_queue(mut self, queue: AutoQueue) -> Self {
        self.config.limits.capacity = queue.initial;
        self.config.auto_queue = Some(queue);
        self
    }

    /// Starts a thread, up to the maximum, for each job that finds none idle, and only then
    /// queues. This makes a scaling pool.
    pub fn grow_before_queueing(mut self) -> Self {
        self.config.limits.growth = Growth::BeforeQueue;
        self
    }

    /// How long a thread beyond the core stays idle before it leaves. The default is one minute.
    pub fn keep_alive(mut self, idle: Duration) -> Self {
        self.config.limits.keep_alive = idle;
        self
    }

    /// Whether core threads also leave after the keep-alive. By default they stay.
    pub fn core_timeout(mut self, allow: bool) -> Self {
        self.config.limits.core_times_out = allow;
        self
    }

    /// What to do with a job when the pool is full. The default is to reject it.
    pub fn when_full(mut self, policy: WhenFull) -> Self {
        self.config.when_full = policy;
        self
    }

    /// The name of each thread, in which `{n}` stands for its number, from 1. The default is the
    /// pool's name and `-{n}`.
    pub fn thread_name(mut self, pattern: impl Into<String>) -> Self {
        self.config.thread_name = Some(pattern.into());
        self
    }

    /// The size of each thread's stack in bytes. The default is the standard library's.
    pub fn thread_stack_size(mut self, bytes: usize) -> Self {
        self.config.stack_size = Some(bytes);
        self
    }

    /// Runs on each thread before its first job.
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.config.hooks.thread_start = Some(Arc::new(hook));
        self
    }

    /// Runs on each thread as it leaves.
    pub fn on_thread_stop(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.config.hooks.thread_stop = Some(Arc::new(hook));
        self
    }

    /// Runs on a pool's thread before each job, in the job's [`Context`](super::Context). If it
    /// panics, the job does not run and fails with that panic.
    pub fn before_job(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.config.hooks.before_job = Some(Arc::new(hook));
        self
    }

    /// Runs on a pool's thread after each job, in the job's [`Context`](super::Context) and before
    /// its handle resolves. It is given the job's panic, if there was one.
    pub fn after_job(mut self, hook: impl Fn(Option<&Panic>) + Send + Sync + 'static) -> Self {
        self.config.hooks.after_job = Some(Arc::new(hook));
        self
    }

    /// Runs once, when the pool is shut down and its last thread has stopped.
    pub fn on_terminated(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.config.hooks.terminated = Some(Arc::new(hook));
        self
    }

    /// Is told when a run of a periodic job panics or is turned away, or a one-off scheduled job
    /// is rejected. By default the first such failure in a row is written to standard error.
    pub fn on_scheduled_failure(
        mut self,
        hook: impl Fn(&JobError) + Send + Sync + 'static,
    ) -> Self {
        self.config.hooks.scheduled_failure = Some(Arc::new(hook));
        self
    }

    /// How many missed runs a [fixed-rate](Pool::schedule_at_fixed_rate) job makes up back to
    /// back. Older ones are skipped. The default is 10.
    pub fn max_catch_up(mut self, runs: u32) -> Self {
        self.config.max_catch_up = runs;
        self
    }

    /// The rolling window of [`Stats::recent`](super::Stats::recent). The default is 10 seconds
    /// in 10 buckets.
    pub fn stats_window(mut self, window: Duration, buckets: usize) -> Self {
        self.config.stats_window = (window, buckets);
        self
    }

    /// Makes the pool. Its threads start as jobs arrive.
    ///
    /// # Errors
    /// If a setting is impossible, such as a core above the maximum. The error names it.
    pub fn build(self) -> Result<Pool, ConfigError> {
        let home = Handle::try_with_current(Handle::downgrade);
        Shared::new(self.into_config(), home).map(Pool::owning)
    }

    pub(super) fn into_config(self) -> Config {
        let mut config = self.config;
        let default_core = || sizing::processors().min(self.max.unwrap_or(usize::MAX));
        config.limits.core = self.core.unwrap_or_else(default_core);
        config.limits.max = self.max.unwrap_or(config.limits.core.max(1));
        config
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("name", &self.config.name)
            .field("core_threads", &self.core)
            .field("max_threads", &self.max)
            .field("when_full", &self.config.when_full)
            .finish_non_exhaustive()
    }
}
