//! The order that tasks run in, worked by hand from Go's rules.
//!
//! Sysmon makes a slow P look at the global queue early, so where the exact tick matters the case is
//! in the scheduler's own tests, which run without it.

use std::sync::{Arc, Mutex};

use gmp::task::yield_now;

use crate::support::{plain_runtime, watchdog};

#[test]
fn the_last_spawn_runs_first_and_the_rest_in_order() {
    let order = watchdog(|| {
        let (rt, order) = (plain_runtime(1), Arc::new(Mutex::new(Vec::new())));
        let log = order.clone();
        let parent = rt.spawn(async move {
            let spawn = |n| {
                let log = log.clone();
                gmp::spawn(async move { log.lock().unwrap().push(n) })
            };
            for child in (0..5).map(spawn).collect::<Vec<_>>() {
                child.await.unwrap();
            }
        });
        rt.block_on(parent).unwrap();
        order.lock().unwrap().clone()
    });
    assert_eq!(order, [4, 0, 1, 2, 3]);
}

#[test]
fn a_yield_goes_to_the_back_of_the_ring() {
    let order = watchdog(|| {
        let (rt, order) = (plain_runtime(1), Arc::new(Mutex::new(String::new())));
        let log = order.clone();
        let parent = rt.spawn(async move {
            let children = ['b', 'c', 'a'].map(|name| {
                let log = log.clone();
                gmp::spawn(async move {
                    for _ in 0..3 {
                        log.lock().unwrap().push(name);
                        yield_now().await;
                    }
                })
            });
            futures::future::join_all(children).await
        });
        rt.block_on(parent).unwrap();
        order.lock().unwrap().clone()
    });
    assert_eq!(order, "abcabcabc");
}

#[test]
fn the_258th_spawn_overflows_half_of_the_ring() {
    let seen = watchdog(|| {
        let rt = plain_runtime(1);
        let parent = rt.spawn(async {
            let look = |_| {
                gmp::spawn(async {});
                let stats = gmp::runtime::Handle::current().stats();
                (
                    stats.procs[0].queued,
                    stats.global_queued,
                    stats.procs[0].overflows,
                )
            };
            (1..=258).map(look).collect::<Vec<_>>()
        });
        rt.block_on(parent).unwrap()
    });
    assert_eq!(
        seen[254..],
        [(255, 0, 0), (256, 0, 0), (257, 0, 0), (129, 129, 1)]
    );
}
