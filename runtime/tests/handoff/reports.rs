//! Saying which task is stuck.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use gmp::runtime::{Builder, Runtime, Stall};
use gmp::task;

use crate::support::{Count, Gate, OnDrop, eventually, watchdog};
use crate::{blockers, join_all, runtime};

fn reporting(builder: &mut Builder) -> (Runtime, Receiver<Stall>) {
    let (stalls, received) = mpsc::channel();
    builder.on_stall(move |stall| _ = stalls.send(stall.clone()));
    (builder.build().unwrap(), received)
}

fn stall_of(stalls: &Receiver<Stall>, id: task::Id) -> Stall {
    let is_it = |stall: &Stall| stall.task.as_ref().is_some_and(|task| task.id == id);
    stalls.iter().find(is_it).unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_says_which_task_where_from_how_long_and_why() {
    watchdog(|| {
        let (rt, stalls) = reporting(Builder::new().procs(2));
        let (gate, treadmill) = (Gate::default(), crate::Treadmill::default());
        let (inside, named) = (gate.clone(), task::Builder::new().name("db \"query\"\n"));
        let line = line!() + 1;
        let blocked = named.spawn_on(async move { inside.pass() }, rt.handle());
        let stall = stall_of(&stalls, blocked.unwrap().id());
        let task = stall.task.clone().unwrap();
        assert_eq!(task.name.as_deref(), Some("db \"query\"\n"));
        assert_eq!(
            (task.spawned_at.file(), task.spawned_at.line()),
            (file!(), line)
        );
        assert_eq!(stall.kind, gmp::runtime::StallKind::Blocked);
        assert!(stall.duration >= Duration::from_millis(10));
        let text = format!(
            r#"task {} "db \"query\"\n" spawned at {}"#,
            task.id, task.spawned_at
        );
        assert!(
            stall
                .to_string()
                .starts_with(&format!("{text}: blocked for ")),
            "{stall}"
        );

        let stall = stall_of(&stalls, rt.spawn(treadmill.run()).id());
        assert_eq!(
            (stall.kind, stall.task.unwrap().name),
            (gmp::runtime::StallKind::Computing, None)
        );
        drop(treadmill);
        gate.open();
        drop(rt);
        assert_eq!(stalls.iter().count(), 0, "each is reported once");
    });
}

#[test]
fn a_short_stall_is_reported_at_its_end_if_it_cost_a_handoff() {
    watchdog(|| {
        let mut builder = Builder::new();
        let (rt, stalls) = reporting(builder.procs(1).stall_threshold(Duration::MAX));
        let gate = Gate::default();
        let blocked = blockers(&rt, &gate, 1).remove(0);
        gate.await_arrivals(1);
        rt.spawn(async move { gate.open() });
        assert!(stall_of(&stalls, blocked.id()).handed_off);
    });
}

#[test]
fn a_report_says_when_the_cap_kept_work_waiting() {
    watchdog(|| {
        let mut builder = Builder::new();
        let (rt, stalls) = reporting(
            builder
                .procs(1)
                .max_threads(0)
                .stall_threshold(Duration::MAX),
        );
        let gate = Gate::default();
        let blocked = blockers(&rt, &gate, 2);
        eventually("a thread is refused", || {
            rt.handle().stats().threads.refused_by_cap > 0
        });
        gate.open();
        let stall = stalls.recv().unwrap();
        assert!(stall.out_of_threads && !stall.handed_off);
        join_all(&rt, blocked);
    });
}

#[test]
fn a_callback_that_panics_or_blocks_does_not_stop_the_monitor() {
    watchdog(|| {
        let (calls, in_callback, gate) = (Count::default(), Gate::default(), Gate::default());
        let callback_gate = in_callback.clone();
        let report = move |_: &Stall| match calls.bump() {
            0 => std::panic::resume_unwind(Box::new(())),
            _ => callback_gate.pass(),
        };
        let rt = Builder::new().procs(1).on_stall(report).build().unwrap();
        blockers(&rt, &gate, 2);
        in_callback.await_arrivals(1);
        blockers(&rt, &gate, 10);
        gate.await_arrivals(12);
        gate.open();
        rt.shutdown_timeout(Duration::from_millis(100));
        in_callback.open();
    });
}

#[test]
fn shutdown_timeout_names_what_is_stuck_and_releasing_it_later_is_safe() {
    watchdog(|| {
        let (rt, gate, dropped) = (runtime(1), Gate::default(), Count::default());
        let (release, released) = futures::channel::oneshot::channel::<()>();
        let (inside, token) = (gate.clone(), dropped.token());
        let stuck = task::Builder::new().name("stuck").spawn_on(
            async move {
                inside.pass();
                let late = gmp::spawn(async move { drop(token) });
                assert!(gmp::block_on(late).unwrap_err().is_cancelled());
                std::future::pending::<()>().await;
            },
            rt.handle(),
        );
        let entered = Count::default();
        let has_entered = entered.clone();
        let nested =
            rt.spawn(async move { gmp::block_on(async { (has_entered.bump(), released.await) }) });
        gate.await_arrivals(1);
        eventually("it is in its block_on", || entered.get() == 1);

        let (stuck, handle) = (stuck.unwrap(), rt.handle().clone());
        let report = rt.shutdown_timeout(Duration::from_millis(100));
        assert!(!report.is_complete());
        let mut named: Vec<_> = report
            .stuck()
            .iter()
            .map(|task| (task.id, task.name.clone()))
            .collect();
        named.sort();
        assert_eq!(
            named,
            [(stuck.id(), Some("stuck".into())), (nested.id(), None)]
        );

        gate.open();
        release.send(()).unwrap();
        assert!(handle.block_on(stuck).unwrap_err().is_cancelled());
        assert_eq!(handle.block_on(nested).unwrap(), (0, Ok(())));
        assert_eq!(dropped.get(), 1);
        eventually("the threads exit", || handle.stats().threads.live == 0);
    });
}

#[test]
fn shutdown_timeout_returns_despite_a_destructor_that_blocks_and_names_its_task() {
    watchdog(|| {
        let (rt, gate) = (runtime(1), Gate::default());
        let inside = gate.clone();
        let slow = OnDrop(move || inside.pass());
        let task = rt.spawn(async move { (std::future::pending::<()>().await, slow).0 });
        let report = rt.shutdown_timeout(Duration::from_secs(1));
        assert_eq!(report.stuck()[0].id, task.id());
        gate.open();
        assert!(runtime(2).shutdown_timeout(Duration::MAX).is_complete());
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_says_what_the_thread_does_by_then() {
    watchdog(|| {
        let mut builder = Builder::new();
        let (rt, stalls) = reporting(builder.procs(1).stall_threshold(Duration::from_secs(1)));
        let (gate, treadmill) = (Gate::default(), crate::Treadmill::default());
        let (inside, compute) = (gate.clone(), treadmill.run());
        let task = rt.spawn(async move {
            inside.pass();
            compute.await;
        });
        gate.await_arrivals(1);
        rt.spawn(async move { gate.open() });
        assert_eq!(
            stall_of(&stalls, task.id()).kind,
            gmp::runtime::StallKind::Computing
        );
    });
}

#[test]
fn block_in_place_is_reported_when_no_thread_can_take_its_p() {
    watchdog(|| {
        let ((rt, stalls), gate) = (
            reporting(Builder::new().procs(1).max_threads(0)),
            Gate::default(),
        );
        let inside = gate.clone();
        let task = rt.spawn(async move { task::block_in_place(|| inside.pass()) });
        assert!(stall_of(&stalls, task.id()).out_of_threads);
        gate.open();
    });
}
