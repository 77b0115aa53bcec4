//! Short jobs on a thread pool, and on a runtime's blocking pool.

use std::sync::mpsc;
use std::thread;

use crate::runtimes::{Gmp, Sendable, Tokio, Unwrapped, sum};
use crate::{Contender, Laps, Metric, Outcome, Params, Runtime, Target, Workload, on_runtimes};

const POOL_THREADS: usize = 2;
/// How many bursts each submitter makes in a lap, so that starting it costs little in comparison.
const BURSTS: u64 = 5;

/// The pools' workloads.
pub fn workloads() -> Vec<Workload> {
    let workload = |name, about, expected, size, times| {
        Workload::new(name, about, expected)
            .axis("submitters", &[1, 2, 8])
            .sizes(&[size])
            .max_size(1_000_000)
            .metric(Metric::time_per_op().target(Target::Times(times)))
    };
    let in_bursts: fn(Params) -> u64 = |p| BURSTS * total(p);
    vec![
        workload(
            "pool-burst",
            "Each thread submits {size} jobs to a pool of 2, then joins them",
            in_bursts,
            10_000,
            2.0,
        )
        .contender(Contender::subject("gmp", pool_burst::<gmp::pool::Pool>))
        .contender(Contender::reference("gmp-async", pool_burst::<Awaited>))
        .contender(Contender::peer("rayon", pool_burst::<rayon::ThreadPool>))
        .contender(Contender::java("Pools")),
        workload(
            "pool-one",
            "Each thread submits and joins {size} jobs, one at a time, on a pool of 2",
            total,
            2000,
            1.0,
        )
        .contender(Contender::subject("gmp", pool_one::<gmp::pool::Pool>))
        .contender(Contender::reference("gmp-async", pool_one::<Awaited>))
        .contender(Contender::peer("rayon", pool_one::<rayon::ThreadPool>))
        .contender(Contender::java("Pools")),
        workload(
            "blocking-burst",
            "A task on each P calls spawn_blocking {size} times, then joins the jobs",
            total,
            10_000,
            15.0,
        )
        .contenders(on_runtimes!(blocking_burst: Gmp, Tokio)),
        workload(
            "blocking-one",
            "A task on each P awaits {size} calls of spawn_blocking, one at a time",
            total,
            500,
            1.0,
        )
        .contenders(on_runtimes!(blocking_one: Gmp, Tokio)),
    ]
}

/// The sum of each submitter's jobs, which return their numbers from 1.
fn total(p: Params) -> u64 {
    p.procs as u64 * (p.size * (p.size + 1) / 2)
}

/// A pool of [`POOL_THREADS`] threads. Each method runs jobs 1 to `jobs`, and adds up their values.
trait Pool: Sync {
    fn start(p: Params) -> Self;
    fn burst(&self, jobs: u64) -> u64;
    fn one_by_one(&self, jobs: u64) -> u64;
}

impl Pool for gmp::pool::Pool {
    fn start(p: Params) -> Self {
        let room_for_all = p.procs * p.size as usize;
        Self::fixed("bench", POOL_THREADS, room_for_all).expect("the settings are valid")
    }

    fn burst(&self, jobs: u64) -> u64 {
        let submit = |n| self.submit(move || n).expect("there is room");
        let handles: Vec<_> = (1..=jobs).map(submit).collect();
        let values = handles.into_iter().map(|job| job.wait());
        values.map(|value| value.expect("a job failed")).sum()
    }

    fn one_by_one(&self, jobs: u64) -> u64 {
        let submit = |n| self.submit(move || n).expect("there is room");
        let values = (1..=jobs).map(|n| submit(n).wait());
        values.map(|value| value.expect("a job failed")).sum()
    }
}

/// The same pool from async code. It is built outside the runtime, which each job must then enter.
struct Awaited(gmp::pool::Pool, Gmp);

impl Awaited {
    fn submit(&self, value: u64) -> Unwrapped<gmp::pool::JobHandle<u64>> {
        self.0.submit(move || value).expect("there is room").into()
    }
}

impl Pool for Awaited {
    fn start(p: Params) -> Self {
        Self(Pool::start(p), Gmp::start(1))
    }

    fn burst(&self, jobs: u64) -> u64 {
        let submit_all = || Vec::from_iter((1..=jobs).map(|n| self.submit(n)));
        self.1.block_on(async { sum(submit_all()).await })
    }

    fn one_by_one(&self, jobs: u64) -> u64 {
        self.1.block_on(sum((1..=jobs).map(|n| self.submit(n))))
    }
}

/// Its `spawn` gives no handle, so each submitter collects its values through one channel.
impl Pool for rayon::ThreadPool {
    fn start(_: Params) -> Self {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(POOL_THREADS);
        builder.build().expect("rayon did not start")
    }

    fn burst(&self, jobs: u64) -> u64 {
        let (sender, values) = mpsc::channel();
        (1..=jobs).for_each(|n| send_from(self, &sender, n));
        values.iter().take(jobs as usize).sum()
    }

    fn one_by_one(&self, jobs: u64) -> u64 {
        let (sender, values) = mpsc::channel();
        let run = |n| {
            send_from(self, &sender, n);
            values.recv().expect("a sender is alive")
        };
        (1..=jobs).map(run).sum()
    }
}

fn send_from(pool: &rayon::ThreadPool, sender: &mpsc::Sender<u64>, value: u64) {
    let sender = sender.clone();
    pool.spawn(move || sender.send(value).expect("the submitter is waiting"));
}

fn pool_burst<P: Pool>(p: Params) -> Outcome {
    let bursts = |pool: &P| (0..BURSTS).map(|_| pool.burst(p.size)).sum();
    on_threads(p, BURSTS * p.size, bursts)
}

fn pool_one<P: Pool>(p: Params) -> Outcome {
    on_threads(p, p.size, |pool: &P| pool.one_by_one(p.size))
}

/// Times laps in which each submitter runs `submit`, which is `jobs` jobs.
fn on_threads<P: Pool>(p: Params, jobs: u64, submit: impl Fn(&P) -> u64 + Sync) -> Outcome {
    let pool = P::start(p);
    let mut laps = Laps::new(p.procs as u64 * jobs);
    while laps.another() {
        laps.finish(thread::scope(|scope| {
            let start = |_| scope.spawn(|| submit(&pool));
            let submitters: Vec<_> = (0..p.procs).map(start).collect();
            let sums = submitters.into_iter().map(|thread| thread.join());
            sums.map(|sum| sum.expect("a submitter failed")).sum()
        }));
    }
    laps.outcome()
}

/// A runtime with a blocking pool.
trait Blocking: Runtime {
    fn spawn_blocking(work: impl FnOnce() -> u64 + Sendable) -> Self::Task<u64>;
}

impl Blocking for Gmp {
    fn spawn_blocking(work: impl FnOnce() -> u64 + Sendable) -> Self::Task<u64> {
        gmp::task::spawn_blocking(work).into()
    }
}

impl Blocking for Tokio {
    fn spawn_blocking(work: impl FnOnce() -> u64 + Sendable) -> Self::Task<u64> {
        tokio::task::spawn_blocking(work).into()
    }
}

fn blocking_burst<R: Blocking>(p: Params) -> Outcome {
    on_tasks::<R, _>(p, move || async move {
        let jobs: Vec<_> = (1..=p.size).map(|n| R::spawn_blocking(move || n)).collect();
        sum(jobs).await
    })
}

fn blocking_one<R: Blocking>(p: Params) -> Outcome {
    on_tasks::<R, _>(p, move || async move {
        let mut sum = 0;
        for n in 1..=p.size {
            sum += R::spawn_blocking(move || n).await;
        }
        sum
    })
}

/// Times laps in which a task for each P runs `submitter`, which is `p.size` jobs.
fn on_tasks<R: Runtime, F>(p: Params, submitter: impl Fn() -> F + Sendable) -> Outcome
where
    F: Future<Output = u64> + Sendable,
{
    R::start(p.procs).run(async move {
        let mut laps = Laps::new(p.procs as u64 * p.size);
        while laps.another() {
            let tasks: Vec<_> = (0..p.procs).map(|_| R::spawn(submitter())).collect();
            laps.finish(sum(tasks).await);
        }
        laps.outcome()
    })
}
