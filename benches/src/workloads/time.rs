//! Timers: their cost, their precision, and their promptness beside stuck
//! tasks. The twins are in `go/time.go`. async-executor uses async-io's timers,
//! as smol does.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_io::Timer;
use futures_lite::FutureExt;

use super::handoff::{Load, probe_backlog, probe_blocked, probe_computing};
use crate::Target::{Times, TimesOf, WithinOfBest};
use crate::probe::Alarm;
use crate::runtimes::{AsyncExecutor, Tokio, WithHandoff, sum};
use crate::signal::Signal;
use crate::stats::Samples;
use crate::{Contender, Laps, Metric, Outcome, Params, Runtime, Workload, on_runtimes, process};

/// How many timeouts each task arms and cancels in a lap.
const TIMEOUTS: u64 = 1000;

/// How many sleeps give one median lateness.
const NAPS: u64 = 300;

/// The period of the task in an otherwise idle process.
const HEARTBEAT: Duration = Duration::from_millis(5);

/// A runtime with its usual timers.
trait Timed: Runtime {
    fn sleep_until(deadline: Instant) -> impl Future + Send;

    /// Whether `future` finished within `limit`.
    fn timeout(limit: Duration, future: impl Future + Send) -> impl Future<Output = bool> + Send;
}

impl<const ON: bool> Timed for WithHandoff<ON> {
    fn sleep_until(deadline: Instant) -> impl Future + Send {
        gmp::time::sleep_until(deadline.into())
    }

    async fn timeout(limit: Duration, future: impl Future + Send) -> bool {
        gmp::time::timeout(limit, future).await.is_ok()
    }
}

impl Timed for Tokio {
    fn sleep_until(deadline: Instant) -> impl Future + Send {
        tokio::time::sleep_until(deadline.into())
    }

    async fn timeout(limit: Duration, future: impl Future + Send) -> bool {
        tokio::time::timeout(limit, future).await.is_ok()
    }
}

impl Timed for AsyncExecutor {
    fn sleep_until(deadline: Instant) -> impl Future + Send {
        Timer::at(deadline)
    }

    fn timeout(limit: Duration, future: impl Future + Send) -> impl Future<Output = bool> + Send {
        let finished = async {
            future.await;
            true
        };
        finished.or(async move {
            Timer::after(limit).await;
            false
        })
    }
}

/// Wakes the hand-off probe by a timer of the runtime `R`.
struct OwnTimer<R>(std::marker::PhantomData<fn() -> R>);

impl<R: Timed> Alarm for OwnTimer<R> {
    async fn start(_first: Instant) -> Self {
        Self(std::marker::PhantomData)
    }

    async fn wait(&mut self, due: Instant) {
        R::sleep_until(due).await;
    }
}

/// The timer workloads.
pub fn workloads() -> Vec<Workload> {
    let cpu = || Metric::lower("cpu", "% of a core");
    let workloads = [
        Workload::new(
            "timeout",
            "{size} tasks arm and cancel a timeout around a yield",
            |p| p.size * TIMEOUTS,
        )
        .sizes(&[2, 200])
        .metric(Metric::time_per_op().target(Times(2.5)))
        .contenders(on_runtimes!(arm_and_cancel: Gmp, Tokio, AsyncExecutor)),
        Workload::new(
            "timers",
            "{size} timers are all pending, then all fire",
            |p| p.size,
        )
        .sizes(&[10_000, 1_000_000])
        .metric(Metric::time_per_op().target_when(|p| p.size >= 1_000_000, Times(2.0)))
        .metric(Metric::lower("memory", "MiB").target_when(|p| p.size >= 1_000_000, Times(1.0)))
        .contenders(on_runtimes!(pending_then_firing: Gmp, GmpNoHandoff, Tokio, AsyncExecutor)),
        Workload::new("lateness", "How late a sleep of {size} µs ends", |_| NAPS)
            .sizes(&[300])
            .metric(Metric::lower("p50", "µs").target(WithinOfBest(20.0)))
            .metric(Metric::lower("p99", "µs"))
            .contenders(on_runtimes!(lateness: Gmp, Tokio, AsyncExecutor)),
        Workload::new(
            "heartbeat",
            "CPU for one task that wakes every 5 ms, {size} times",
            |p| p.size,
        )
        .sizes(&[100])
        .smoke_size(2)
        .metric(cpu().target(TimesOf("go", 1.0)))
        .contenders(on_runtimes!(heartbeat: Gmp, Tokio, AsyncExecutor)),
        Workload::new(
            "trickle",
            "CPU for {size} sleeps that end evenly over half a second",
            |p| p.size,
        )
        .sizes(&[20_000])
        .metric(cpu())
        .contenders(on_runtimes!(trickle: Gmp, Tokio, AsyncExecutor)),
        Load::Blocked
            .workload("timer-probe-blocked")
            .contenders(on_runtimes!(blocked: Gmp, Tokio)),
        Load::Computing
            .workload("timer-probe-computing")
            .contenders(on_runtimes!(computing: Gmp, Tokio)),
        Load::Backlog
            .workload("timer-probe-backlog")
            .contenders(on_runtimes!(backlog: Gmp, Tokio)),
    ];
    Vec::from(workloads.map(|workload| workload.contender(Contender::go())))
}

fn arm_and_cancel<R: Timed>(Params { procs, size }: Params) -> Outcome {
    let task = |_| {
        R::spawn(async {
            let mut finished = 0;
            for _ in 0..TIMEOUTS {
                finished += u64::from(R::timeout(Duration::from_secs(30), R::yield_now()).await);
            }
            finished
        })
    };
    R::start(procs).run(async move {
        let mut laps = Laps::new(size * TIMEOUTS);
        while laps.another() {
            laps.finish(sum(Vec::from_iter((0..size).map(task))).await);
        }
        laps.outcome()
    })
}

/// Spawns a task for each of `count` deadlines, which cover `window` from
/// `first` in no order. Returns once each has been polled.
async fn spawn_sleepers<R: Timed>(
    count: u64,
    first: Instant,
    window: Duration,
) -> Vec<R::Task<()>> {
    static UNSTARTED: AtomicU64 = AtomicU64::new(0);
    static ALL_STARTED: LazyLock<Signal> = LazyLock::new(Signal::default);
    // ORDERING: Relaxed, a count that publishes nothing.
    UNSTARTED.store(count, Relaxed);
    let window = window.as_nanos() as u64;
    let task = |index: u64| {
        let scattered = index.wrapping_mul(0x9E37_79B9_7F4A_7C15) % window;
        let deadline = first + Duration::from_nanos(scattered);
        R::spawn(async move {
            if UNSTARTED.fetch_sub(1, Relaxed) == 1 {
                ALL_STARTED.raise();
            }
            R::sleep_until(deadline).await;
        })
    };
    let tasks = Vec::from_iter((0..count).map(task));
    ALL_STARTED.wait().await;
    tasks
}

async fn count_ended(tasks: Vec<impl Future>) -> u64 {
    let ended = |task| async {
        task.await;
        1
    };
    sum(tasks.into_iter().map(ended)).await
}

/// Times the arming and the firing, and leaves out the idle wait between them.
/// The deadlines are closer together than any runtime can fire them.
fn pending_then_firing<R: Timed>(Params { procs, size }: Params) -> Outcome {
    R::start(procs).run(async move {
        let start = Instant::now();
        let first = start + Duration::from_nanos(size * 1200);
        let tasks = spawn_sleepers::<R>(size, first, Duration::from_nanos(size * 10)).await;
        let idle = first.saturating_duration_since(Instant::now());
        let ended = count_ended(tasks).await;
        let busy = start.elapsed() - idle;
        Outcome::new(ended)
            .with("time", busy.as_nanos() as f64 / size as f64)
            .with("memory", process::peak_mebibytes())
    })
}

fn lateness<R: Timed>(Params { procs, size }: Params) -> Outcome {
    R::start(procs).run(async move {
        let mut late = Vec::new();
        for _ in 0..NAPS {
            let due = Instant::now() + Duration::from_micros(size);
            R::sleep_until(due).await;
            late.extend(Instant::now().checked_duration_since(due));
        }
        let micros = Samples::new(late.iter().map(|late| late.as_secs_f64() * 1e6));
        let micros = micros.expect("every sleep ended early");
        Outcome::new(late.len() as u64)
            .with("p50", micros.median())
            .with("p99", micros.percentile(99))
    })
}

/// Reports the whole process's share of a core during `work`.
async fn with_cpu(work: impl Future<Output = u64>) -> Outcome {
    let (start, before) = (Instant::now(), process::cpu_time_of(""));
    let result = work.await;
    let used =
        process::cpu_time_of("").map(|after| after.saturating_sub(before.unwrap_or_default()));
    let share = used.map(|used| 100.0 * used.div_duration_f64(start.elapsed()));
    Outcome::new(result).with("cpu", share)
}

fn heartbeat<R: Timed>(Params { procs, size }: Params) -> Outcome {
    R::start(procs).run(with_cpu(async move {
        let start = Instant::now();
        let mut beats = 0;
        while beats < size {
            beats += 1;
            R::sleep_until(start + HEARTBEAT * beats as u32).await;
        }
        beats
    }))
}

fn trickle<R: Timed>(Params { procs, size }: Params) -> Outcome {
    const WINDOW: Duration = Duration::from_millis(500);
    R::start(procs).run(async move {
        let first = Instant::now() + WINDOW;
        let tasks = spawn_sleepers::<R>(size, first, WINDOW).await;
        R::sleep_until(first).await;
        with_cpu(count_ended(tasks)).await
    })
}

fn blocked<R: Timed>(params: Params) -> Outcome {
    probe_blocked::<R, OwnTimer<R>>(params)
}

fn computing<R: Timed>(params: Params) -> Outcome {
    probe_computing::<R, OwnTimer<R>>(params)
}

fn backlog<R: Timed>(params: Params) -> Outcome {
    probe_backlog::<R, OwnTimer<R>>(params)
}
