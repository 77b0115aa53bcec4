//! A runtime's settings.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use gmp_scheduler::Config;

use super::host::ThreadSettings;
use super::{Handle, Runtime, Stall, procs};
use crate::diagnostics::{Diagnostics, StallCallback};

/// Builds a [`Runtime`]. Every setting has a default, and timers and sockets need no enabling.
///
/// ```
/// let rt = gmp::runtime::Builder::new()
///     .procs(4)
///     .thread_name("api")
///     .on_stall(|stall| eprintln!("{stall}"))
///     .build()?;
/// assert_eq!(rt.handle().procs(), 4);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Builder {
    procs: Option<usize>,
    pub(super) scheduler: Config,
    pub(super) threads: ThreadSettings,
    pub(super) max_blocking_threads: Option<usize>,
    pub(super) pin_to_cores: bool,
    pub(super) on_stall: Option<StallCallback>,
    start_paused: bool,
    #[cfg(feature = "tokio-compat")]
    pub(super) tokio_threads: Option<usize>,
    pub(super) is_default: bool,
}

impl Builder {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of Ps, from 1 to 1024: how many tasks run at once while none is stuck.
    ///
    /// The default is the `GMP_MAXPROCS` variable or, if that is unset or blank,
    /// [`std::thread::available_parallelism`].
    #[doc(alias = "worker_threads")]
    pub fn procs(&mut self, procs: usize) -> &mut Self {
        self.procs = Some(procs);
        self
    }

    /// Sets how many threads there may be beyond one per P, to stand in for stuck ones. The default
    /// is 512.
    ///
    /// At the cap a stuck task keeps its P and the work behind it waits; none is lost. Only a
    /// `block_on` inside a task goes beyond the cap, as it would otherwise deadlock.
    pub fn max_threads(&mut self, max_threads: usize) -> &mut Self {
        self.scheduler.max_threads = max_threads;
        self
    }

    /// Sets how many threads [`spawn_blocking`](crate::task::spawn_blocking) may use, at least 1.
    /// The default is 512. They are counted apart from [`max_threads`](Self::max_threads), and have
    /// the keep-alive, name, stack size and hooks of the threads that run tasks.
    pub fn max_blocking_threads(&mut self, max_threads: usize) -> &mut Self {
        self.max_blocking_threads = Some(max_threads);
        self
    }

    /// Sets how long a spare thread waits for work before it exits. The default is 10 seconds.
    pub fn thread_keep_alive(&mut self, keep_alive: Duration) -> &mut Self {
        self.scheduler.keep_alive = keep_alive;
        self
    }

    /// Names the threads that run tasks. The default is `gmp-worker`.
    pub fn thread_name(&mut self, name: impl Into<String>) -> &mut Self {
        self.threads.name = name.into();
        self
    }

    /// Sets the stack size of the runtime's threads in bytes. The default is `std`'s, 2 MiB.
    pub fn thread_stack_size(&mut self, bytes: usize) -> &mut Self {
        self.threads.stack_size = Some(bytes);
        self
    }

    /// Runs `hook` on each thread that runs tasks, before its first. A panic ends only the hook.
    ///
    /// Keep it quick: a thread is often started because tasks are already waiting for it.
    pub fn on_thread_start(&mut self, hook: impl Fn() + Send + Sync + 'static) -> &mut Self {
        self.threads.on_start = Some(Arc::new(hook));
        self
    }

    /// Runs `hook` on each thread that runs tasks, as it exits. A panic ends only the hook.
    pub fn on_thread_stop(&mut self, hook: impl Fn() + Send + Sync + 'static) -> &mut Self {
        self.threads.on_stop = Some(Arc::new(hook));
        self
    }

    /// Pins the thread that holds each P to one of the cores that the building thread may use, in
    /// turn. Off by default; where the system refuses, threads stay unpinned.
    ///
    /// On Linux, threads and processes that a *task* starts through `std` inherit its pin. The
    /// runtime's own threads do not, and a thread that loses its P is set free.
    pub fn pin_to_cores(&mut self, pin: bool) -> &mut Self {
        self.pin_to_cores = pin;
        self
    }

    /// Sets whether the monitor takes the P from a task that blocks or computes unannounced. On by
    /// default.
    ///
    /// With it off, at most `procs` tasks run at once, apart from those that have called
    /// [`block_in_place`](crate::task::block_in_place) or `block_on`. Stalls are still reported.
    pub fn handoff(&mut self, handoff: bool) -> &mut Self {
        self.scheduler.handoff = handoff;
        self
    }

    /// Calls `report` once for each poll that lasts the [threshold](Self::stall_threshold), while
    /// it is still stuck, and at the end of a shorter one that cost a hand-off. This takes the
    /// place of the rate-limited warnings that otherwise go to `tracing`.
    ///
    /// It runs on a thread of its own, so it may be slow or panic. While 1,024 reports are waiting
    /// for it, further ones are dropped.
    pub fn on_stall(&mut self, report: impl Fn(&Stall) + Send + Sync + 'static) -> &mut Self {
        self.on_stall = Some(Arc::new(report));
        self
    }

    /// Sets how long a poll must last to be reported while it is stuck. The default is 10 ms.
    /// Hand-off does not wait for it.
    pub fn stall_threshold(&mut self, threshold: Duration) -> &mut Self {
        self.scheduler.stall_threshold = threshold;
        self
    }

    /// Starts the runtime with its clock [paused](crate::time::pause()), for tests. Off by default.
    pub fn start_paused(&mut self, paused: bool) -> &mut Self {
        self.start_paused = paused;
        self
    }

    /// Sets how many threads run what libraries give to `tokio::spawn`, from 2 to 1024. The default
    /// is half the Ps or half the cores, whichever is less, and at least 2. Only with the feature
    /// `tokio-compat`.
    #[cfg(feature = "tokio-compat")]
    pub fn tokio_threads(&mut self, threads: usize) -> &mut Self {
        self.tokio_threads = Some(threads);
        self
    }

    /// Starts a runtime.
    ///
    /// # Errors
    /// If a setting, `GMP_MAXPROCS` or `GMP_SCHEDTRACE` is invalid, `GMP_TRACE` cannot be written, or
    /// the system refuses a thread or the poller.
    pub fn build(&mut self) -> io::Result<Runtime> {
        let procs = match self.procs {
            Some(procs) => procs::checked("Builder::procs", procs)?,
            None => procs::from_environment()?,
        };
        if self.max_blocking_threads == Some(0) {
            let problem = "Builder::max_blocking_threads must be at least 1";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        // If starting fails, dropping this stops the threads that did start.
        let runtime = Runtime::own(Handle::assemble(self, procs)?);
        #[cfg(feature = "tokio-compat")]
        super::compat::start(runtime.handle(), self, procs)?;
        if self.start_paused {
            let _current = runtime.handle().enter();
            crate::time::pause();
        }
        runtime.handle().scheduler().start(procs)?;
        Diagnostics::follow_environment(runtime.handle())?;
        Ok(runtime)
    }
}

/// tokio's names, so that code which builds a runtime ports as it is.
impl Builder {
    /// The same as [`new`](Self::new).
    pub fn new_multi_thread() -> Self {
        Self::new()
    }

    /// A builder for one P. Unlike tokio's, its tasks run on a thread of their own, also between
    /// calls of `block_on`.
    pub fn new_current_thread() -> Self {
        let procs = Some(1);
        Self {
            procs,
            ..Self::new()
        }
    }

    /// The same as [`procs`](Self::procs).
    pub fn worker_threads(&mut self, procs: usize) -> &mut Self {
        self.procs(procs)
    }

    /// Does nothing: timers and sockets are always there.
    pub fn enable_all(&mut self) -> &mut Self {
        self
    }

    /// Does nothing: sockets are always there.
    pub fn enable_io(&mut self) -> &mut Self {
        self
    }

    /// Does nothing: timers are always there.
    pub fn enable_time(&mut self) -> &mut Self {
        self
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("procs", &self.procs)
            .field("max_threads", &self.scheduler.max_threads)
            .field("handoff", &self.scheduler.handoff)
            .field("thread_name", &self.threads.name)
            .finish_non_exhaustive()
    }
}
