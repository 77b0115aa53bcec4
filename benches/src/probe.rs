//! A task that is due every millisecond, and records how late it runs.
//!
//! The schedule is fixed in advance and lateness counts from the time due. A
//! stall of 100 ms therefore gives 100 late samples, as it would delay 100
//! requests, and not a single one.

use std::sync::mpsc::{self, TryRecvError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::signal::Signal;
use crate::stats::Samples;
use crate::{Outcome, Runtime};

const PERIOD: Duration = Duration::from_millis(1);

/// How long the probe runs alone, unrecorded, before the load begins.
const LEAD_IN: Duration = Duration::from_millis(20);

fn schedule(first: Instant) -> impl Iterator<Item = Instant> {
    (0..).map(move |tick| first + PERIOD * tick)
}

/// What wakes the probe.
pub trait Alarm: Send + Sized + 'static {
    /// Sets up, inside the probe's task, for a schedule that begins at `first`.
    fn start(first: Instant) -> impl Future<Output = Self> + Send;

    /// Waits for `due`. It may return early, and is then called again.
    fn wait(&mut self, due: Instant) -> impl Future<Output = ()> + Send;
}

/// A plain thread that acts each time the probe is due, until this is dropped.
#[derive(Debug)]
pub struct Ticker {
    _alive: mpsc::Sender<()>,
}

impl Ticker {
    /// Starts the thread.
    pub fn start(first: Instant, mut tick: impl FnMut() + Send + 'static) -> Self {
        let (_alive, owner) = mpsc::channel();
        thread::spawn(move || {
            for due in schedule(first).take_while(|_| owner.try_recv() == Err(TryRecvError::Empty))
            {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                tick();
            }
        });
        Self { _alive }
    }
}

/// Wakes the probe from a thread outside the runtime.
#[derive(Debug)]
pub struct ThreadAlarm {
    signal: Arc<Signal>,
    _ticker: Ticker,
}

impl Alarm for ThreadAlarm {
    async fn start(first: Instant) -> Self {
        let signal = Arc::new(Signal::default());
        let raised = Arc::clone(&signal);
        let _ticker = Ticker::start(first, move || raised.raise());
        Self { signal, _ticker }
    }

    fn wait(&mut self, _due: Instant) -> impl Future<Output = ()> + Send {
        self.signal.wait()
    }
}

/// Runs `load` as a task beside the probe. The outcome has the load's result,
/// and the probe's `p50`, `p99` and `max` lateness in ms while the load ran.
pub fn beside<R: Runtime, A: Alarm>(
    procs: usize,
    load: impl Future<Output = u64> + Send + 'static,
) -> Outcome {
    let runtime = R::start(procs);
    let ended = Arc::new(OnceLock::new());
    let probe = runtime.spawn_from_outside(record::<A>(Instant::now(), Arc::clone(&ended)));
    thread::sleep(LEAD_IN);

    let began = Instant::now();
    let result = runtime.run(load);
    ended.get_or_init(Instant::now);

    let ticks = runtime.block_on(probe).into_iter();
    let ticks = ticks.filter(|&(due, _)| due >= began);
    let lateness = Samples::new(ticks.map(|(_, late)| late.as_secs_f64() * 1e3));
    let lateness = lateness.expect("the last tick is due after the load ends");
    Outcome::new(result)
        .with("p50", lateness.percentile(50))
        .with("p99", lateness.percentile(99))
        .with("max", lateness.percentile(100))
}

/// When each tick was due and how late it ran, up to the first after `ended`.
async fn record<A: Alarm>(
    first: Instant,
    ended: Arc<OnceLock<Instant>>,
) -> Vec<(Instant, Duration)> {
    let mut alarm = A::start(first).await;
    let mut ticks = Vec::with_capacity(4096);
    for due in schedule(first) {
        while Instant::now() < due {
            alarm.wait(due).await;
        }
        ticks.push((due, due.elapsed()));
        if ended.get().is_some_and(|&end| due >= end) {
            break;
        }
    }
    ticks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_counts_against_every_tick_that_fell_due_in_it() {
        let end = Instant::now();
        let ended = Arc::new(OnceLock::from(end));
        let probe = record::<ThreadAlarm>(end - PERIOD * 100, ended);
        let ticks = futures_lite::future::block_on(probe);
        assert_eq!(ticks.len(), 101);
        assert!(ticks.iter().all(|&(due, late)| late >= end - due));
    }
}
