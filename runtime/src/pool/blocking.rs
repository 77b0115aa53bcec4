//! The pool behind [`spawn_blocking`](crate::task::spawn_blocking).

use std::io;
use std::panic::Location;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::config::Config;
use super::engine::{Growth, Limits, Refusal, UNBOUNDED};
use super::shared::Shared;
use super::{Context, Stats, thread};
use crate::runtime::{Handle, ThreadSettings, WeakHandle};
use crate::task::JoinHandle;

/// A scaling pool from 0 threads, whose jobs have a task's handle.
pub(crate) struct BlockingPool(Arc<Shared>);

impl BlockingPool {
    /// `max_threads` must not be 0.
    pub(crate) fn new(
        runtime: WeakHandle,
        max_threads: usize,
        keep_alive: Duration,
        threads: &ThreadSettings,
    ) -> Self {
        let mut config = Config::new("blocking");
        config.limits = Limits {
            core: 0,
            max: max_threads,
            capacity: UNBOUNDED,
            keep_alive,
            core_times_out: false,
            growth: Growth::OneByOne,
        };
        config.runs_bare_jobs = true;
        config.thread_name = Some(threads.name.clone());
        config.stack_size = threads.stack_size;
        config.hooks.thread_start = threads.on_start.clone();
        config.hooks.thread_stop = threads.on_stop.clone();
        Self(Shared::new(config, Some(runtime)).expect("the builder has checked the settings"))
    }

    #[inline]
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        runtime: &Handle,
        work: impl FnOnce() -> T + Send + 'static,
        site: &'static Location<'static>,
    ) -> JoinHandle<T> {
        let context = Context::current();
        let (job, handle) = gmp_scheduler::job(move || context.run(work), site);
        match self.0.engine.admit(false, &self.0) {
            Ok(mut seat) => {
                seat.guard_with(|| runtime.driver().hold_clock());
                self.0.fill(seat, job, None);
            }
            Err(refusal) => {
                self.0.meter.rejected();
                drop(job);
                return match refusal {
                    Refusal::NoThread(error) => failed(error, site),
                    Refusal::Full | Refusal::ShutDown => handle,
                };
            }
        }
        handle
    }

    pub(crate) fn stats(&self) -> Stats {
        self.0.stats()
    }

    pub(crate) fn owns_thread(&self) -> bool {
        thread::belongs_to(&self.0)
    }

    /// Takes no more jobs, and waits until `deadline` for those that it has. Returns whether its
    /// threads are gone.
    pub(crate) fn shutdown(&self, deadline: Option<Instant>) -> bool {
        self.0.shutdown();
        let ended = self.0.engine.await_end(deadline, false);
        if ended {
            self.0.threads.join();
        }
        ended
    }
}

/// A handle that has panicked. That tells the cause even if nobody awaits it, and spares the caller.
#[cold]
fn failed<T: Send + 'static>(error: io::Error, site: &'static Location<'static>) -> JoinHandle<T> {
    let fail = move || panic!("`spawn_blocking` at {site} could not start a thread: {error}");
    let (job, handle) = gmp_scheduler::job(fail, site);
    job.run();
    handle
}
