//! async-executor, as smol runs it: one global executor and plain threads.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use async_executor::{Executor, StaticExecutor, Task};
use futures_lite::future;

use super::{Runtime, Sendable};
use crate::signal::Signal;
use crate::{Contender, Outcome, Params};

static EXECUTOR: Executor<'static> = Executor::new();
static STATIC_EXECUTOR: StaticExecutor = StaticExecutor::new();

/// `Executor`, which like gmp and tokio can drop its unfinished tasks.
pub type AsyncExecutor = Workers<false>;

/// `StaticExecutor`, which keeps no list of its tasks and cannot be shut down.
pub type AsyncExecutorStatic = Workers<true>;

/// `Executor` whose idle workers wait in async-io's reactor, which spares each socket event a
/// trip through that crate's own thread.
pub type AsyncExecutorIo = Workers<false, true>;

/// The threads that run an executor. The caller of `block_on` is not one.
#[derive(Debug)]
pub struct Workers<const STATIC: bool, const IO: bool = false>(Vec<(Arc<Signal>, JoinHandle<()>)>);

impl<const STATIC: bool, const IO: bool> Runtime for Workers<STATIC, IO> {
    const NAME: &'static str = if STATIC {
        "async-executor-static"
    } else {
        "async-executor"
    };

    type Task<T: Sendable> = Task<T>;

    fn contender(run: fn(Params) -> Outcome) -> Contender {
        let peer = Contender::peer(Self::NAME, run);
        if STATIC { peer.on_request() } else { peer }
    }

    fn start(procs: usize) -> Self {
        let worker = |_| {
            let stop = Arc::new(Signal::default());
            let stopped = Arc::clone(&stop);
            let thread = thread::spawn(move || {
                if STATIC {
                    future::block_on(STATIC_EXECUTOR.run(stopped.wait()));
                } else if IO {
                    async_io::block_on(EXECUTOR.run(stopped.wait()));
                } else {
                    future::block_on(EXECUTOR.run(stopped.wait()));
                }
            });
            (stop, thread)
        };
        Self((0..procs).map(worker).collect())
    }

    fn block_on<F: Future>(&self, future: F) -> F::Output {
        future::block_on(future)
    }

    fn spawn_from_outside<T: Sendable>(
        &self,
        future: impl Future<Output = T> + Sendable,
    ) -> Task<T> {
        Self::spawn(future)
    }

    fn spawn<T: Sendable>(future: impl Future<Output = T> + Sendable) -> Task<T> {
        if STATIC {
            STATIC_EXECUTOR.spawn(future)
        } else {
            EXECUTOR.spawn(future)
        }
    }

    fn spawn_detached(future: impl Future<Output = ()> + Sendable) {
        Self::spawn(future).detach();
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        future::yield_now()
    }
}

impl<const STATIC: bool, const IO: bool> Drop for Workers<STATIC, IO> {
    fn drop(&mut self) {
        for (stop, thread) in self.0.drain(..) {
            stop.raise();
            thread.join().expect("a worker panicked");
        }
    }
}
