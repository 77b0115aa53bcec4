//! A tokio runtime beside each of ours, for libraries that look for one (feature `tokio-compat`).
//!
//! tokio's sockets and timers work under any executor, as long as a tokio runtime is *entered* when
//! they are made and some thread drives it. So whatever enters one of our runtimes enters its tokio
//! runtime too (`context.rs`), and a few tokio threads wait for those events and run what libraries
//! give to `tokio::spawn`. These threads in turn are inside our runtime, so `gmp::spawn` comes home.
//!
//! The threads cannot start on demand, because tokio does not tell when it is first used. One more
//! thread, the keeper, builds the tokio runtime, watches it (`watch.rs`) and drops it. tokio refuses
//! to be dropped inside a tokio task, and our runtime may be dropped anywhere.

mod context;
mod watch;

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use gmp_scheduler::MAX_PROCS;
use gmp_scheduler::primitives::Mutex;

pub(super) use self::context::Entered;
use self::watch::Watch;
use super::{Builder, Handle, ThreadSettings, current};
use crate::os::{self, Cores};

/// One to be stuck in a task, and one to go on.
const MIN_THREADS: usize = 2;

/// The work that runs on tokio's threads, outside gmp's scheduler: whatever libraries have given to
/// `tokio::spawn`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TokioStats {
    /// The threads that run such tasks.
    pub threads: usize,
    /// Those that are awake. If it stays at `threads`, tokio's timers and sockets may be waiting.
    pub busy_threads: usize,
    /// Tasks that have been spawned and have not ended.
    pub tasks: usize,
    /// The time that the threads have spent awake. Each adds its share when it next pauses.
    pub busy: Duration,
}

/// One runtime's tokio runtime.
pub(super) struct Compat {
    tokio: Arc<tokio::runtime::Handle>,
    watch: Arc<Watch>,
    /// Absent after shutdown. The channel closes as the thread ends.
    keeper: Mutex<Option<(JoinHandle<()>, Receiver<()>)>>,
}

/// Gives `runtime`, which has no threads yet, its tokio runtime.
pub(super) fn start(runtime: &Handle, settings: &Builder, procs: usize) -> io::Result<()> {
    let by_default = (procs.min(os::parallelism()) / 2).max(MIN_THREADS);
    let threads = settings.tokio_threads.unwrap_or(by_default);
    if !(MIN_THREADS..=MAX_PROCS).contains(&threads) {
        let problem = format!(
            "Builder::tokio_threads must be from {MIN_THREADS} to {MAX_PROCS}, not {threads}"
        );
        return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    }
    let compat = Compat::start(runtime, settings, threads)?;
    runtime.compat().get_or_init(|| compat);
    Ok(())
}

impl Compat {
    fn start(runtime: &Handle, settings: &Builder, threads: usize) -> io::Result<Self> {
        let watch = Arc::new(Watch::new(threads));
        let mut builder = tokio_builder(runtime, settings, &watch);

        let (built, outcome) = mpsc::channel();
        let (running, ended) = mpsc::channel();
        let its_watch = watch.clone();
        let keep = move || {
            let _running = running;
            match builder.build() {
                Ok(tokio) => {
                    let _ = built.send(Ok(tokio.handle().clone()));
                    its_watch.keep(|| drop(tokio.spawn(async {})));
                }
                Err(error) => drop(built.send(Err(error))),
            }
        };
        let keeper = ThreadSettings {
            name: "tokio-keeper".into(),
            stack_size: settings.threads.stack_size,
            ..ThreadSettings::default()
        };
        let started = keeper.spawn(runtime.clone(), keep).and_then(|keeper| {
            // tokio panics if the system refuses it a thread.
            let tokio = outcome.recv().map_err(|_| io::ErrorKind::WouldBlock)??;
            Ok(Self {
                tokio: Arc::new(tokio),
                watch,
                keeper: Mutex::new(Some((keeper, ended))),
            })
        });
        started.map_err(|error| {
            let problem = format!("gmp could not start a thread or poller for tokio: {error}");
            io::Error::new(error.kind(), problem)
        })
    }

    /// Makes the tokio runtime current on this thread, unless the thread is exiting.
    pub(super) fn enter(&self) -> Option<Entered> {
        context::enter(&self.tokio)
    }

    pub(super) fn stats(&self) -> TokioStats {
        let metrics = self.tokio.metrics();
        let threads = metrics.num_workers();
        let busy = |worker| metrics.worker_total_busy_duration(worker);
        TokioStats {
            threads,
            busy_threads: self.watch.awake(),
            tasks: metrics.num_alive_tasks(),
            busy: (0..threads).map(busy).sum(),
        }
    }

    /// Drops tokio's tasks, and waits up to `limit` for its threads. Returns whether they are gone.
    pub(super) fn stop(&self, limit: Option<Duration>) -> bool {
        self.watch.end();
        let Some((keeper, ended)) = self.keeper.lock().take() else {
            return true;
        };
        ended.recv_timeout(limit.unwrap_or(Duration::MAX)) != Err(RecvTimeoutError::Timeout)
            && keeper.join().is_ok()
    }
}

fn tokio_builder(
    runtime: &Handle,
    settings: &Builder,
    watch: &Arc<Watch>,
) -> tokio::runtime::Builder {
    let owner = runtime.downgrade();
    // A thread for tokio's `spawn_blocking` is started by the M that calls it, which may be pinned.
    let unpinned = settings.pin_to_cores.then(Cores::current).flatten();
    let move_in = move || {
        if let Some(cores) = &unpinned {
            cores.allow_this_thread();
        }
        if let Some(runtime) = owner.upgrade() {
            super::host::claim_thread(&runtime);
            current::enter_for_life(runtime);
        }
    };
    let (parking, waking) = (watch.clone(), watch.clone());

    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .enable_all()
        .worker_threads(watch.workers())
        .thread_name("tokio-worker")
        .thread_keep_alive(settings.scheduler.keep_alive)
        .on_thread_start(move_in)
        .on_thread_park(move || parking.worker_parks())
        .on_thread_unpark(move || waking.worker_wakes());
    if let Some(bytes) = settings.threads.stack_size {
        builder.thread_stack_size(bytes);
    }
    builder
}
