//! `GMP_SCHEDTRACE` and `GMP_TRACE`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::{env, fs, thread};

use gmp::runtime::Runtime;

use crate::support::{eventually, in_own_process, watchdog};
use crate::trace::Trace;
use crate::{block, runtime, spawn_named};

const MARK: &str = "GMP_TEST_CHILD";

pub fn is_child() -> bool {
    env::var_os(MARK).is_some()
}

/// Starts the calling test again in another process, which waits for its stdin to close.
pub fn child(variables: &[(&str, &str)]) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env(MARK, "1").envs(variables.iter().copied());
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    command.stderr(Stdio::piped()).spawn().unwrap()
}

fn await_parent() {
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

#[test]
fn schedtrace_prints_gos_line_with_the_handoffs() {
    if is_child() {
        let rt = runtime(1);
        let (gate, _) = block(&rt, "stuck");
        rt.block_on(rt.spawn(async {})).unwrap();
        await_parent();
        return gate.open();
    }
    let mut child = child(&[("GMP_SCHEDTRACE", " 5 MS\r")]);
    let lines = BufReader::new(child.stderr.take().unwrap()).lines();
    watchdog(move || {
        let settled = ": gomaxprocs=1 idleprocs=1 threads=2 spinningthreads=0 idlethreads=1 \
                       runqueue=0 [ 0 ] schedticks=[ 2 ] handoffs=1 stuckthreads=1";
        let line = lines
            .map(Result::unwrap)
            .find(|line| line.ends_with(settled));
        assert!(line.unwrap().starts_with("SCHED "));
        drop(child.stdin.take());
        assert!(
            child.wait().unwrap().success(),
            "a closed stderr is no harm"
        );
    });
}

#[test]
fn schedtrace_takes_units_huge_values_and_words_for_off() {
    for (value, lines) in [
        ("", 0),
        (" 0 ", 0),
        ("Off", 0),
        ("3600 s", 1),
        ("99999999999999999999999", 1),
    ] {
        let variables = [("GMP_SCHEDTRACE", value), ("GMP_TRACE", " ")];
        let output = in_own_process(&variables, || drop(runtime(1)));
        let printed = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{printed}");
        assert_eq!(printed.matches("SCHED ").count(), lines, "{value:?}");
    }
}

#[test]
fn a_trace_that_is_turned_off_writes_no_file() {
    for value in ["0", "OFF\r", "false"] {
        let output = in_own_process(&[("GMP_TRACE", value)], || {
            let folder = tempfile::tempdir().unwrap();
            env::set_current_dir(&folder).unwrap();
            drop(runtime(1));
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
        });
        assert!(output.status.success(), "{value:?}");
    }
}

#[test]
fn a_bad_value_is_an_error_that_names_it_and_its_variable() {
    let folder = tempfile::tempdir().unwrap();
    let nowhere = folder.path().join("missing").join("trace.json");
    for (variable, value) in [
        ("GMP_SCHEDTRACE", "often"),
        ("GMP_SCHEDTRACE", "-5"),
        ("GMP_TRACE", "1"),
        ("GMP_TRACE", nowhere.to_str().unwrap()),
    ] {
        let report = || eprintln!("{}", Runtime::new().unwrap_err());
        let output = in_own_process(&[(variable, value)], report);
        let printed = String::from_utf8_lossy(&output.stderr);
        assert!(
            printed.starts_with(&format!("{variable} is {value:?}")),
            "{printed}"
        );
    }
}

#[test]
fn each_runtime_of_a_process_gets_its_own_file() {
    if is_child() {
        let runtimes = [("first", runtime(1)), ("second", runtime(1))];
        for (name, rt) in runtimes {
            rt.block_on(spawn_named(&rt, name, async {})).unwrap();
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let typed = format!(" {}\r", folder.path().join("run.json").display());
    assert!(child(&[("GMP_TRACE", &typed)]).wait().unwrap().success());
    for (file, task) in [("run.json", "first"), ("run.2.json", "second")] {
        assert_eq!(
            Trace::read(&folder.path().join(file)).polls_on("P0"),
            [task]
        );
    }
}

#[test]
fn the_trace_of_a_killed_process_can_be_read_and_shows_the_stuck_poll() {
    if is_child() {
        let rt = runtime(2);
        let _stuck = block(&rt, "culprit");
        rt.spawn(async {
            loop {
                gmp::task::yield_now().await;
            }
        });
        await_parent();
        std::process::exit(1);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("killed.json");
    let mut child = child(&[("GMP_TRACE", path.to_str().unwrap())]);
    eventually("the trace grows", || {
        let text = fs::read(&path).unwrap_or_default();
        text.len() > 100_000 && String::from_utf8_lossy(&text).contains("culprit")
    });
    child.kill().unwrap();
    child.wait().unwrap();

    let text = fs::read_to_string(&path).unwrap();
    let trace = Trace::parse(&format!("{text}]"));
    assert!(trace.named("culprit").any(|record| record["ph"] == "B"));
    // Where else a write can be cut short.
    for pages in 1..20 {
        Trace::parse(&format!("{}]", &text[..pages * 4096]));
    }
}
