//! `set_procs`.

use gmp::runtime::Handle;
use gmp::task::yield_now;

use crate::support::{Count, Gate, eventually, on_each_runtime, plain_runtime, watchdog};
use crate::{blockers, join_all};

#[test]
fn growing_lets_more_tasks_run_at_once() {
    watchdog(|| {
        let (rt, gate) = (plain_runtime(1), Gate::default());
        let blocked = blockers(&rt, &gate, 5);
        gate.await_arrivals(1);
        rt.handle().set_procs(5).unwrap();
        gate.await_arrivals(5);
        assert_eq!(rt.handle().stats().procs.len(), 5);
        gate.open();
        join_all(&rt, blocked);
    });
}

#[test]
fn shrinking_waits_for_no_poll_and_moves_the_queued_tasks() {
    watchdog(|| {
        let (rt, ran) = (plain_runtime(4), Count::default());
        let (all_running, children_queued) = (Gate::default(), Gate::default());
        let parent = |_| {
            let (all_running, queued) = (all_running.clone(), children_queued.clone());
            let ran = ran.clone();
            rt.spawn(async move {
                all_running.pass();
                for ran in std::iter::repeat_n(ran, 10) {
                    gmp::spawn(async move { ran.bump() });
                }
                queued.pass();
            })
        };
        let parents = (0..4).map(parent).collect();
        all_running.await_arrivals(4);
        all_running.open();
        children_queued.await_arrivals(4);

        rt.handle().set_procs(1).unwrap();
        let stats = rt.handle().stats();
        assert_eq!((stats.procs.len(), stats.procs[0].queued), (1, 10));
        assert_eq!((stats.global_queued, stats.threads.without_proc), (30, 3));
        children_queued.open();
        join_all(&rt, parents);
        eventually("every child runs", || ran.get() == 40);
        assert_eq!(rt.handle().stats().total().spawns, 40);
    });
}

#[test]
fn tasks_resizing_their_own_runtime_all_the_time_lose_nothing() {
    on_each_runtime(|rt| {
        let ran = Count::default();
        let resizer = |first: usize| {
            let ran = ran.clone();
            rt.spawn(async move {
                for round in first..first + 100 {
                    let children = std::iter::repeat_n(ran.clone(), 20).map(|ran| {
                        gmp::spawn(async move {
                            yield_now().await;
                            ran.bump();
                        })
                    });
                    let children: Vec<_> = children.collect();
                    Handle::current().set_procs(1 + round * 5 % 8).unwrap();
                    futures::future::try_join_all(children).await.unwrap();
                }
            })
        };
        join_all(&rt, (0..3).map(resizer).collect());
        assert_eq!(ran.get(), 3 * 100 * 20);
    });
}
