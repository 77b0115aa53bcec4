//! Shutdown drops every future exactly once, whatever it races.

use std::future::pending;

use gmp_scheduler::internals::turn;

use crate::host::{Count, Gate, OpenOnDrop, Runtime, WakerSlot, join, thread};
use crate::support::model;

async fn hold<T>(_value: T, wait: impl Future<Output = ()>) {
    wait.await;
}

#[test]
fn shutdown_races_an_outside_spawn() {
    for procs in [0, 1] {
        model(2, move || {
            let runtime = match procs {
                0 => Runtime::manual(),
                _ => Runtime::start(procs),
            };
            let dropped = Count::default();
            let (outside, token) = (runtime.clone(), dropped.token());
            let spawner = thread(move || outside.spawn(hold(token, pending())));
            runtime.shut_down();
            let task = spawner.join().unwrap();
            assert_eq!(dropped.get(), 1);
            assert!(join(task).unwrap_err().is_cancelled());
        });
    }
}

#[test]
fn shutdown_races_a_wake() {
    model(3, || {
        let (runtime, slot, dropped) = (Runtime::manual(), WakerSlot::default(), Count::default());
        runtime.spawn(hold(dropped.token(), slot.suspend()));
        assert!(turn(&runtime));
        let waker = slot.take();
        let waker = thread(|| waker.wake());
        runtime.shut_down();
        assert_eq!(dropped.get(), 1);
        drop(runtime);
        waker.join().unwrap();
    });
}

/// The waker's caller may hold a lock that the late task's destructor takes.
#[test]
fn a_wake_that_shutdown_overtakes_drops_no_other_threads_late_spawn() {
    struct NotOn(loom::thread::ThreadId);

    impl Drop for NotOn {
        fn drop(&mut self) {
            assert_ne!(loom::thread::current().id(), self.0);
        }
    }

    model(3, || {
        let (runtime, slot) = (Runtime::manual(), WakerSlot::default());
        runtime.spawn(slot.suspend());
        assert!(turn(&runtime));
        let waker = slot.take();
        let waker = thread(|| waker.wake());
        let (outside, witness) = (runtime.clone(), NotOn(waker.thread().id()));
        let spawner = thread(move || outside.spawn(hold(witness, pending())));
        runtime.shut_down();
        waker.join().unwrap();
        let late = spawner.join().unwrap();
        assert!(join(late).unwrap_err().is_cancelled());
    });
}

#[test]
fn shutdown_races_a_task_that_spawns_and_parks() {
    model(2, || {
        let (runtime, dropped) = (Runtime::start(1), Count::default());
        let (inner, child) = (runtime.clone(), hold(dropped.token(), pending()));
        runtime.spawn(hold(dropped.token(), async move {
            drop(inner.spawn(child));
            pending().await
        }));
        runtime.shut_down();
        assert_eq!(dropped.get(), 2);
    });
}

/// The stuck task waits for something that only the cancelling of its child releases.
#[test]
fn shutdown_cancels_tasks_before_it_waits_for_a_stuck_m() {
    model(2, || {
        let (runtime, started) = (Runtime::start(1), Gate::default());
        let (inner, has_started) = (runtime.clone(), started.clone());
        let stuck = runtime.spawn(async move {
            has_started.open();
            let gate = Gate::default();
            inner.spawn(hold(OpenOnDrop(gate.clone()), pending()));
            gate.pass();
        });
        started.pass();
        runtime.shut_down();
        join(stuck).unwrap();
    });
}
