//! A short run passes, and each check fails when what it guards is broken.

use std::process::Command;

/// The exit status, and all that was printed.
fn stress(arguments: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gmp-stress"));
    let output = command.args(arguments.split(' ')).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code(), text)
}

/// Plants a fault for `check`, and returns the report.
fn caught(check: &str, patience: u32) -> String {
    let round = "--seed 7 --procs 2 --handoff on --operations 0";
    let (status, report) = stress(&format!("{round} --plant {check} --patience {patience}"));
    assert_eq!(status, Some(1), "{report}");
    assert!(report.contains(&format!("FAILED {check}:")), "{report}");
    assert!(report.contains("again with: --seed 7 "), "{report}");
    report
}

#[test]
fn a_short_run_finds_nothing() {
    let (status, report) = stress("--seed 0 --seconds 10");
    assert_eq!(status, Some(0), "{report}");
    let operations = report.split("ok: ").nth(1).unwrap().split(' ').next();
    assert!(operations.unwrap().parse::<u64>().unwrap() > 0, "{report}");
}

#[test]
fn a_wrong_event_is_caught() {
    for check in ["dropped-twice", "lost", "duplicated", "wrong", "panic"] {
        caught(check, 30);
    }
}

#[test]
fn a_hang_is_reported_with_the_runtimes_statistics() {
    assert!(caught("hang", 1).contains("global_queued"));
}

#[test]
fn a_future_that_is_never_dropped_is_caught() {
    caught("leaked", 3);
}

#[test]
fn memory_that_does_not_return_is_caught() {
    caught("memory", 3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_thread_or_a_descriptor_that_does_not_return_is_caught() {
    caught("threads", 3);
    caught("descriptors", 3);
}

#[test]
fn a_bad_option_is_named() {
    let (status, report) = stress("--procs 0");
    assert_eq!(status, Some(2));
    assert!(
        report.contains("--procs must be from 1 to 1024"),
        "{report}"
    );
}
