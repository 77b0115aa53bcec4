//! Files, directories and the standard streams.

#[path = "../support/mod.rs"]
mod support;

mod file;
mod paths;
#[cfg(unix)]
mod pipes;
mod streams;
mod unflushed;

use std::path::Path;
use std::process::{Child, Command, Stdio};

use gmp::runtime::{Builder, Runtime};

use support::{Gate, watchdog};

/// Runs `test` in an empty directory, at 1 P and at several.
fn in_temp_dir(test: impl AsyncFn(&Path) -> std::io::Result<()> + Send + 'static) {
    watchdog(move || {
        for procs in [1, 4] {
            let runtime = Builder::new().procs(procs).build().unwrap();
            let dir = tempfile::tempdir().unwrap();
            runtime.block_on(test(dir.path())).unwrap();
        }
    });
}

/// A runtime on which [`jam`] holds up all file operations.
fn one_blocking_thread() -> Runtime {
    let runtime = Builder::new().procs(1).max_blocking_threads(1).build();
    runtime.unwrap()
}

/// Occupies a thread of the blocking pool until the gate is opened.
fn jam() -> Gate {
    let gate = Gate::default();
    let held = gate.clone();
    drop(gmp::task::spawn_blocking(move || held.pass()));
    gate.await_arrivals(1);
    gate
}

/// What the program of [`as_program`] prints first, to set its output apart from the harness's.
const START: &str = "<start>";

/// Runs `main` as a program of its own, with all three streams piped, by running the calling test
/// again in a new process. That process exits as soon as `main` returns.
fn as_program(main: fn()) -> Child {
    const IS_CHILD: &str = "GMP_TEST_IS_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        println!("{START}");
        watchdog(main);
        std::process::exit(0);
    }
    Command::new(std::env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact"])
        .arg("--nocapture")
        .env(IS_CHILD, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Waits for a program to succeed, and returns its standard output and standard error.
fn output_of(program: Child) -> (String, String) {
    let output = program.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{err}");
    let (_, out) = out.split_once(&format!("{START}\n")).unwrap();
    (out.to_owned(), err)
}
