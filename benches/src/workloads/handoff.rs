//! What a stuck task does to the others, and what watching for one costs. The
//! twins are in `go/handoff.go`.
//!
//! The three `probe_*` functions and [`Load::workload`] take any [`Alarm`].

use std::thread;
use std::time::{Duration, Instant};

use futures_lite::future;

use super::scheduler::yield_in_turn;
use crate::Target::{Bound, TimesOf, WithinPercentOf};
use crate::compute::Computation;
use crate::probe::{self, Alarm, ThreadAlarm};
use crate::process::{self, Spinner};
use crate::runtimes::{Gmp, GmpNoHandoff, sum};
use crate::{Contender, Metric, Outcome, Params, Runtime, Workload, on_runtimes};

/// How many long calls each P's task makes, one after another.
const CALLS: u64 = 5;

/// The length of each call in a backlog or a batch.
const JOB: Duration = Duration::from_millis(20);

/// Part of the name of gmp's monitor thread.
const SYSMON: &str = "sysmon";

/// What keeps the Ps busy while the probe runs.
#[derive(Clone, Copy, Debug)]
pub enum Load {
    /// See [`probe_blocked`].
    Blocked,
    /// See [`probe_computing`].
    Computing,
    /// See [`probe_backlog`].
    Backlog,
}

impl Load {
    /// This load's workload, with its targets and no contenders yet.
    pub fn workload(self, name: &'static str) -> Workload {
        let calls = |p: Params| p.procs as u64 * CALLS;
        let (workload, size, times_go) = match self {
            Self::Blocked => {
                let about = "A task's delay while every P is in {size} ms blocking calls";
                (Workload::new(name, about, calls), 100, 7.0)
            }
            Self::Computing => {
                let about = "A task's delay while every P is in {size} ms computations";
                (Workload::new(name, about, calls), 100, 7.0)
            }
            Self::Backlog => {
                let about = "A task's delay behind a backlog of 20 ms computations, {size} per P";
                (
                    Workload::new(name, about, |p| p.procs as u64 * p.size),
                    50,
                    4.0,
                )
            }
        };
        let bound = match self {
            Self::Blocked => Bound(|_| 2.0),
            Self::Computing => Bound(|_| 3.0),
            Self::Backlog => Bound(|_| 5.0),
        };
        let p99 = Metric::lower("p99", "ms").target(TimesOf("go", times_go));
        workload
            .sizes(&[size])
            .smoke_size(1)
            .metric(p99.target(bound))
            .metric(Metric::lower("max", "ms"))
    }
}

/// The hand-off workloads.
pub fn workloads() -> Vec<Workload> {
    let threads = || Metric::lower("threads", "");
    let few_threads = || threads().target(Bound(|p| (2 * p.procs + 4) as f64));
    let elapsed = || Metric::lower("elapsed", "ms");
    let cpu = || Metric::lower("cpu", "% of a core");
    vec![
        Load::Blocked
            .workload("probe-blocked")
            .contenders(
                on_runtimes!(probe_blocked<ThreadAlarm>: Gmp, GmpNoHandoff, Tokio, AsyncExecutor),
            )
            .contender(Contender::go()),
        Load::Computing
            .workload("probe-computing")
            .contenders(
                on_runtimes!(probe_computing<ThreadAlarm>: Gmp, GmpNoHandoff, Tokio, AsyncExecutor),
            )
            .contender(Contender::go()),
        Load::Backlog
            .workload("probe-backlog")
            .contenders(
                on_runtimes!(probe_backlog<ThreadAlarm>: Gmp, GmpNoHandoff, Tokio, AsyncExecutor),
            )
            .contender(Contender::go()),
        Workload::new(
            "sleepers",
            "{size} tasks each call thread::sleep for 20 ms",
            |p| p.size,
        )
        .axis("Ps", &[2])
        .sizes(&[200])
        .smoke_size(2)
        .metric(elapsed().target(TimesOf("go", 1.0)))
        .contenders(on_runtimes!(sleepers: Gmp, GmpNoHandoff, Tokio))
        .contender(Contender::go()),
        Workload::new(
            "compute-batch",
            "A batch of {size} computations of 20 ms",
            |p| p.size,
        )
        .sizes(&[100])
        .smoke_size(2)
        .metric(elapsed().target(WithinPercentOf(GmpNoHandoff::NAME, 5.0)))
        .metric(few_threads())
        .contenders(on_runtimes!(compute_batch: Gmp))
        .contender(Contender::reference(
            GmpNoHandoff::NAME,
            compute_batch::<GmpNoHandoff>,
        )),
        Workload::new(
            "crowded",
            "{size} tasks of 20 µs while 4 other processes spin",
            |p| p.size,
        )
        .sizes(&[10_000])
        .metric(few_threads())
        .contenders(on_runtimes!(crowded: Gmp, GmpNoHandoff)),
        Workload::new(
            "sysmon-busy",
            "Sysmon's CPU over {size} ms of busy Ps and no stalls",
            |_| 1,
        )
        .sizes(&[500])
        .metric(cpu().target(Bound(|_| 1.5)))
        .contender(Gmp::contender(sysmon_busy)),
        Workload::new(
            "sysmon-idle",
            "Sysmon's CPU over {size} ms of idle Ps",
            |_| 1,
        )
        .sizes(&[300])
        .metric(cpu().target(Bound(|_| 0.0)))
        .contender(Gmp::contender(sysmon_idle)),
    ]
}

/// Spawns `tasks` tasks that each make `calls` calls, and counts the calls.
async fn make_calls<R: Runtime>(
    tasks: u64,
    calls: u64,
    call: impl Fn() + Copy + Send + 'static,
) -> u64 {
    let task = move |_| {
        R::spawn(async move {
            let mut made = 0;
            loop {
                call();
                made += 1;
                if made == calls {
                    return made;
                }
                R::yield_now().await;
            }
        })
    };
    sum(Vec::from_iter((0..tasks).map(task))).await
}

/// The probe beside a task for each P that blocks for `size` ms at a time.
pub fn probe_blocked<R: Runtime, A: Alarm>(Params { procs, size }: Params) -> Outcome {
    let block = move || thread::sleep(Duration::from_millis(size));
    probe::beside::<R, A>(procs, make_calls::<R>(procs as u64, CALLS, block))
}

/// The probe beside a task for each P that computes for `size` ms at a time.
pub fn probe_computing<R: Runtime, A: Alarm>(Params { procs, size }: Params) -> Outcome {
    let job = Computation::lasting(Duration::from_millis(size));
    probe::beside::<R, A>(
        procs,
        make_calls::<R>(procs as u64, CALLS, move || job.run()),
    )
}

/// The probe beside `size` computations for each P, all spawned at once.
pub fn probe_backlog<R: Runtime, A: Alarm>(Params { procs, size }: Params) -> Outcome {
    let job = Computation::lasting(JOB);
    probe::beside::<R, A>(
        procs,
        make_calls::<R>(procs as u64 * size, 1, move || job.run()),
    )
}

/// Runs `load` and reports its `elapsed` ms.
async fn timed(load: impl Future<Output = u64>) -> Outcome {
    let start = Instant::now();
    Outcome::new(load.await).with("elapsed", start.elapsed().as_secs_f64() * 1e3)
}

fn sleepers<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    R::start(procs).run(timed(make_calls::<R>(size, 1, || thread::sleep(JOB))))
}

/// Times `size` computations, and reports the most `threads` that the process
/// had, this one included. Spare threads outlive the gap between two looks.
fn count_threads<R: Runtime>(Params { procs, size }: Params, length: Duration) -> Outcome {
    let (runtime, job) = (R::start(procs), Computation::lasting(length));
    let mut load = runtime.spawn_from_outside(timed(make_calls::<R>(size, 1, move || job.run())));
    let mut most = None;
    loop {
        thread::sleep(Duration::from_millis(10));
        let outcome = future::block_on(future::poll_once(&mut load));
        most = most.into_iter().chain(process::threads()).reduce(f64::max);
        if let Some(outcome) = outcome {
            return outcome.with("threads", most);
        }
    }
}

fn compute_batch<R: Runtime>(params: Params) -> Outcome {
    count_threads::<R>(params, JOB)
}

fn crowded<R: Runtime>(params: Params) -> Outcome {
    let _crowd = [(); 4].map(|()| Spinner::start().expect("a spinner did not start"));
    count_threads::<R>(params, Duration::from_micros(20))
}

/// Reports sysmon's share of a core during `work`, whose result it passes on.
fn sysmon_cpu(work: impl FnOnce() -> u64) -> Outcome {
    let (start, before) = (Instant::now(), process::cpu_time_of(SYSMON));
    let result = work();
    let used = process::cpu_time_of(SYSMON).map(|after| after - before.unwrap_or_default());
    let share = used.map(|used| 100.0 * used.div_duration_f64(start.elapsed()));
    Outcome::new(result).with("cpu", share)
}

fn sysmon_busy(Params { procs, size }: Params) -> Outcome {
    sysmon_beside_busy_ps(&Gmp::start(procs), procs, size)
}

/// Reports sysmon's share of a core while every P runs short tasks for `millis`. The result is 1.
pub fn sysmon_beside_busy_ps(runtime: &Gmp, procs: usize, millis: u64) -> Outcome {
    let end = Instant::now() + Duration::from_millis(millis);
    let busy = move |_| {
        runtime.spawn_from_outside(async move {
            while Instant::now() < end {
                assert_eq!(yield_in_turn::<Gmp>(10, 100).await, 1000);
            }
            1
        })
    };
    let tasks = Vec::from_iter((0..4 * procs).map(&busy));
    sysmon_cpu(|| future::block_on(sum(tasks)) / (4 * procs as u64))
}

fn sysmon_idle(Params { procs, size }: Params) -> Outcome {
    let runtime = Gmp::start(procs);
    let result = runtime.run(yield_in_turn::<Gmp>(1, 1));
    // Time for sysmon to see that the work has ended.
    thread::sleep(Duration::from_millis(50));
    sysmon_cpu(|| {
        thread::sleep(Duration::from_millis(size));
        result
    })
}
