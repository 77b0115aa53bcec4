//! Shapes of task that the scheduler's own workloads lack, also on more Ps than there are cores.

use super::{Pair, compare};
use crate::Workload;

macro_rules! shapes {
    ($module:ident, $library:ident, $runtime:ty) => {
        mod $module {
            use std::future::pending;
            use std::hint::black_box;
            use std::sync::Arc;

            use ::$library::sync::{Mutex, Notify, mpsc};
            use ::$library::task::{JoinSet, block_in_place, spawn, yield_now};

            use crate::workloads::scheduler::time_laps;
            use crate::{Laps, Outcome, Params, Runtime};

            /// Joins the tasks, and adds up their outputs.
            async fn total(tasks: impl Iterator<Item = ::$library::task::JoinHandle<u64>>) -> u64 {
                let mut total = 0;
                for task in Vec::from_iter(tasks) {
                    total += task.await.expect("the task failed");
                }
                total
            }

            pub fn big_future<const BYTES: usize>(Params { procs, size }: Params) -> Outcome {
                let task = |_| {
                    spawn(async {
                        let buffer = [1u8; BYTES];
                        yield_now().await;
                        u64::from(black_box(&buffer)[BYTES / 2])
                    })
                };
                time_laps::<$runtime, _>(procs, size, move || total((0..size).map(task)))
            }

            pub fn big_output(Params { procs, size }: Params) -> Outcome {
                time_laps::<$runtime, _>(procs, size, move || async move {
                    let mut total = 0;
                    for task in Vec::from_iter((0..size).map(|_| spawn(async { [1u8; 4096] }))) {
                        total += u64::from(black_box(task.await.expect("the task failed"))[7]);
                    }
                    total
                })
            }

            pub fn join_set(Params { procs, size }: Params) -> Outcome {
                time_laps::<$runtime, _>(procs, size, move || async move {
                    let set = JoinSet::from_iter((0..size).map(|_| async { 1 }));
                    set.join_all().await.into_iter().sum()
                })
            }

            pub fn abort(Params { procs, size }: Params) -> Outcome {
                time_laps::<$runtime, _>(procs, size, move || async move {
                    let tasks = Vec::from_iter((0..size).map(|_| spawn(pending::<()>())));
                    yield_now().await;
                    tasks.iter().for_each(|task| task.abort());
                    let mut cancelled = 0;
                    for task in tasks {
                        cancelled += u64::from(task.await.is_err());
                    }
                    cancelled
                })
            }

            pub fn select(Params { procs, size }: Params) -> Outcome {
                time_laps::<$runtime, _>(procs, size, move || async move {
                    let ((even, mut evens), (odd, mut odds)) = (mpsc::channel(16), mpsc::channel(16));
                    spawn(async move {
                        for (_, to) in (0..size).zip([even, odd].iter().cycle()) {
                            to.send(1).await.expect("the receiver went");
                        }
                    });
                    let (never, mut total) = (Notify::new(), 0);
                    while total < size {
                        ::$library::select! {
                            Some(one) = evens.recv() => total += one,
                            Some(one) = odds.recv() => total += one,
                            () = never.notified() => unreachable!(),
                        }
                    }
                    total
                })
            }

            pub fn lock(Params { procs, size }: Params) -> Outcome {
                time_laps::<$runtime, _>(procs, size, move || {
                    let task = |lock: Arc<Mutex<()>>| {
                        spawn(async move {
                            let _held = lock.lock().await;
                            yield_now().await;
                            1
                        })
                    };
                    total(std::iter::repeat_n(Arc::default(), size as usize).map(task))
                })
            }

            pub fn task_local(Params { procs, size }: Params) -> Outcome {
                ::$library::task_local!(static ONE: u64);
                let task = |_| {
                    spawn(ONE.scope(1, async {
                        yield_now().await;
                        ONE.get()
                    }))
                };
                time_laps::<$runtime, _>(procs, size, move || total((0..size).map(task)))
            }

            pub fn in_place<const MICROS: u64>(Params { procs, size }: Params) -> Outcome {
                time_laps::<$runtime, _>(procs, size, move || async move {
                    let mut total = 0;
                    for _ in 0..size {
                        total += block_in_place(|| {
                            std::thread::sleep(std::time::Duration::from_micros(MICROS));
                            black_box(1)
                        });
                        yield_now().await;
                    }
                    total
                })
            }

            pub fn nested_block_on(Params { procs, size }: Params) -> Outcome {
                time_laps::<$runtime, _>(procs, size, move || async move {
                    let (runtime, mut total) = (::$library::runtime::Handle::current(), 0);
                    for _ in 0..size {
                        total += block_in_place(|| runtime.block_on(async { black_box(1) }));
                        yield_now().await;
                    }
                    total
                })
            }

            pub fn block_on(Params { procs, size }: Params) -> Outcome {
                let (runtime, mut laps) = (<$runtime>::start(procs), Laps::new(size));
                while laps.another() {
                    laps.finish((0..size).map(|_| runtime.block_on(async { black_box(1) })).sum());
                }
                laps.outcome()
            }

            pub fn start_and_drop(Params { procs, size }: Params) -> Outcome {
                let mut laps = Laps::new(size);
                while laps.another() {
                    laps.finish((0..size).map(|_| <$runtime>::start(procs).run(async { 1 })).sum());
                }
                laps.outcome()
            }
        }
    };
}

shapes!(on_gmp, gmp, crate::runtimes::Gmp);
shapes!(on_tokio, tokio, crate::runtimes::Tokio);

fn shape(name: &'static str, about: &'static str, size: u64, pair: Pair) -> Workload {
    compare(name, about, size, pair).axis("Ps", &[1, 2, 8])
}

macro_rules! both {
    ($($function:tt)+) => { [on_gmp::$($function)+, on_tokio::$($function)+] };
}

pub(super) fn workloads() -> Vec<Workload> {
    vec![
        shape(
            "future-1k",
            "Spawn and join {size} futures of 1 KiB",
            1000,
            both!(big_future::<1024>),
        ),
        shape(
            "future-64k",
            "Spawn and join {size} futures of 64 KiB",
            100,
            both!(big_future::<65536>),
        ),
        shape(
            "output-4k",
            "Spawn and join {size} tasks that return 4 KiB",
            1000,
            both!(big_output),
        ),
        shape(
            "join-set",
            "Fill and drain a JoinSet of {size}",
            1000,
            both!(join_set),
        ),
        shape(
            "abort",
            "Spawn, abort and join {size} tasks",
            1000,
            both!(abort),
        ),
        shape(
            "select",
            "Select {size} messages from two channels",
            10_000,
            both!(select),
        ),
        shape(
            "lock",
            "{size} tasks each hold one async mutex across a yield",
            1000,
            both!(lock),
        ),
        shape(
            "task-local",
            "{size} tasks each read a task-local",
            1000,
            both!(task_local),
        ),
        shape(
            "in-place",
            "{size} calls of block_in_place that return at once",
            100,
            both!(in_place::<0>),
        ),
        compare(
            "in-place-block-on",
            "{size} calls of block_on with a ready future, inside block_in_place",
            100,
            both!(nested_block_on),
        ),
        compare(
            "in-place-long",
            "{size} calls of block_in_place that sleep for 100 µs",
            20,
            both!(in_place::<100>),
        ),
        compare(
            "block-on",
            "{size} calls of block_on with a ready future",
            1000,
            both!(block_on),
        ),
        shape(
            "start-and-drop",
            "Start {size} runtimes, run a task, drop them",
            10,
            both!(start_and_drop),
        ),
    ]
}
