//! Tasks that compute without yielding.

use std::time::Duration;

use futures::channel::oneshot;

use crate::support::{Count, eventually, watchdog};
use crate::{Treadmill, join_all, runtime};

#[test]
fn other_tasks_run_while_every_p_computes() {
    for procs in [1, 2] {
        watchdog(move || {
            let (rt, treadmill) = (runtime(procs), Treadmill::default());
            (0..procs).for_each(|_| drop(rt.spawn(treadmill.run())));
            eventually("they start", || treadmill.runners.get() == procs);
            assert_eq!(rt.block_on(rt.spawn(async { 7 })).unwrap(), 7);
        });
    }
}

#[test]
fn a_woken_task_and_what_it_spawns_overtake_a_backlog_of_computations() {
    for procs in [1, 2] {
        watchdog(move || {
            let (rt, treadmill) = (runtime(procs), Treadmill::default());
            let (go, woken) = oneshot::channel();
            let probe = rt.spawn(async { gmp::spawn(std::future::ready(woken.await)).await });
            eventually("the probe parks", || {
                let stats = rt.handle().stats();
                stats.total().polls == 1 && stats.idle_procs == procs
            });
            (0..50).for_each(|_| drop(rt.spawn(treadmill.run())));
            eventually("the limit is reached", || {
                treadmill.runners.get() >= 2 * procs
            });
            go.send(7).unwrap();
            assert_eq!(rt.block_on(probe).unwrap().unwrap(), Ok(7));
            assert!(
                rt.handle().stats().other_procs.polls >= 2,
                "on the reserve P"
            );
        });
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_batch_of_computations_keeps_threads_a_small_multiple_of_procs() {
    let peak = watchdog(|| {
        let rt = runtime(2);
        let compute = || async {
            let start = std::time::Instant::now();
            while start.elapsed() < Duration::from_millis(20) {}
        };
        join_all(&rt, (0..200).map(|_| rt.spawn(compute())).collect());
        rt.handle().stats().threads.peak
    });
    assert!(peak <= 2 * 2 + 2, "{peak} threads");
}

/// Both timers fire in one batch, so the probe is in the ring behind a task that then computes.
#[test]
fn a_woken_task_is_not_left_in_the_ring_of_a_p_that_stays_stuck() {
    watchdog(|| {
        let (rt, treadmill) = (runtime(1), Treadmill::default());
        rt.spawn(treadmill.run());
        let (compute, due) = (
            treadmill.run(),
            gmp::time::Instant::now() + Duration::from_millis(50),
        );
        let started = Count::default();
        let probes_started = started.clone();
        rt.spawn(async move {
            gmp::time::sleep_until(due).await;
            // On a loaded machine they may not have, and new tasks do wait for computations.
            while probes_started.get() < 5 {
                gmp::task::yield_now().await;
            }
            compute.await;
        });
        let probes = (0..5).map(|n| {
            let started = started.clone();
            rt.spawn(async move {
                started.bump();
                gmp::time::sleep_until(due + Duration::from_nanos(n)).await;
            })
        });
        join_all(&rt, probes.collect());
    });
}
