//! [`Pool`]: making one, resizing it and shutting it down.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::auto_queue::Sizer;
use super::engine::{Limits, Phase};
use super::shared::Shared;
use super::{AutoQueue, Builder, ConfigError, Info, JobError, PendingJob, Stats, wait};

/// A named, bounded pool of threads for work that blocks or computes.
///
/// Clones share the pool. Dropping the last one is [`shutdown`](Self::shutdown): the jobs that were
/// accepted still run. Jobs that are scheduled keep the pool alive.
///
/// ```
/// use gmp::pool::Pool;
///
/// let pool = Pool::builder("search")
///     .core_threads(2)
///     .max_threads(4)
///     .queue_capacity(100)
///     .build()?;
///
/// let job = pool.submit(|| 6 * 7)?; // or `Rejected`, if the pool is full
/// assert_eq!(job.wait()?, 42); // or `job.await`
/// assert_eq!(pool.stats().completed, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Pool(Arc<Owner>);

/// The users' share of a pool. Its threads hold only the inside.
struct Owner(Arc<Shared>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.shutdown();
    }
}

impl Pool {
    /// Begins the settings of a pool. It admits as Java's `ThreadPoolExecutor` does: by starting a
    /// core thread, else by queueing, else by starting a thread up to the maximum.
    pub fn builder(name: impl AsRef<str>) -> Builder {
        Builder::new(name.as_ref())
    }

    /// A pool of `threads` threads, which queues `queue_capacity` jobs and rejects the rest.
    pub fn fixed(
        name: impl AsRef<str>,
        threads: usize,
        queue_capacity: usize,
    ) -> Result<Self, ConfigError> {
        let builder = Self::builder(name).threads(threads);
        builder.queue_capacity(queue_capacity).build()
    }

    /// A pool that starts a thread for each job that finds none idle, up to `max`, and then queues
    /// without bound. It shrinks to `core` as threads stay idle for `keep_alive`.
    pub fn scaling(
        name: impl AsRef<str>,
        core: usize,
        max: usize,
        keep_alive: Duration,
    ) -> Result<Self, ConfigError> {
        let builder = Self::builder(name).core_threads(core).max_threads(max);
        let builder = builder.grow_before_queueing().unbounded_queue();
        builder.keep_alive(keep_alive).build()
    }

    /// A fixed pool whose queue sizes itself.
    pub fn auto_queue(
        name: impl AsRef<str>,
        threads: usize,
        queue: AutoQueue,
    ) -> Result<Self, ConfigError> {
        let builder = Self::builder(name).threads(threads);
        builder.auto_queue(queue).build()
    }

    /// A pool with no threads, which runs each job in the call that submits it. It cannot be shut
    /// down: `shutdown` only ends its scheduling.
    pub fn direct(name: impl AsRef<str>) -> Self {
        let built = Builder::direct(name.as_ref()).build();
        built.expect("a direct pool has no setting to get wrong")
    }

    pub(super) fn owning(shared: Arc<Shared>) -> Self {
        Self(Arc::new(Owner(shared)))
    }

    #[inline]
    pub(super) fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    /// The pool's name.
    pub fn name(&self) -> &str {
        &self.shared().config.name
    }

    /// The pool's settings as they are now.
    pub fn info(&self) -> Info {
        self.shared().info()
    }

    /// The pool's load and its counts.
    pub fn stats(&self) -> Stats {
        self.shared().stats()
    }

    /// A moving average of how long jobs run, which only a pool with an [`AutoQueue`] measures.
    pub fn average_run_time(&self) -> Option<Duration> {
        self.shared().sizer.as_ref().map(Sizer::average_run_time)
    }

    /// Starts a core thread ahead of any job. Returns false if none was missing.
    pub fn prestart_core_thread(&self) -> io::Result<bool> {
        self.shared().engine.prestart(self.shared())
    }

    /// Starts all the missing core threads, and returns how many that was.
    pub fn prestart(&self) -> io::Result<usize> {
        let (mut started, core) = (0, self.shared().engine.limits().core);
        while started < core && self.prestart_core_thread()? {
            started += 1;
        }
        Ok(started)
    }

    /// Changes the core and the maximum together.
    ///
    /// A higher core starts threads for jobs that are queued, as does a higher maximum in a scaling
    /// pool. Threads above a lower core leave after the keep-alive, and those above a lower maximum
    /// as soon as they finish their job.
    pub fn resize(&self, core: usize, max: usize) -> Result<(), ConfigError> {
        self.reconfigure(|limits| (limits.core, limits.max) = (core, max))
    }

    /// Changes the core, as [`resize`](Self::resize) does.
    pub fn set_core_threads(&self, threads: usize) -> Result<(), ConfigError> {
        self.reconfigure(|limits| limits.core = threads)
    }

    /// Changes the maximum, as [`resize`](Self::resize) does.
    pub fn set_max_threads(&self, threads: usize) -> Result<(), ConfigError> {
        self.reconfigure(|limits| limits.max = threads)
    }

    /// Changes the queue's bound. Jobs beyond a lower one stay queued.
    pub fn set_queue_capacity(&self, jobs: usize) -> Result<(), ConfigError> {
        self.reconfigure(|limits| limits.capacity = jobs)
    }

    /// Changes the keep-alive, also for threads that are idle already.
    pub fn set_keep_alive(&self, idle: Duration) -> Result<(), ConfigError> {
        self.reconfigure(|limits| limits.keep_alive = idle)
    }

    /// Changes whether core threads leave after the keep-alive.
    pub fn set_core_timeout(&self, allow: bool) -> Result<(), ConfigError> {
        self.reconfigure(|limits| limits.core_times_out = allow)
    }

    fn reconfigure(&self, change: impl FnOnce(&mut Limits)) -> Result<(), ConfigError> {
        let shared = self.shared();
        if shared.config.direct {
            let problem = "is direct, which has no threads or queue to change";
            return Err(ConfigError::new(self.name(), "kind", problem));
        }
        shared.engine.reconfigure(shared, |mut limits| {
            change(&mut limits);
            shared.config.check(limits)
        })
    }

    /// Refuses new jobs and drops the scheduled ones. Jobs that are queued still run. This does
    /// not wait, and may be repeated.
    pub fn shutdown(&self) {
        self.shared().shutdown();
    }

    /// Like [`shutdown`](Self::shutdown), and hands back the queued jobs in order. The handles of
    /// those that are dropped resolve with [`JobError::ShutDown`].
    ///
    /// A running job cannot be interrupted. A long one can watch [`is_shutdown`](Self::is_shutdown).
    pub fn shutdown_now(&self) -> Vec<PendingJob> {
        let entries = self.shared().shutdown_now().into_iter();
        let pending = entries.map(|entry| PendingJob::new(entry.job, || JobError::ShutDown));
        pending.collect()
    }

    /// Whether the pool refuses all jobs.
    pub fn is_shutdown(&self) -> bool {
        !self.shared().config.direct && self.shared().engine.phase() != Phase::Running
    }

    /// Whether the pool is shut down and its threads have stopped.
    pub fn is_terminated(&self) -> bool {
        self.is_shutdown() && self.shared().engine.phase() == Phase::Terminated
    }

    /// Blocks until the pool has terminated, and returns false if `timeout` passes first. This does
    /// not itself shut the pool down. A task gives its P away first, and one of the pool's own jobs
    /// waits only for the other threads.
    pub fn await_termination(&self, timeout: Duration) -> bool {
        self.shared().await_end(wait::deadline(timeout))
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pool").field(&self.info()).finish()
    }
}
