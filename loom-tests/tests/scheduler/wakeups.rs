//! Whole schedulers: no task waits beside a sleeping M.

use crate::host::{Count, Gate, Runtime, WakerSlot, join, yield_now};
use crate::support::model;

#[test]
fn the_last_spinner_parks_against_a_spawn() {
    for procs in [1, 2] {
        model(2, move || {
            let runtime = Runtime::spinning(procs);
            join(runtime.spawn(async {})).unwrap();
            runtime.finish();
        });
    }
}

#[test]
fn the_last_spinner_parks_against_a_wake() {
    model(2, || {
        let (runtime, slot) = (Runtime::start(1), WakerSlot::default());
        let task = runtime.spawn(slot.suspend());
        slot.take().wake();
        join(task).unwrap();
        runtime.finish();
    });
}

/// Two tasks that can only finish by running at once. The second spawn may wake nobody.
#[test]
fn a_spinner_that_finds_work_passes_the_wake_on() {
    model(2, || {
        let (runtime, gate) = (Runtime::start(2), Gate::default());
        let opener = gate.clone();
        let waiter = runtime.spawn(async move { gate.pass() });
        runtime.spawn(async move { opener.open() });
        join(waiter).unwrap();
        runtime.finish();
    });
}

/// The parent blocks until the child in its ring has run, so the other P must steal it.
#[test]
fn the_last_spinner_parks_against_a_push_to_an_empty_ring() {
    model(2, || {
        let (runtime, parent) = Runtime::about_to(2, async |runtime| {
            // This starts a spinner on the other P.
            runtime.set_procs(2).unwrap();
            let gate = Gate::default();
            let opener = gate.clone();
            runtime.spawn(async move { opener.open() });
            runtime.spawn(async {});
            gate.pass();
            loom::skip_branch();
        });
        join(parent).unwrap();
        runtime.finish();
    });
}

#[test]
fn an_event_reaches_an_m_that_is_going_to_sleep() {
    for procs in [1, 2] {
        model(2, move || {
            let slot = WakerSlot::default();
            let suspend = slot.suspend();
            let (runtime, task) = Runtime::about_to(procs, async |_| {
                suspend.await;
                loom::skip_branch();
            });
            runtime.events.fire(slot.take());
            join(task).unwrap();
            runtime.finish();
        });
    }
}

/// Under loom the 61st tick is the 3rd. The ring is never empty, so nothing else lets `late` in.
#[test]
fn the_61st_tick_takes_from_the_global_queue() {
    model(2, || {
        let runtime = Runtime::start(1);
        let (started, pushed, ran) = (Gate::default(), Gate::default(), Count::default());
        let (has_started, is_pushed, has_run) = (started.clone(), pushed.clone(), ran.clone());
        let hog = runtime.spawn(async move {
            has_started.open();
            is_pushed.pass();
            for _ in 0..3 {
                yield_now().await;
            }
            has_run.get()
        });
        started.pass();
        let _late = runtime.spawn(async move { ran.bump() });
        pushed.open();
        assert_eq!(join(hog).unwrap(), 1);
        runtime.finish();
    });
}

/// Spawn, wake an idle P, steal, park, wake across Ps and join.
#[test]
fn a_whole_runtime_of_two_ps() {
    model(2, || {
        let (runtime, parent) = Runtime::about_to(2, async |runtime| {
            let (first, second) = (runtime.spawn(async { 1 }), runtime.spawn(async { 2 }));
            let sum = first.await.unwrap() + second.await.unwrap();
            loom::skip_branch();
            sum
        });
        assert_eq!(join(parent).unwrap(), 3);
        runtime.finish();
    });
}
