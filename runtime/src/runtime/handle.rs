//! A cheap reference to a runtime.

use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, Weak};
use std::{fmt, io};

use gmp_scheduler::{Config, Scheduler};

use super::host::Host;
use super::{Builder, EnterGuard, Stats, TryCurrentError, block_on, current, procs};
use crate::diagnostics::Diagnostics;
use crate::driver::Driver;
use crate::net::Reactor;
use crate::os::{self, Cores};
use crate::pool::{self, BlockingPool};
use crate::task::JoinHandle;

/// tokio's default.
const MAX_BLOCKING_THREADS: usize = 512;

/// A reference to a runtime, which can be cloned and sent anywhere.
///
/// It does not keep the runtime running: once the [`Runtime`](super::Runtime) is dropped, a spawn
/// gives a handle that is already cancelled.
///
/// ```
/// # #[gmp::main] async fn main() {
/// let runtime = gmp::runtime::Handle::current();
/// let thread = std::thread::spawn(move || runtime.spawn(async { 6 * 7 }));
/// let task = thread.join().unwrap();
/// assert_eq!(task.await.unwrap(), 42);
/// # }
/// ```
#[derive(Clone)]
pub struct Handle(Arc<Inner>);

struct Inner {
    scheduler: Scheduler,
    driver: Arc<Driver>,
    blocking: BlockingPool,
    diagnostics: Arc<Diagnostics>,
    is_default: bool,
    /// Set before the scheduler starts.
    #[cfg(feature = "tokio-compat")]
    compat: std::sync::OnceLock<super::compat::Compat>,
}

/// How a runtime's own parts refer to it.
#[derive(Clone)]
pub(crate) struct WeakHandle(Weak<Inner>);

impl WeakHandle {
    pub(crate) fn upgrade(&self) -> Option<Handle> {
        self.0.upgrade().map(Handle)
    }

    #[inline]
    pub(crate) fn is(&self, runtime: &Handle) -> bool {
        std::ptr::eq(self.0.as_ptr(), Arc::as_ptr(&runtime.0))
    }
}

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

impl Handle {
    /// The [current runtime](super), which is the default one if there is no other.
    ///
    /// # Panics
    /// If the default runtime is needed and cannot start, as when `GMP_MAXPROCS` is invalid.
    pub fn current() -> Self {
        Self::with_current(Self::clone)
    }

    /// The runtime that this thread is inside. Unlike [`current`](Self::current), it never falls
    /// back on the default one.
    ///
    /// # Errors
    /// Outside any task, job, `block_on` or [`enter`](Self::enter).
    pub fn try_current() -> Result<Self, TryCurrentError> {
        Self::try_with_current(Self::clone).ok_or(TryCurrentError)
    }

    /// Makes this the current runtime on this thread until the guard is dropped.
    ///
    /// With the feature `tokio-compat`, it enters this runtime's tokio context too.
    pub fn enter(&self) -> EnterGuard<'_> {
        current::enter(self)
    }

    /// Starts a task on this runtime. See [`spawn`](crate::spawn).
    #[track_caller]
    #[inline]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        let (task, handle) = gmp_scheduler::task(future, Location::caller());
        self.scheduler().spawn(task);
        handle
    }

    /// Runs `work` on this runtime's blocking pool. See [`spawn_blocking`](crate::task::spawn_blocking).
    #[track_caller]
    #[inline]
    pub fn spawn_blocking<F, R>(&self, work: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.blocking().spawn(self, work, Location::caller())
    }

    /// Polls `future` on the calling thread, with this as the current runtime, until it is ready.
    ///
    /// Inside a task, of this runtime or another and at any depth, it gives the P away as
    /// [`block_in_place`](crate::task::block_in_place) does, and always before it waits.
    #[track_caller]
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        block_on::block_on(self, future, Location::caller())
    }

    /// The number of Ps.
    pub fn procs(&self) -> usize {
        self.scheduler().procs()
    }

    /// Changes the number of Ps while tasks run. The tasks of a removed P move to the others; one
    /// that it is polling finishes that poll.
    ///
    /// # Errors
    /// Unless `procs` is from 1 to 1024. Also if the system refuses a thread, and then the Ps added
    /// so far stay.
    pub fn set_procs(&self, procs: usize) -> io::Result<()> {
        let procs = procs::checked("Handle::set_procs", procs)?;
        self.scheduler().set_procs(procs)
    }

    /// Takes P number `proc` from its thread as the monitor would, whatever that thread is doing,
    /// and says whether it did. For the stress program; not part of the API.
    #[doc(hidden)]
    pub fn force_handoff(&self, proc: usize) -> bool {
        proc < self.procs() && self.scheduler().force_handoff(proc)
    }

    /// What the runtime has done so far, and what waits now.
    pub fn stats(&self) -> Stats {
        Stats::of(self)
    }

    /// The load on the pool behind [`spawn_blocking`](Self::spawn_blocking). It counts a job as
    /// completed just after the job's handle resolves, also if it was aborted or panicked.
    pub fn blocking_stats(&self) -> pool::Stats {
        self.blocking().stats()
    }
}

impl Handle {
    /// A runtime that has no threads yet.
    pub(super) fn assemble(settings: &Builder, procs: usize) -> io::Result<Self> {
        let reactor = Reactor::new()?;
        let config = Config {
            spin: os::cores_hint() > 1,
            ..settings.scheduler.clone()
        };
        Ok(Self(Arc::new_cyclic(|runtime| {
            let runtime = WeakHandle(runtime.clone());
            let pausable = (!settings.is_default).then(|| runtime.clone());
            let driver = Arc::new(Driver::new(procs, reactor, pausable));
            let diagnostics =
                Arc::new(Diagnostics::new(runtime.clone(), settings.on_stall.clone()));
            let blocking = BlockingPool::new(
                runtime.clone(),
                (settings.max_blocking_threads).unwrap_or(MAX_BLOCKING_THREADS),
                config.keep_alive,
                &settings.threads,
            );
            let host = gmp_scheduler::Host {
                driver: driver.clone(),
                observer: diagnostics.clone(),
                os: Arc::new(Host {
                    runtime,
                    threads: settings.threads.clone(),
                    cores: settings.pin_to_cores.then(Cores::current).flatten(),
                }),
            };
            Inner {
                scheduler: Scheduler::new(config, host),
                driver,
                blocking,
                diagnostics,
                is_default: settings.is_default,
                #[cfg(feature = "tokio-compat")]
                compat: std::sync::OnceLock::new(),
            }
        })))
    }

    /// Like [`current`](Self::current), without touching a count that other threads share.
    #[inline(always)]
    pub(crate) fn with_current<R>(use_runtime: impl FnOnce(&Self) -> R) -> R {
        let entered = current::entered();
        use_runtime(
            entered
                .as_deref()
                .unwrap_or_else(|| super::default::handle()),
        )
    }

    /// Like [`with_current`](Self::with_current), but it starts no default runtime.
    #[inline(always)]
    pub(crate) fn try_with_current<R>(use_runtime: impl FnOnce(&Self) -> R) -> Option<R> {
        current::entered().as_deref().map(use_runtime)
    }

    #[inline(always)]
    pub(crate) fn scheduler(&self) -> &Scheduler {
        &self.0.scheduler
    }

    #[inline(always)]
    pub(crate) fn driver(&self) -> &Arc<Driver> {
        &self.0.driver
    }

    #[inline(always)]
    pub(crate) fn blocking(&self) -> &BlockingPool {
        &self.0.blocking
    }

    pub(crate) fn downgrade(&self) -> WeakHandle {
        WeakHandle(Arc::downgrade(&self.0))
    }

    /// Tells this runtime from every other to which a handle exists.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn diagnostics(&self) -> &Diagnostics {
        &self.0.diagnostics
    }

    #[cfg(feature = "tokio-compat")]
    pub(super) fn compat(&self) -> &std::sync::OnceLock<super::compat::Compat> {
        &self.0.compat
    }

    pub(crate) fn is_default(&self) -> bool {
        self.0.is_default
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("procs", &self.procs())
            .field("is_default", &self.is_default())
            .finish_non_exhaustive()
    }
}
