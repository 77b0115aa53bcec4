//! The benchmark command, end to end.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

fn harness(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gmp-benches"));
    command.args(args);
    command
}

/// The stdout and stderr of a command that must succeed.
fn succeed(command: &mut Command) -> (String, String) {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{stdout}{stderr}");
    (stdout, stderr)
}

#[test]
fn every_rust_contender_gives_the_right_result_at_one_p() {
    succeed(&mut harness(&["--smoke", "--procs=1", "--timeout=60"]));
}

#[test]
fn every_rust_contender_gives_the_right_result_at_two_ps() {
    succeed(&mut harness(&["--smoke", "--procs=2", "--timeout=60"]));
}

#[test]
fn figures_reach_the_table_the_json_and_the_chart() {
    let [json, chart] = ["figures.json", "figures.svg"]
        .map(|name| Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
    let mut command = harness(&["fib", "--smoke", "--procs=2", "--rounds=3", "--markdown"]);
    let (table, _) = succeed(command.arg("--json").arg(&json).arg("--chart").arg(&chart));

    assert!(
        table.contains("| fib ") && table.contains("| 3x: "),
        "{table}"
    );
    let json: serde_json::Value = serde_json::from_slice(&fs::read(json).unwrap()).unwrap();
    let rounds = &json["cases"][0]["metrics"][0]["contenders"]["tokio"]["rounds"];
    assert_eq!(rounds.as_array().map(Vec::len), Some(3));
    assert!(fs::read_to_string(chart).unwrap().contains("fib(10)"));
}

#[test]
fn a_missing_toolchain_is_skipped_with_advice() {
    let mut command = harness(&["fib", "--smoke", "--contenders=tokio,go"]);
    let (table, progress) = succeed(command.env("PATH", ""));
    assert!(progress.contains("`go` is not on the PATH"), "{progress}");
    assert!(table.contains("tokio") && !table.contains("go"), "{table}");
}
