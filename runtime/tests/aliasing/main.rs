//! Safe callers that make life hard for the `unsafe` code: they forget, panic and re-enter.
//!
//! Each test is small enough for Miri, which checks aliasing as well: see `checks/miri`.

#[path = "../support/mod.rs"]
mod support;

mod tasks;
mod timers;

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use gmp::runtime::{Builder, Runtime};
use support::{OnDrop, watchdog};

/// Runs `test` at 1 P and at 2.
fn run(test: fn(Runtime)) {
    let at_each = move || {
        for procs in [1, 2] {
            test(Builder::new().procs(procs).build().unwrap());
        }
    };
    // Miri's clock counts instructions, and it reports a deadlock by itself.
    match cfg!(miri) {
        true => at_each(),
        false => watchdog(at_each),
    }
}

fn poll_with<F: Future>(future: Pin<&mut F>, waker: Waker) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(&waker))
}

/// A waker that calls `on_wake`, and drops it with its last clone.
fn waker(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Calls<F>(F);
    impl<F: Fn()> Wake for Calls<F> {
        fn wake(self: Arc<Self>) {
            (self.0)();
        }
    }
    Arc::new(Calls(on_wake)).into()
}

/// A value whose destructor panics, without the hook's report.
fn bomb() -> impl Send + Sync {
    OnDrop(|| std::panic::resume_unwind(Box::new("a destructor")))
}

#[test]
fn an_adder_keeps_every_add_while_its_table_grows() {
    let adder = gmp::window::Adder::new();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..200).for_each(|_| adder.increment()));
        }
        assert!(adder.sum() <= 800);
    });
    assert_eq!(adder.sum(), 800);
}

#[test]
fn a_contended_channel_delivers_each_value_once() {
    watchdog(|| {
        let (sender, receiver) = gmp::sync::channel(1);
        for sender in [sender.clone(), sender] {
            let send = move |n| sender.blocking_send(Box::new(n)).unwrap();
            std::thread::spawn(move || (1..=10).for_each(send));
        }
        let values = std::iter::from_fn(|| receiver.blocking_recv());
        assert_eq!(values.map(|n| *n).sum::<u32>(), 110);
    });
}
