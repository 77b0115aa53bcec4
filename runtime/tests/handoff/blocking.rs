//! Tasks that block, unannounced or on purpose.

use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use futures::channel::oneshot;
use gmp::runtime::{Builder, Handle};
use gmp::task::block_in_place;

use crate::support::{Gate, OnDrop, eventually, on_each_runtime, plain_runtime, watchdog};
use crate::{blockers, join_all, runtime};

#[test]
fn other_tasks_run_while_far_more_than_procs_are_blocked() {
    for procs in [1, 3] {
        watchdog(move || {
            let (rt, gate) = (runtime(procs), Gate::default());
            let blocked = blockers(&rt, &gate, 40);
            gate.await_arrivals(40);
            assert_eq!(rt.block_on(rt.spawn(async { 7 })).unwrap(), 7);
            let stats = rt.handle().stats();
            assert!(stats.total().handoffs as usize > 40 - procs);
            assert!(stats.threads.without_proc > 40 - procs);
            gate.open();
            join_all(&rt, blocked);
            eventually("all are back", || {
                rt.handle().stats().threads.without_proc == 0
            });
        });
    }
}

#[test]
fn a_child_runs_while_its_parent_waits_on_a_std_channel() {
    for (procs, handoff) in [(1, true), (2, true), (2, false)] {
        watchdog(move || {
            let rt = Builder::new()
                .procs(procs)
                .handoff(handoff)
                .build()
                .unwrap();
            let parent = rt.spawn(async {
                let ((done, wait), (go, woken)) = (mpsc::channel(), oneshot::channel());
                gmp::spawn(async move {
                    done.send("spawned").unwrap();
                    done.send(woken.await.unwrap()).unwrap();
                });
                let first = wait.recv().unwrap();
                gmp::task::yield_now().await;
                go.send("woken").unwrap();
                [first, wait.recv().unwrap()]
            });
            assert_eq!(rt.block_on(parent).unwrap(), ["spawned", "woken"]);
        });
    }
}

#[test]
fn a_destructor_that_blocks_loses_its_p_too() {
    watchdog(|| {
        let (rt, gate) = (runtime(1), Gate::default());
        let inside = gate.clone();
        let slow = OnDrop(move || inside.pass());
        let task = rt.spawn(async move { (std::future::pending::<()>().await, slow).0 });
        task.abort();
        gate.await_arrivals(1);
        rt.block_on(rt.spawn(async move { gate.open() })).unwrap();
        assert!(rt.block_on(task).unwrap_err().is_cancelled());
    });
}

#[test]
fn with_handoff_off_a_blocked_task_keeps_its_p() {
    watchdog(|| {
        let (stalls, stall) = mpsc::channel();
        let mut builder = Builder::new();
        builder.on_stall(move |stall| _ = stalls.send(stall.clone()));
        let (rt, gate) = (
            builder.procs(1).handoff(false).build().unwrap(),
            Gate::default(),
        );
        let blocked = blockers(&rt, &gate, 2);
        // By the time of the report, sysmon has had many chances.
        assert!(!stall.recv().unwrap().handed_off);
        assert_eq!((gate.arrived(), rt.handle().stats().threads.peak), (1, 1));
        gate.open();
        join_all(&rt, blocked);
    });
}

#[test]
fn block_in_place_gives_the_p_away_at_once() {
    watchdog(|| {
        let rt = plain_runtime(1);
        let task = rt.spawn(async {
            let (done, wait) = mpsc::channel();
            gmp::spawn(async move { done.send(7) });
            block_in_place(|| {
                let handoffs = Handle::current().stats().total().handoffs;
                (handoffs, block_in_place(|| wait.recv().unwrap()))
            })
        });
        assert_eq!(rt.block_on(task).unwrap(), (1, 7));
        assert_eq!(block_in_place(|| "outside a task"), "outside a task");
    });
}

/// Repeats `call` until it has kept its P many times running, and returns the hand-offs so far.
async fn until_trusted(call: impl Fn()) -> u64 {
    let handoffs = || Handle::current().stats().total().handoffs;
    loop {
        let before = handoffs();
        for _ in 0..20 {
            call();
            gmp::task::yield_now().await;
        }
        if handoffs() == before {
            return before;
        }
    }
}

#[test]
fn brief_calls_come_to_keep_their_p_and_one_that_lasts_still_loses_it() {
    let in_place: fn(&dyn Fn()) = |work| block_in_place(work);
    let block_on: fn(&dyn Fn()) = |work| gmp::block_on(async { work() });
    for call in [in_place, block_on] {
        watchdog(move || {
            let rt = plain_runtime(1);
            let task = rt.spawn(async move {
                for _round in 0..3 {
                    let before = until_trusted(|| call(&|| ())).await;
                    let (done, wait) = mpsc::channel();
                    gmp::spawn(async move { done.send(()) });
                    call(&|| wait.recv().unwrap());
                    assert!(Handle::current().stats().total().handoffs > before);
                    gmp::task::yield_now().await;
                }
            });
            rt.block_on(task).unwrap();
        });
    }
}

#[test]
fn a_place_whose_call_has_lasted_gives_the_p_away_at_once_again() {
    watchdog(|| {
        let rt = plain_runtime(1);
        let handoffs = || Handle::current().stats().total().handoffs;
        let call = move |length| block_in_place(|| std::thread::sleep(length));
        let task = rt.spawn(async move {
            until_trusted(|| call(Duration::ZERO)).await;
            call(Duration::from_millis(2));
            gmp::task::yield_now().await;
            let before = handoffs();
            call(Duration::ZERO);
            handoffs() - before
        });
        assert_eq!(rt.block_on(task).unwrap(), 1);
    });
}

fn nest(depth: u32) -> u32 {
    match depth {
        0 => 0,
        _ => 1 + gmp::block_on(gmp::spawn(async move { nest(depth - 1) })).unwrap(),
    }
}

#[test]
fn block_on_inside_a_task_works_at_any_depth() {
    on_each_runtime(|rt| assert_eq!(rt.block_on(async { nest(20) }), 20));
}

#[test]
fn block_on_inside_a_task_goes_beyond_the_cap() {
    watchdog(|| {
        let rt = Builder::new().procs(1).max_threads(0).build().unwrap();
        assert_eq!(rt.block_on(async { nest(20) }), 20);
    });
}

#[test]
fn at_the_cap_work_waits_and_none_is_lost() {
    watchdog(|| {
        let rt = Builder::new().procs(2).max_threads(32).build().unwrap();
        let gate = Gate::default();
        let blocked = blockers(&rt, &gate, 2000);
        gate.await_arrivals(34);
        let threads = || rt.handle().stats().threads;
        eventually("the cap is counted", || threads().refused_by_cap > 10);
        assert_eq!(gate.arrived(), 34);
        gate.open();
        join_all(&rt, blocked);
        assert_eq!((gate.arrived(), threads().peak), (2000, 34));
    });
}

#[test]
fn block_in_place_at_the_cap_gives_its_p_away_once_a_thread_is_free() {
    watchdog(|| {
        let mut builder = Builder::new();
        let rt = builder
            .procs(1)
            .max_threads(1)
            .handoff(false)
            .build()
            .unwrap();
        let gates = [Gate::default(), Gate::default()];
        let [first, second] = gates.clone().map(|gate| {
            let inside = gate.clone();
            let task = rt.spawn(async move { block_in_place(|| inside.pass()) });
            gate.await_arrivals(1);
            task
        });
        let [first_gate, second_gate] = gates;
        let third = rt.spawn(async move { second_gate.open() });
        first_gate.open();
        join_all(&rt, vec![first, second, third]);
        assert_eq!(rt.handle().stats().threads.peak, 2);
    });
}

#[test]
fn extra_threads_leave_despite_a_trickle_and_return_for_the_next_burst() {
    watchdog(|| {
        let mut builder = Builder::new();
        let rt = builder
            .procs(2)
            .thread_keep_alive(Duration::from_millis(100));
        let rt = rt.build().unwrap();
        let live = || rt.handle().stats().threads.live;
        for _burst in 0..2 {
            let gate = Gate::default();
            let blocked = blockers(&rt, &gate, 50);
            gate.await_arrivals(50);
            gate.open();
            join_all(&rt, blocked);
            eventually("the extra threads leave", || {
                rt.block_on(rt.spawn(async { block_in_place(|| ()) }))
                    .unwrap();
                live() <= 6
            });
        }
        eventually("an idle runtime keeps one thread per P", || live() == 2);
    });
}

/// The waker blocks until another task has run. The stream of spawns keeps an M searching, so
/// the waker often catches one that other threads are counting on to find their work.
#[test]
fn a_timers_waker_that_blocks_stalls_nobody() {
    struct Waiter(Handle, mpsc::Sender<()>);

    impl Wake for Waiter {
        fn wake(self: Arc<Self>) {
            let runtime = self.0.clone();
            let outside = std::thread::spawn(move || runtime.block_on(runtime.spawn(async {})));
            outside.join().unwrap().unwrap();
            self.1.send(()).unwrap();
        }
    }

    for procs in [1, 4] {
        watchdog(move || {
            let (rt, (report, returned)) = (runtime(procs), mpsc::channel());
            let _current = rt.enter();
            let waker = Waker::from(Arc::new(Waiter(rt.handle().clone(), report)));
            for _round in 0..100 {
                let mut sleep = Box::pin(gmp::time::sleep(Duration::from_micros(300)));
                if sleep
                    .as_mut()
                    .poll(&mut Context::from_waker(&waker))
                    .is_ready()
                {
                    continue;
                }
                while returned.try_recv().is_err() {
                    rt.block_on(rt.spawn(async {})).unwrap();
                }
            }
        });
    }
}

#[test]
fn a_thread_that_has_lost_its_p_starts_no_further_task() {
    watchdog(|| {
        let (stalls, stall) = mpsc::channel();
        let mut builder = Builder::new();
        builder.on_stall(move |stall| _ = stalls.send(stall.clone()));
        let rt = builder.procs(1).handoff(false).build().unwrap();
        let (go, woken) = oneshot::channel();
        let (in_place, gate) = (Gate::default(), Gate::default());
        let inside = in_place.clone();
        let leaver =
            rt.spawn(async move { woken.await.map(|()| block_in_place(|| inside.pass())) });

        // A stall makes the thread serve the wake ahead of its ordinary loop.
        let first = Gate::default();
        blockers(&rt, &first, 1);
        stall.recv().unwrap();
        go.send(()).unwrap();
        first.open();
        in_place.await_arrivals(1);

        let blocked = blockers(&rt, &gate, 1);
        gate.await_arrivals(1);
        let waiting = blockers(&rt, &gate, 1);
        in_place.open();
        rt.block_on(leaver).unwrap().unwrap();
        eventually("its thread is idle", || {
            rt.handle().stats().threads.idle == 1
        });
        assert_eq!(gate.arrived(), 1);
        gate.open();
        join_all(&rt, blocked.into_iter().chain(waiting).collect());
    });
}
