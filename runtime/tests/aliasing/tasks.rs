//! A task's cell is shared by its queue, its handle and its wakers.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::task::Poll;

use gmp::pool::Pool;
use gmp::task::yield_now;

use crate::support::{Count, Gate};
use crate::{bomb, poll_with, run, waker};

#[test]
fn tasks_that_borrow_from_themselves_overflow_a_ring_and_are_stolen() {
    run(|rt| {
        let child = async |n: usize| {
            let mut own = n;
            let borrowed = &mut own;
            yield_now().await;
            *borrowed += 1;
            own
        };
        let parent = rt.spawn(async move {
            let children = Vec::from_iter((0..270).map(|n| gmp::spawn(child(n))));
            for (n, child) in children.into_iter().enumerate() {
                assert_eq!(child.await.unwrap(), n + 1);
            }
        });
        rt.block_on(parent).unwrap();
    });
}

#[test]
fn each_mix_of_abort_detach_and_panicking_destructor_drops_everything_once() {
    run(|rt| {
        let drops = Count::default();
        for mix in 0..16 {
            let [aborted, detached, explodes, parks] = [1, 2, 4, 8].map(|bit| mix & bit != 0);
            let (kept, returned) = (drops.token(), drops.token());
            let task = rt.spawn(async move {
                let _kept = kept;
                if parks {
                    let _bomb = explodes.then(bomb);
                    pending::<()>().await;
                }
                (returned, explodes.then(bomb))
            });
            if aborted {
                task.abort();
            }
            // Dropping a finished task's handle drops its output.
            let finish = || match detached || (parks && !aborted) {
                true => drop(task),
                false => drop(rt.block_on(task)),
            };
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(finish));
        }
        drop(rt);
        assert_eq!(drops.get(), 32);
    });
}

#[test]
fn a_waker_outlives_its_task_and_its_runtime() {
    run(|rt| {
        let own_waker = poll_fn(|cx| Poll::Ready(cx.waker().clone()));
        let stale = rt.block_on(rt.spawn(own_waker)).unwrap();
        stale.wake_by_ref();
        drop(rt);
        let clone = stale.clone();
        assert!(clone.will_wake(&stale));
        [stale, clone].into_iter().for_each(|waker| waker.wake());
    });
}

#[test]
fn a_task_that_blocks_loses_its_p_and_comes_back() {
    run(|rt| {
        let gate = Gate::default();
        let blocked = rt.spawn(async move {
            let opener = gate.clone();
            let child = gmp::spawn(async move { opener.open() });
            gmp::task::block_in_place(|| gate.pass());
            child.await
        });
        rt.block_on(blocked).unwrap().unwrap();
    });
}

#[test]
fn a_jobs_waker_may_free_the_handle_that_it_wakes() {
    run(|_| {
        let (pool, gate, freed) = (
            Pool::fixed("p", 1, 0).unwrap(),
            Gate::default(),
            Count::default(),
        );
        let (its_gate, result) = (gate.clone(), freed.token());
        let job = pool.submit(move || {
            its_gate.pass();
            result
        });
        let slot = std::sync::Arc::new(std::sync::Mutex::new(job.ok()));
        let its_slot = slot.clone();
        let frees = waker(move || drop(its_slot.lock().unwrap().take()));
        let polled = poll_with(Pin::new(slot.lock().unwrap().as_mut().unwrap()), frees);
        assert!(polled.is_pending());
        gate.open();
        pool.shutdown();
        assert!(pool.await_termination(crate::support::HANG));
        assert_eq!(freed.get(), 1);
    });
}
