//! `Handle::dump`.

use std::collections::HashSet;
use std::future::pending;
use std::thread;

use gmp::diagnostics::{Doing, Dump, TaskState};
use gmp::runtime::Runtime;
use gmp::task::{self, Id};

use crate::support::{Gate, eventually, on_each_runtime, plain_runtime, watchdog};
use crate::{AWKWARD, block, runtime, spawn_named};

fn state_of(dump: &Dump, id: Id) -> Option<TaskState> {
    dump.tasks()
        .find(|task| task.id == id)
        .map(|task| task.state)
}

fn await_parked(rt: &Runtime, count: usize) {
    let is_parked = |task: &&gmp::diagnostics::Task| task.state == TaskState::Parked;
    eventually("the tasks park", || {
        rt.handle().dump().tasks().filter(is_parked).count() == count
    });
}

#[test]
fn a_dump_shows_who_is_stuck_and_who_waits_while_no_task_can_run() {
    watchdog(|| {
        let rt = plain_runtime(1);
        let line = line!() + 1;
        let parked = Vec::from_iter((0..5).map(|_| rt.spawn(pending::<()>())));
        await_parked(&rt, 5);
        let (gate, stuck) = block(&rt, AWKWARD);
        let named = spawn_named(&rt, "next", async {});
        rt.spawn(async {});
        eventually("the stall is reported", || rt.handle().stats().stalls > 0);
        let is_stuck = || {
            matches!(
                state_of(&rt.handle().dump(), stuck.id()),
                Some(TaskState::Stuck { .. })
            )
        };
        eventually("the task shows as stuck", is_stuck);

        let dump = rt.handle().dump();
        assert_eq!(dump.sites[0].tasks[0].name.as_deref(), Some(AWKWARD));
        let site = &dump.sites[1];
        assert_eq!(
            (site.spawned_at.file(), site.spawned_at.line()),
            (file!(), line)
        );
        let ids = site.tasks.iter().map(|task| task.id);
        assert!(ids.eq(parked.iter().map(|task| task.id())));
        assert_eq!(state_of(&dump, named.id()), Some(TaskState::Queued));
        assert_eq!((dump.queued, dump.tasks().count()), (2, 7));
        assert_eq!(
            (dump.procs[0].machine, dump.machines[0].proc),
            (Some(0), Some(0))
        );
        assert!(matches!(&dump.machines[0].doing, Doing::Polling(task) if task.id == stuck.id()));

        let text = dump.to_string();
        assert!(
            text.starts_with("gmp tasks: 1 stuck, 2 queued, 5 parked\n"),
            "{text}"
        );
        assert!(text.contains(&format!("{AWKWARD:?}: stuck for ")), "{text}");
        assert!(
            text.contains("and 2 more") && !text.contains('\0'),
            "{text}"
        );
        assert_eq!(format!("{dump:#}").matches(": parked").count(), 5);
        gate.open();
    });
}

#[test]
fn a_task_sees_itself_running_and_one_in_block_in_place_has_no_p() {
    watchdog(|| {
        let mut builder = gmp::runtime::Builder::new();
        let rt = builder
            .procs(1)
            .stall_threshold(std::time::Duration::MAX)
            .build()
            .unwrap();
        let (gate, handle) = (Gate::default(), rt.handle().clone());
        let inside = gate.clone();
        let blocking = rt.spawn(async move { task::block_in_place(|| inside.pass()) });
        gate.await_arrivals(1);
        let dumper = rt.spawn(async move { (task::id(), handle.dump()) });
        let (me, dump) = rt.block_on(dumper).unwrap();
        assert_eq!(state_of(&dump, me), Some(TaskState::Running));
        assert_eq!(state_of(&dump, blocking.id()), Some(TaskState::Blocking));
        assert!(
            dump.to_string().contains("M0: has no P, polling task"),
            "{dump}"
        );
        gate.open();
    });
}

#[test]
fn a_dump_has_each_lasting_task_once_while_others_come_and_go() {
    on_each_runtime(|rt| {
        let handle = rt.handle().clone();
        let crowd = move || Vec::from_iter((0..20_000).map(|_| handle.spawn(pending::<()>())));
        // Behind a crowd, so that the lasting ones move when the list is compacted.
        let first = crowd();
        let lasting = Vec::from_iter((0..700).map(|_| rt.spawn(pending::<()>()).id()));
        await_parked(&rt, 20_700);
        let churn = thread::spawn(move || {
            first.iter().for_each(|task| task.abort());
            drop(first);
            crowd().iter().for_each(|task| task.abort());
        });
        loop {
            let dump = rt.handle().dump();
            let ids = HashSet::<_>::from_iter(dump.tasks().map(|task| task.id));
            assert!(lasting.iter().all(|id| ids.contains(id)));
            assert!(
                dump.sites
                    .iter()
                    .all(|site| site.spawned_at.file() == file!())
            );
            if churn.is_finished() && dump.tasks().count() == lasting.len() {
                break;
            }
        }
    });
}

#[test]
fn a_runtime_that_has_shut_down_has_nothing_to_show() {
    let rt = runtime(2);
    spawn_named(&rt, "gone", pending());
    let handle = rt.handle().clone();
    drop(rt);
    assert!(handle.dump().to_string().starts_with("gmp tasks: none"));
}

#[cfg(unix)]
#[test]
fn a_signal_prints_a_dump_while_no_task_can_run() {
    use std::io::{BufRead, BufReader};

    use gmp::signal::unix::SignalKind;

    if crate::environment::is_child() {
        let rt = plain_runtime(1);
        let refusal = rt
            .handle()
            .dump_on_signal(SignalKind::from_raw(libc::SIGKILL));
        assert!(
            refusal
                .unwrap_err()
                .to_string()
                .contains("cannot be handled")
        );
        rt.handle().dump_on_signal(SignalKind::quit()).unwrap();
        let (gate, _) = block(&rt, "culprit");
        signal_hook::low_level::raise(libc::SIGQUIT).unwrap();
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return gate.open();
    }
    let mut child = crate::environment::child(&[]);
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    watchdog(move || {
        assert!(lines.any(|line| line.unwrap().contains("\"culprit\": ")));
        drop(child.stdin.take());
        assert!(child.wait().unwrap().success());
    });
}
