//! Taking a P away, at any moment: the model's main thread plays sysmon.

use std::task::Waker;

use gmp_scheduler::internals::{expire_machines, open_reserve};
use gmp_scheduler::{JoinHandle, Urgency, blocking};

use crate::host::{Gate, OpenOnDrop, Runtime, WakerSlot, join, thread, yield_now};
use crate::support::model;

/// Spawns a task that runs `body`, and returns once it is about to.
fn in_a_poll(runtime: &Runtime, body: impl FnOnce(Runtime) + Send + 'static) -> JoinHandle<()> {
    let (started, inner) = (Gate::default(), runtime.clone());
    let has_started = started.clone();
    let task = runtime.spawn(async move {
        has_started.open();
        body(inner);
    });
    started.pass();
    task
}

/// Spawns `children` tasks and blocks until the first has run, which takes another M.
fn wait_for_a_child(runtime: &Runtime, children: usize) {
    let gate = Gate::default();
    let opener = gate.clone();
    runtime.spawn(async move { opener.open() });
    (1..children).for_each(|_| drop(runtime.spawn(async {})));
    gate.pass();
}

#[test]
fn a_retake_races_the_old_ms_push() {
    for children in [1, 2] {
        model(2, move || {
            let runtime = Runtime::start(1);
            let parent = in_a_poll(&runtime, move |runtime| {
                wait_for_a_child(&runtime, children)
            });
            assert!(runtime.force_handoff(0));
            join(parent).unwrap();
            runtime.finish();
        });
    }
}

#[test]
fn a_retake_races_the_old_ms_wake() {
    model(2, || {
        let (runtime, slot, gate) = (Runtime::start(1), WakerSlot::default(), Gate::default());
        let (suspend, opener) = (slot.suspend(), gate.clone());
        runtime.spawn(async move {
            suspend.await;
            opener.open();
        });
        let waker = slot.take();
        let stuck = in_a_poll(&runtime, move |_| {
            waker.wake();
            gate.pass();
        });
        assert!(runtime.force_handoff(0));
        join(stuck).unwrap();
        runtime.finish();
    });
}

/// The old M may be polling, requeueing, searching or parking. Afterwards there is one P, not two.
#[test]
fn a_retake_races_the_return_from_the_poll_and_the_park() {
    model(2, || {
        let runtime = Runtime::start(1);
        let task = runtime.spawn(yield_now());
        runtime.force_handoff(0);
        join(task).unwrap();
        loom::skip_branch();
        while !runtime.is_quiescent() {
            loom::thread::yield_now();
        }
        let stats = runtime.stats();
        assert_eq!((stats.idle_procs, stats.threads.spinning), (1, 0));
        runtime.shut_down();
    });
}

#[test]
fn a_retake_races_shutdown() {
    model(2, || {
        // The parent is stuck until its child is run or cancelled.
        let (runtime, parent) = Runtime::prepare(1, |runtime| {
            let parent = in_a_poll(runtime, |runtime| {
                let gate = Gate::default();
                let opener = OpenOnDrop(gate.clone());
                runtime.spawn(async move { drop(opener) });
                gate.pass();
            });
            runtime.settle();
            parent
        });
        let sysmon = runtime.clone();
        let sysmon = thread(move || sysmon.force_handoff(0));
        runtime.shut_down();
        assert_eq!(runtime.stats().threads.live, 0);
        sysmon.join().unwrap();
        join(parent).unwrap();
    });
}

#[test]
fn a_task_gives_its_p_away_and_waits_for_its_child() {
    model(2, || {
        let runtime = Runtime::start(1);
        let parent = in_a_poll(&runtime, |runtime| {
            blocking(Urgency::WithinCap, || wait_for_a_child(&runtime, 1));
        });
        join(parent).unwrap();
        runtime.finish();
    });
}

#[test]
fn a_spare_m_expires_against_a_spawn() {
    model(2, || {
        let runtime = Runtime::start(2);
        runtime.set_procs(1).unwrap();
        let outside = runtime.clone();
        let spawner = thread(move || join(outside.spawn(async {})));
        expire_machines(&runtime);
        spawner.join().unwrap().unwrap();
        runtime.finish();
    });
}

/// A scheduler whose only P is stuck until the returned waker's task has run.
fn stuck_until_woken() -> (Runtime, Waker, JoinHandle<()>) {
    let (runtime, (waker, stuck)) = Runtime::prepare(1, |runtime| {
        let (slot, gate) = (WakerSlot::default(), Gate::default());
        let (suspend, opener) = (slot.suspend(), gate.clone());
        runtime.spawn(async move {
            suspend.await;
            opener.open();
        });
        let made = (slot.take(), in_a_poll(runtime, move |_| gate.pass()));
        runtime.settle();
        made
    });
    (runtime, waker, stuck)
}

#[test]
fn the_reserve_p_parks_against_a_wake() {
    model(2, || {
        let (runtime, waker, stuck) = stuck_until_woken();
        open_reserve(&runtime);
        waker.wake();
        join(stuck).unwrap();
        runtime.finish();
    });
}

#[test]
fn growing_gives_a_waiting_task_a_p() {
    model(2, || {
        let (runtime, waker, stuck) = stuck_until_woken();
        waker.wake();
        runtime.set_procs(2).unwrap();
        join(stuck).unwrap();
        runtime.finish();
    });
}

/// The parent is on P 1, which goes while it spawns and blocks.
#[test]
fn shrinking_moves_the_tasks_of_a_stuck_p() {
    model(2, || {
        let runtime = Runtime::start(2);
        let on_removed_p = in_a_poll(&runtime, |runtime| {
            if gmp_scheduler::current_proc() == Some(1) {
                wait_for_a_child(&runtime, 1);
            }
        });
        runtime.set_procs(1).unwrap();
        join(on_removed_p).unwrap();
        runtime.finish();
    });
}
