//! Spawning, joining, aborting, names, ids, task-locals and the budget.

use std::collections::HashSet;
use std::future::{pending, poll_fn};
use std::task::Poll;

use futures::channel::oneshot;
use gmp::task::{self, consume_budget, yield_now};

use crate::support::{Count, Gate, eventually, on_each_runtime, plain_runtime, watchdog};

fn fib(n: u64) -> task::JoinHandle<u64> {
    gmp::spawn(async move {
        if n < 2 {
            return n;
        }
        let (a, b) = (fib(n - 1), fib(n - 2));
        a.await.unwrap() + b.await.unwrap()
    })
}

#[test]
fn a_tree_of_tasks_gives_the_right_sum_and_is_counted() {
    on_each_runtime(|rt| {
        assert_eq!(rt.block_on(async { fib(20).await }).unwrap(), 6765);
        let stats = rt.handle().stats();
        assert_eq!(stats.outside_spawns + stats.total().spawns, 21_891);
        assert!(stats.outside_spawns >= 1 && stats.total().spawns > 0);
        assert!(stats.total().polls > 21_890);
        assert_eq!(stats.total().queued + stats.global_queued, 0);
    });
}

#[test]
fn futures_and_outputs_of_any_size_and_alignment_arrive_whole() {
    #[repr(align(256))]
    struct Aligned([u8; 3]);

    async fn carry<const N: usize>() {
        let task = gmp::spawn(async {
            let bytes: [u8; N] = std::array::from_fn(|place| place as u8);
            yield_now().await;
            bytes
        });
        let bytes = task.await.unwrap();
        assert!(
            bytes
                .iter()
                .enumerate()
                .all(|(place, &byte)| byte == place as u8)
        );
    }

    on_each_runtime(|rt| {
        rt.block_on(async {
            for _ in 0..20 {
                carry::<0>().await;
                carry::<1>().await;
                carry::<1950>().await;
                carry::<1980>().await;
                carry::<40_000>().await;
                carry::<70_000>().await;
                let aligned = gmp::spawn(async {
                    let value = Aligned([1, 2, 3]);
                    yield_now().await;
                    (std::ptr::from_ref(&value).addr() % 256, value.0)
                });
                assert_eq!(aligned.await.unwrap(), (0, [1, 2, 3]));
            }
        });
    });
}

#[test]
fn a_dropped_handle_detaches_the_task() {
    on_each_runtime(|rt| {
        let ((go, wait), outputs) = (oneshot::channel(), Count::default());
        let output = outputs.token();
        drop(rt.spawn(async move { wait.await.map(|()| output) }));
        go.send(()).unwrap();
        eventually("the output is dropped", || outputs.get() == 1);
    });
}

#[test]
fn abort_cancels_a_task_that_is_parked_or_yielding() {
    on_each_runtime(|rt| {
        for yields in [false, true] {
            let (dropped, started) = (Count::default(), Count::default());
            let (token, has_started) = (dropped.token(), started.clone());
            let task = rt.spawn(async move {
                let _token = token;
                has_started.bump();
                loop {
                    match yields {
                        true => yield_now().await,
                        false => pending().await,
                    }
                }
            });
            eventually("it starts", || started.get() == 1);
            let (abort, id) = (task.abort_handle(), task.id());
            assert!(!abort.is_finished());
            abort.abort();
            let error = rt.block_on(task).unwrap_err();
            assert!(error.is_cancelled() && abort.is_finished());
            assert_eq!(error.to_string(), format!("task {id} was cancelled"));
            assert_eq!(dropped.get(), 1);
        }
    });
}

#[test]
fn a_task_aborted_in_the_queue_is_never_polled() {
    watchdog(|| {
        let rt = plain_runtime(1);
        let parent = rt.spawn(async {
            let child = gmp::spawn(async { unreachable!() });
            child.abort();
            child.await
        });
        assert!(rt.block_on(parent).unwrap().unwrap_err().is_cancelled());
    });
}

#[test]
fn an_abort_during_the_last_poll_keeps_the_output() {
    on_each_runtime(|rt| {
        let gate = Gate::default();
        let inside = gate.clone();
        let task = rt.spawn(async move { inside.pass() });
        gate.await_arrivals(1);
        task.abort();
        gate.open();
        rt.block_on(task).unwrap();
    });
}

#[test]
fn ids_are_unique_and_known_inside_the_task() {
    on_each_runtime(|rt| {
        let named = task::Builder::new().name("a \"name\"\n\0");
        let mut tasks: Vec<_> = (0..3000).map(|_| rt.spawn(async { task::id() })).collect();
        tasks.push(named.spawn_on(async { task::id() }, rt.handle()).unwrap());
        let mut seen = HashSet::new();
        for task in tasks {
            let id = task.id();
            assert_eq!(rt.block_on(task).unwrap(), id);
            assert!(seen.insert(id));
        }
        assert_eq!(rt.block_on(async { task::try_id() }), None);
    });
}

gmp::task_local! {
    static REQUEST: u32;
    /// A second key in one call.
    pub(crate) static USER: String
}

#[test]
fn task_locals_follow_their_future_and_no_other() {
    on_each_runtime(|rt| {
        let request = |n| {
            rt.spawn(REQUEST.scope(n, async move {
                for _ in 0..10 {
                    yield_now().await;
                    assert_eq!(REQUEST.sync_scope(0, || REQUEST.get()), 0);
                    assert_eq!(REQUEST.get(), n);
                }
                assert!(USER.try_get().is_err());
                assert!(
                    gmp::spawn(async { REQUEST.try_get() })
                        .await
                        .unwrap()
                        .is_err()
                );
            }))
        };
        for task in (1..50).map(request).collect::<Vec<_>>() {
            rt.block_on(task).unwrap();
        }
    });
}

#[test]
fn a_task_local_is_in_place_while_its_future_is_dropped() {
    struct Reader(std::sync::mpsc::Sender<u32>);

    impl Drop for Reader {
        fn drop(&mut self) {
            self.0.send(REQUEST.get()).unwrap();
        }
    }

    let (reader, read) = std::sync::mpsc::channel();
    let reader = Reader(reader);
    drop(REQUEST.scope(7, async move { drop(reader) }));
    assert_eq!(read.try_recv(), Ok(7));
}

#[test]
fn a_task_that_is_always_ready_yields_when_its_budget_is_spent() {
    watchdog(|| {
        let rt = plain_runtime(1);
        let hog = rt.spawn(async {
            let other = gmp::spawn(async {});
            let mut spent = 0;
            while !other.is_finished() {
                consume_budget().await;
                spent += 1;
            }
            spent
        });
        assert_eq!(rt.block_on(hog).unwrap(), 129);
    });
}

#[test]
fn a_spent_budget_does_not_hang_a_foreign_block_on() {
    on_each_runtime(|rt| {
        let spend = async {
            for _ in 0..10_000 {
                consume_budget().await;
            }
        };
        let task = rt.spawn(async { futures::executor::block_on(spend) });
        rt.block_on(task).unwrap();
    });
}

#[test]
fn a_self_wake_survives_a_nested_block_on() {
    on_each_runtime(|rt| {
        let mut polls = 0;
        let task = rt.spawn(poll_fn(move |cx| {
            polls += 1;
            match polls {
                1 => {
                    cx.waker().wake_by_ref();
                    gmp::block_on(yield_now());
                }
                2 => gmp::block_on(async { cx.waker().wake_by_ref() }),
                _ => return Poll::Ready(()),
            }
            Poll::Pending
        }));
        rt.block_on(task).unwrap();
    });
}

#[test]
fn tasks_can_be_spawned_and_joined_in_a_thread_local_destructor() {
    struct Late(std::sync::mpsc::Sender<u32>);

    impl Drop for Late {
        fn drop(&mut self) {
            let output = gmp::block_on(gmp::spawn(async { 7 }));
            self.0.send(output.unwrap()).unwrap();
        }
    }

    thread_local!(static LATE: std::cell::Cell<Option<Late>> = const { std::cell::Cell::new(None) });

    watchdog(|| {
        let (late, output) = std::sync::mpsc::channel();
        std::thread::spawn(|| {
            // Set first, so destroyed after the runtime's own.
            LATE.set(Some(Late(late)));
            gmp::block_on(gmp::spawn(async {})).unwrap();
        });
        assert_eq!(output.recv(), Ok(7));
    });
}
