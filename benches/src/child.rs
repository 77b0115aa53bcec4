//! One measurement in a process of its own, from both sides.
//!
//! A fresh process gives each contender an untouched heap and no threads left
//! over from another, and can be killed when it hangs.

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, Result, bail, ensure};

use crate::contender::Code;
use crate::{Contender, Outcome, Params, Workload, compute, laps, twins};

/// What `--child` was asked to measure.
#[derive(Debug)]
pub struct Request {
    pub(crate) workload: String,
    pub(crate) contender: String,
    pub(crate) params: Params,
    pub(crate) ops: Option<u64>,
}

/// Takes a measurement in this process, and checks its result.
pub fn serve(request: &Request, all: &[Workload]) -> Result<Outcome> {
    let (name, who, params) = (&request.workload, &request.contender, request.params);
    let workload = all.iter().find(|workload| workload.name == name);
    let workload =
        workload.with_context(|| format!("no workload is named {name:?}; see --list"))?;
    workload.check_size(params.size)?;
    let contender = workload.contenders.iter().find(|c| c.name == who);
    let contender = contender.with_context(|| format!("{name} has no {who:?}; see --list"))?;
    let Code::Rust(run) = contender.code else {
        let command = command(workload, contender, params, None)?;
        bail!("{who} is a program of its own, built by any comparison with it: {command:?}");
    };
    ensure!(
        (contender.applies)(params),
        "{who} does not run {name} at {params:?}"
    );
    if let Some(ops) = request.ops {
        laps::fix_ops(ops);
    }
    let outcome = run(params);
    workload.check(params, &outcome)?;
    Ok(outcome)
}

/// The command that takes one measurement.
pub(crate) fn command(
    workload: &Workload,
    contender: &Contender,
    params: Params,
    ops: Option<u64>,
) -> Result<Command> {
    match contender.code {
        Code::Go => twins::go_command(workload.name, params),
        Code::Java(class) => twins::java_command(class, workload.name, params),
        Code::Rust(_) => {
            let mut command = Command::new(env::current_exe()?);
            command.args(["--child", workload.name, contender.name]);
            command.args([params.procs.to_string(), params.size.to_string()]);
            command.args(ops.map(|ops| format!("--ops={ops}")));
            Ok(command)
        }
    }
}

/// Runs `command` and reads its outcome, or kills it after `timeout`.
pub(crate) fn run(mut command: Command, timeout: Duration) -> Result<Outcome> {
    command.env(compute::SPEED_VARIABLE, compute::speed().to_string());
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot run {command:?}"))?;
    let stdout = child.stdout.take().expect("stdout is piped");
    let (sender, output) = mpsc::channel();
    thread::spawn(move || sender.send(io::read_to_string(stdout)));

    // The pipe closes when the child exits. Sleeping on it, and not polling
    // the child, keeps this process off the cores that are being measured.
    let Ok(output) = output.recv_timeout(timeout) else {
        child.kill()?;
        child.wait()?;
        bail!("killed after {timeout:?}; if it was only slow, raise --timeout");
    };
    let status = child.wait()?;
    ensure!(status.success(), "it ended with {status}");
    output?.parse()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_hangs_is_killed() {
        let mut command = Command::new("sleep");
        command.arg("60");
        let error = run(command, Duration::from_millis(10)).unwrap_err();
        assert!(error.to_string().starts_with("killed after"), "{error}");
    }

    #[test]
    fn a_child_that_fails_is_refused_whatever_it_printed() {
        let mut command = Command::new("sh");
        command.args(["-c", "echo result 1; exit 3"]);
        let error = run(command, Duration::from_secs(60)).unwrap_err();
        assert!(error.to_string().contains("status: 3"), "{error}");
    }
}
