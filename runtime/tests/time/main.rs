//! Timers and the paused clock, through the public API.

#[path = "../support/mod.rs"]
mod support;

mod clock;
mod footprint;
mod interval;
mod lifetime;
mod order;
mod scheduling;
mod sleep;
mod timeout;
mod wheel;

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use gmp::runtime::{Builder, Runtime};
use gmp::time::Duration;
use support::{Count, watchdog};

const HOUR: Duration = Duration::from_secs(3600);

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn runtime(procs: usize) -> Runtime {
    Builder::new().procs(procs).build().unwrap()
}

fn paused_runtime(procs: usize) -> Runtime {
    Builder::new()
        .procs(procs)
        .start_paused(true)
        .build()
        .unwrap()
}

/// Runs `test` at 1 P and at 3, both as the `block_on` future and as a task.
fn everywhere<F>(build: fn(usize) -> Runtime, test: fn() -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    watchdog(move || {
        for procs in [1, 3] {
            build(procs).block_on(test());
            let rt = build(procs);
            rt.block_on(rt.spawn(test())).unwrap();
        }
    });
}

fn poll_with<F: Future>(future: Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(waker))
}

fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    poll_with(future, Waker::noop())
}

/// A waker that calls `on_wake`.
fn waker(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Calls<F>(F);
    impl<F: Fn()> Wake for Calls<F> {
        fn wake(self: Arc<Self>) {
            (self.0)();
        }
    }
    Arc::new(Calls(on_wake)).into()
}

fn counting_waker() -> (Count, Waker) {
    let wakes = Count::default();
    let counted = wakes.clone();
    (wakes, waker(move || _ = counted.bump()))
}
