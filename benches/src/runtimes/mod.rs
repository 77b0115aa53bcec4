//! The Rust runtimes behind one interface, so a workload is written once.
//! Dispatch is static and nothing is boxed.

mod async_executor;
mod gmp;
mod tokio;

use std::fmt::Debug;
use std::pin::Pin;
use std::task::{Context, Poll};

pub use self::async_executor::{AsyncExecutor, AsyncExecutorIo, AsyncExecutorStatic};
pub use self::gmp::{Gmp, GmpNoHandoff, WithHandoff};
pub use self::tokio::{Tokio, TokioCurrentThread};
use crate::{Contender, Outcome, Params};

/// A value that can move to a task.
pub trait Sendable: Send + 'static {}

impl<T: Send + 'static> Sendable for T {}

/// An async runtime. A process runs one at a time.
pub trait Runtime: Sized + Sync + 'static {
    /// Its name as a contender.
    const NAME: &'static str;

    /// A handle that gives a task's output. Await it: dropping it may cancel.
    type Task<T: Sendable>: Future<Output = T> + Unpin + Sendable;

    /// `run` as a contender, in this runtime's usual role.
    fn contender(run: fn(Params) -> Outcome) -> Contender {
        Contender::peer(Self::NAME, run)
    }

    /// Starts a runtime with `procs` workers.
    fn start(procs: usize) -> Self;

    /// Polls `future` on this thread, which is not one of the workers.
    fn block_on<F: Future>(&self, future: F) -> F::Output;

    /// Spawns from a thread that is outside the runtime.
    fn spawn_from_outside<T: Sendable>(
        &self,
        future: impl Future<Output = T> + Sendable,
    ) -> Self::Task<T>;

    /// Spawns from inside a task or [`block_on`](Self::block_on).
    fn spawn<T: Sendable>(future: impl Future<Output = T> + Sendable) -> Self::Task<T>;

    /// Spawns a task that nobody will join.
    fn spawn_detached(future: impl Future<Output = ()> + Sendable) {
        drop(Self::spawn(future));
    }

    /// Lets other tasks run.
    fn yield_now() -> impl Future<Output = ()> + Send;

    /// Runs `root` as a task on the workers, and waits for it.
    fn run<T: Sendable>(&self, root: impl Future<Output = T> + Sendable) -> T {
        self.block_on(self.spawn_from_outside(root))
    }
}

/// The methods of [`Runtime`] for a wrapper of `$library`'s runtime, which has tokio's API.
macro_rules! by_tokios_names {
    ($library:ident) => {
        fn block_on<F: Future>(&self, future: F) -> F::Output {
            self.0.block_on(future)
        }

        fn spawn_from_outside<T: Sendable>(
            &self,
            future: impl Future<Output = T> + Sendable,
        ) -> Self::Task<T> {
            Unwrapped(self.0.spawn(future))
        }

        fn spawn<T: Sendable>(future: impl Future<Output = T> + Sendable) -> Self::Task<T> {
            Unwrapped($library::spawn(future))
        }

        fn yield_now() -> impl Future<Output = ()> + Send {
            $library::task::yield_now()
        }
    };
}

use by_tokios_names;

/// Lists the contenders for a function that is generic over the [`Runtime`].
///
/// `on_runtimes!(f)` is every runtime, and `on_runtimes!(f: Gmp, Tokio)` those
/// named. Further type arguments follow the runtime: `on_runtimes!(f<Alarm>)`.
#[macro_export]
macro_rules! on_runtimes {
    ($run:ident $(<$($extra:tt),+>)?) => {
        $crate::on_runtimes!($run $(<$($extra),+>)?:
            Gmp, GmpNoHandoff, Tokio, TokioCurrentThread, AsyncExecutor, AsyncExecutorStatic)
    };
    ($run:ident $(<$($extra:tt),+>)?: $($runtime:ident),+) => {
        $crate::on_runtimes!(@each $run [$($($extra),+)?] $($runtime)+)
    };
    (@each $run:ident $extras:tt $($runtime:ident)+) => {
        [$($crate::on_runtimes!(@one $run $extras $runtime)),+]
    };
    (@one $run:ident [$($extra:tt),*] $runtime:ident) => {
        <$crate::runtimes::$runtime as $crate::Runtime>::contender(
            $run::<$crate::runtimes::$runtime $(, $extra)*>,
        )
    };
}

/// A join handle whose error is a panic, at no cost in size.
#[derive(Debug)]
pub struct Unwrapped<H>(H);

impl<H> From<H> for Unwrapped<H> {
    fn from(handle: H) -> Self {
        Self(handle)
    }
}

impl<T, E: Debug, H: Future<Output = Result<T, E>> + Unpin> Future for Unwrapped<H> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let joined = Pin::new(&mut self.0).poll(cx);
        joined.map(|result| result.expect("a task failed"))
    }
}

/// Awaits `tasks` in order, and adds up their outputs.
pub async fn sum(tasks: impl IntoIterator<Item: Future<Output = u64>>) -> u64 {
    let mut sum = 0;
    for task in tasks {
        sum += task.await;
    }
    sum
}
