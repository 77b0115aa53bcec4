//! Measuring one burst: its time, its memory, its longest pause, and what it leaves resident.

use std::hint::black_box;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::runtimes::Gmp;
use crate::{Outcome, Params, Runtime, process};

const MIB: f64 = (1 << 20) as f64;
/// How long it has to come back.
const PATIENCE: Duration = Duration::from_secs(8);
/// How long it is watched after that, to see the end of the fall.
const LINGER: Duration = Duration::from_millis(100);

/// Memory has come back once no more MiB than this are left: a few per cent of a large burst.
pub fn residue(Params { size, .. }: Params) -> f64 {
    4.0 + 5.0 * size as f64 / MIB
}

/// Many items that are all alive at once, and then end.
pub trait Burst: 'static {
    /// Calls [`Gauge::full`] while all `size` are alive, and returns how many ended properly.
    fn run(size: u64, gauge: &'static Gauge) -> impl Future<Output = u64> + Send;
}

/// What a [`Burst`] reports to.
#[derive(Debug)]
pub struct Gauge(Mutex<Readings>);

#[derive(Debug)]
struct Readings {
    last_step: Instant,
    longest_step: Duration,
    busy: Duration,
    resident_when_full: Option<f64>,
}

impl Gauge {
    /// Ends a step of some hundred items, which should take well under a millisecond.
    pub fn step(&self) {
        let (mut readings, now) = (self.0.lock().unwrap(), Instant::now());
        let step = now.saturating_duration_since(readings.last_step);
        readings.last_step = readings.last_step.max(now);
        readings.longest_step = readings.longest_step.max(step);
        readings.busy += step;
    }

    /// Notes the memory, and stops the clock until `resume`.
    pub fn full(&self, resume: Instant) {
        let mut readings = self.0.lock().unwrap();
        readings.resident_when_full = process::resident_bytes();
        readings.last_step = resume.max(Instant::now());
    }
}

pub fn burst<B: Burst>(Params { procs, size }: Params) -> Outcome {
    Gmp::start(procs).run(measure::<B>(size))
}

/// Also waits for the memory, in a task that keeps the runtime from ever being idle for long.
pub fn burst_and_return<B: Burst>(params: Params) -> Outcome {
    Gmp::start(params.procs).run(async move {
        let before = process::resident_bytes();
        let outcome = measure::<B>(params.size).await;
        let kept = || Some((process::resident_bytes()? - before?).max(0.0) / MIB);
        let (ended, mut longest) = (Instant::now(), Duration::ZERO);
        let mut back_after = Duration::ZERO;
        while ended.elapsed() < PATIENCE.min(back_after + LINGER) {
            let due = Instant::now() + Duration::from_millis(1);
            gmp::time::sleep_until(due.into()).await;
            // Too large for a thread's cache, so it waits for any lock in the allocator.
            black_box(vec![1_u8; 4096]);
            longest = longest.max(due.elapsed());
            if kept() > Some(residue(params)) {
                back_after = ended.elapsed();
            }
        }
        (outcome.with("kept", kept()))
            .with("back-after", back_after.as_secs_f64())
            .with("pause-after", longest.as_secs_f64() * 1e3)
    })
}

async fn measure<B: Burst>(size: u64) -> Outcome {
    let before = process::resident_bytes();
    let gauge = &*Box::leak(Box::new(Gauge(Mutex::new(Readings {
        last_step: Instant::now(),
        longest_step: Duration::ZERO,
        busy: Duration::ZERO,
        resident_when_full: None,
    }))));
    let ended = B::run(size, gauge).await;
    gauge.step();
    let readings = gauge.0.lock().unwrap();
    let growth = (readings.resident_when_full.zip(before)).map(|(full, before)| full - before);
    Outcome::new(u64::from(ended == size))
        .with("time", readings.busy.as_nanos() as f64 / size as f64)
        .with("memory", growth.map(|growth| growth / size as f64))
        .with("pause", readings.longest_step.as_secs_f64() * 1e3)
}
