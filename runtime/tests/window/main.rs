//! Adders, rolling windows, rate limits and the coarse clock.

#[path = "../support/mod.rs"]
mod support;

mod adder;
mod coarse;
mod limiter;
mod properties;
mod rolling;
mod waiting;

use std::thread;
use std::time::Duration;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Runs `body` on `threads` threads that start together, and returns what each gave.
fn race<T: Send>(threads: usize, body: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = std::sync::Barrier::new(threads);
    let run = |index| {
        start.wait();
        body(index)
    };
    thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|i| scope.spawn(move || run(i))).collect();
        running.into_iter().map(|t| t.join().unwrap()).collect()
    })
}
