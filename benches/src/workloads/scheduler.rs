//! Spawning, joining, yielding and waking. The twins are in `go/scheduler.go`.

use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{iter, thread};

use crossbeam_utils::CachePadded;
use futures_lite::future;

use crate::Target::{Bound, Times, TimesOf};
use crate::compute::Computation;
use crate::runtimes::{GmpNoHandoff, sum};
use crate::signal::Signal;
use crate::{Contender, Laps, Metric, Outcome, Params, Runtime, Workload, on_runtimes, process};

/// Yields, or round trips, of each task in a lap: enough to hide its spawn.
const TURNS: u64 = 1000;

/// The scheduler's workloads.
pub fn workloads() -> Vec<Workload> {
    let time = |times| Metric::time_per_op().target(Times(times));
    let indices = |p: Params| sum_below(p.size);
    let with_twins = [
        Workload::new(
            "spawn-burst",
            "Spawn a burst of {size} tasks, then join them",
            indices,
        )
        .sizes(&[10_000, 100_000])
        .metric(time(4.0))
        .contenders(on_runtimes!(spawn_warm)),
        Workload::new(
            "spawn-batch",
            "Spawn and join in batches of {size}",
            indices,
        )
        .sizes(&[100])
        .metric(time(3.0))
        .contenders(on_runtimes!(spawn_warm)),
        Workload::new(
            "spawn-cold",
            "A process's first burst of {size} spawns",
            indices,
        )
        .sizes(&[1000, 100_000])
        .metric(time(1.0))
        .contenders(on_runtimes!(spawn_cold)),
        Workload::new(
            "spawn-chain",
            "Each of {size} tasks spawns the next",
            indices,
        )
        .sizes(&[1000, 100_000])
        .metric(time(3.0))
        .contenders(on_runtimes!(spawn_chain)),
        Workload::new(
            "spawn-block-on",
            "block_on's own future spawns and awaits {size} tasks, one at a time",
            indices,
        )
        .sizes(&[100])
        .metric(Metric::time_per_op().target(TimesOf("tokio", 5.0)))
        .contenders(on_runtimes!(spawn_block_on)),
        Workload::new("yield", "{size} tasks yield in turn", |p| p.size * TURNS)
            .sizes(&[200, 800])
            .metric(time(3.0))
            .contenders(on_runtimes!(yielding)),
        Workload::new("fib", "fib({size}) with a task for each call", |p| {
            fibonacci(p.size)
        })
        .sizes(&[15, 25])
        .max_size(40)
        .metric(time(3.0))
        .contenders(on_runtimes!(fib)),
        Workload::new(
            "skynet",
            "A ten-way tree of tasks with {size} leaves",
            indices,
        )
        .sizes(&[10_000, 1_000_000])
        .metric(time(3.0))
        .metric(Metric::lower("peak", "MiB").target_when(|p| p.size >= 1_000_000, Times(5.0)))
        .contenders(on_runtimes!(skynet)),
        Workload::new("wake-pairs", "{size} pairs of tasks wake each other", |p| {
            2 * p.size * TURNS
        })
        .sizes(&[10, 200])
        .metric(time(1.2))
        .contenders(on_runtimes!(wake_pairs)),
        Workload::new("parked", "The memory of {size} parked tasks", |p| p.size)
            .sizes(&[1_000_000])
            .metric(Metric::lower("memory", "B/task").target(Bound(|_| 128.0)))
            .contenders(on_runtimes!(parked)),
        Workload::new(
            "unequal",
            "{size} tasks of 10 µs to 1 ms, spawned from one P",
            indices,
        )
        .axis("Ps", &[2])
        .sizes(&[200, 1000])
        .metric(Metric::higher("speed-up", "x 1 P").target(Bound(|p| 0.95 * p.procs as f64)))
        .contender(Contender::subject(
            GmpNoHandoff::NAME,
            unequal::<GmpNoHandoff>,
        ))
        .contenders(on_runtimes!(unequal: Tokio, AsyncExecutor)),
    ];
    // Without cgo, no thread of a Go program is outside its runtime.
    let outside = Workload::new(
        "spawn-outside",
        "Two outside threads each spawn and join {size} tasks",
        |p| 2 * sum_below(p.size),
    )
    .sizes(&[1000, 100_000])
    .metric(time(4.0))
    .contenders(on_runtimes!(spawn_outside:
        Gmp, GmpNoHandoff, Tokio, AsyncExecutor, AsyncExecutorStatic));

    let mut all = Vec::from(with_twins.map(|workload| workload.contender(Contender::go())));
    all.insert(2, outside);
    all
}

fn sum_below(n: u64) -> u64 {
    n * (n - 1) / 2
}

fn fibonacci(n: u64) -> u64 {
    (0..n).fold((0, 1), |(a, b), _| (b, a + b)).0
}

async fn spawn_and_join<R: Runtime>(size: u64, mut laps: Laps) -> Outcome {
    let mut tasks = Vec::with_capacity(size as usize);
    while laps.another() {
        tasks.extend((0..size).map(|index| R::spawn(async move { index })));
        laps.finish(sum(tasks.drain(..)).await);
    }
    laps.outcome()
}

fn spawn_warm<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    R::start(procs).run(async move { spawn_and_join::<R>(size, Laps::new(size)).await })
}

fn spawn_cold<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    R::start(procs).run(async move { spawn_and_join::<R>(size, Laps::cold(size)).await })
}

fn spawn_outside<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    let runtime = R::start(procs);
    let burst = |tasks: &mut Vec<R::Task<u64>>| {
        tasks.extend((0..size).map(|index| runtime.spawn_from_outside(async move { index })));
        future::block_on(sum(tasks.drain(..)))
    };
    thread::scope(|scope| {
        let (start, started) = mpsc::channel();
        let (finish, finished) = mpsc::channel();
        scope.spawn(move || {
            let mut tasks = Vec::new();
            started
                .iter()
                .try_for_each(|()| finish.send(burst(&mut tasks)))
        });
        let (mut tasks, mut laps) = (Vec::new(), Laps::new(2 * size));
        while laps.another() {
            start.send(()).expect("the other thread failed");
            laps.finish(burst(&mut tasks) + finished.recv().expect("the other thread failed"));
        }
        laps.outcome()
    })
}

fn spawn_chain<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    #[derive(Default)]
    struct End {
        total: AtomicU64,
        reached: Signal,
    }

    fn link<R: Runtime>(index: u64, total: u64, end: Arc<End>) {
        R::spawn_detached(async move {
            if index == 0 {
                // ORDERING: Relaxed, published by the signal.
                end.total.store(total, Relaxed);
                end.reached.raise();
            } else {
                link::<R>(index - 1, total + index, end);
            }
        });
    }

    R::start(procs).run(async move {
        let mut laps = Laps::new(size);
        while laps.another() {
            let end = Arc::new(End::default());
            link::<R>(size - 1, 0, Arc::clone(&end));
            end.reached.wait().await;
            laps.finish(end.total.load(Relaxed));
        }
        laps.outcome()
    })
}

fn spawn_block_on<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    R::start(procs).block_on(async {
        let mut laps = Laps::new(size);
        while laps.another() {
            // The iterator is lazy: each task is spawned once the last is joined.
            laps.finish(sum((0..size).map(|index| R::spawn(async move { index }))).await);
        }
        laps.outcome()
    })
}

/// Times laps of `ops` operations, each lap a future that the root task awaits.
pub fn time_laps<R: Runtime, F: Future<Output = u64> + Send>(
    procs: usize,
    ops: u64,
    mut lap: impl FnMut() -> F + Send + 'static,
) -> Outcome {
    R::start(procs).run(async move {
        let mut laps = Laps::new(ops);
        while laps.another() {
            laps.finish(lap().await);
        }
        laps.outcome()
    })
}

/// Spawns `tasks` tasks that each yield `turns` times, and counts the yields.
pub async fn yield_in_turn<R: Runtime>(tasks: u64, turns: u64) -> u64 {
    let task = |_| {
        R::spawn(async move {
            let mut yields = 0;
            while yields < turns {
                R::yield_now().await;
                yields += 1;
            }
            yields
        })
    };
    sum(Vec::from_iter((0..tasks).map(task))).await
}

fn yielding<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    time_laps::<R, _>(procs, size * TURNS, move || yield_in_turn::<R>(size, TURNS))
}

fn fib<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    fn call<R: Runtime>(n: u64) -> R::Task<u64> {
        R::spawn(async move {
            if n < 2 {
                return n;
            }
            let (left, right) = (call::<R>(n - 1), call::<R>(n - 2));
            left.await + right.await
        })
    }
    time_laps::<R, _>(procs, 2 * fibonacci(size + 1) - 1, move || call::<R>(size))
}

fn skynet<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    /// The first leaf and the number of leaves under each child of a node.
    fn children(first: u64, leaves: u64) -> impl Iterator<Item = (u64, u64)> {
        let each = leaves.div_ceil(10);
        (0..leaves.div_ceil(each)).map(move |i| (first + i * each, each.min(leaves - i * each)))
    }

    fn nodes(leaves: u64) -> u64 {
        match leaves {
            1 => 1,
            _ => {
                1 + children(0, leaves)
                    .map(|(_, leaves)| nodes(leaves))
                    .sum::<u64>()
            }
        }
    }

    fn node<R: Runtime>((first, leaves): (u64, u64)) -> R::Task<u64> {
        R::spawn(async move {
            if leaves == 1 {
                return first;
            }
            let mut total = 0;
            for child in Vec::from_iter(children(first, leaves).map(node::<R>)) {
                total += child.await;
            }
            total
        })
    }

    time_laps::<R, _>(procs, nodes(size), move || node::<R>((0, size)))
        .with("peak", process::peak_mebibytes())
}

fn wake_pairs<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    async fn player(signals: Arc<CachePadded<[Signal; 2]>>, side: usize) -> u64 {
        let mut wakes = 0;
        while wakes < TURNS {
            signals[side].wait().await;
            wakes += 1;
            signals[1 - side].raise();
        }
        wakes
    }

    let pair = |_| {
        let signals = Arc::<CachePadded<[Signal; 2]>>::default();
        signals[0].raise();
        [0, 1].map(|side| R::spawn(player(Arc::clone(&signals), side)))
    };
    time_laps::<R, _>(procs, 2 * size * TURNS, move || {
        sum(Vec::from_iter((0..size).flat_map(pair)))
    })
}

fn parked<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    /// Few enough at a time that the run queues' growth is not counted.
    const BATCH: usize = 200;
    static STARTED: AtomicU64 = AtomicU64::new(0);

    // What the tasks wait on, and their handles, are resident beforehand.
    let signals = iter::repeat_with(Signal::default).take(size as usize);
    let signals: &[Signal] = filled(signals).leak();
    let mut tasks = filled(signals.iter().map(|_| None));

    R::start(procs).run(async move {
        let before = process::resident_bytes();
        for (index, signal) in signals.iter().enumerate() {
            tasks[index] = Some(R::spawn(async move {
                // ORDERING: Relaxed, a count that publishes nothing.
                STARTED.fetch_add(1, Relaxed);
                signal.wait().await;
                1
            }));
            let spawned = index + 1;
            if spawned % BATCH == 0 || spawned == signals.len() {
                while STARTED.load(Relaxed) < spawned as u64 {
                    R::yield_now().await;
                }
            }
        }
        let growth = process::resident_bytes().zip(before);
        let each = growth.map(|(after, before)| (after - before) / size as f64);
        signals.iter().for_each(Signal::raise);
        let tasks = Vec::from_iter(tasks.into_iter().flatten());
        Outcome::new(sum(tasks).await).with("memory", each)
    })
}

/// Collects `items` into memory that has been written to, even if all zero.
fn filled<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.map(black_box).collect()
}

fn unequal<R: Runtime>(Params { procs, size }: Params) -> Outcome {
    // Lengths are spread evenly on a log scale, in a scrambled order.
    let length = |index| 10e-6 * 100_f64.powf((index * 61 % 100) as f64 / 99.0);
    let jobs = (0..size).map(|index| Computation::lasting(Duration::from_secs_f64(length(index))));
    let jobs = Vec::from_iter(jobs);
    let time_on = |procs| {
        let jobs = jobs.clone();
        time_laps::<R, _>(procs, size, move || {
            let tasks = (0..).zip(&jobs).map(|(index, &job)| {
                R::spawn(async move {
                    job.run();
                    index
                })
            });
            sum(Vec::from_iter(tasks))
        })
    };
    let (alone, together) = (time_on(1), time_on(procs));
    assert_eq!(alone.result(), together.result(), "the two runs disagree");
    let times = alone.get("time").zip(together.get("time"));
    together.with("speed-up", times.map(|(alone, together)| alone / together))
}
