//! Counts instructions under callgrind, to show costs too small to time:
//! those of hand-off on the workloads that never need it.

use std::process::{self, Command};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::runtimes::{Gmp, GmpNoHandoff};
use crate::{Metric, Need, Outcome, Runtime, Target, Workload, child};

/// Enough operations that starting the process is under 1% of the count.
pub(crate) const OPS: u64 = 500_000;

const METRIC: &str = "instructions";

/// Turns a workload that times gmp's operations, with hand-off on and off, into
/// one that counts their instructions. `None` for any other workload.
pub fn recast(mut workload: Workload) -> Option<Workload> {
    let timed = workload
        .metrics
        .iter()
        .any(|m| m.unit == Metric::time_per_op().unit);
    workload.contenders = (workload.contenders.into_iter())
        .filter(|contender| [Gmp::NAME, GmpNoHandoff::NAME].contains(&contender.name))
        .map(|mut contender| {
            contender.on_request = false;
            contender.needs(Need::Program("valgrind"))
        })
        .collect();
    let target = Target::WithinPercentOf(GmpNoHandoff::NAME, 3.0);
    workload.metrics = vec![Metric::lower(METRIC, "per op").target(target)];
    (timed && workload.contenders.len() == 2).then_some(workload)
}

/// Runs `measured` under callgrind, and adds its instructions per operation,
/// in all threads, to its outcome.
pub(crate) fn count(measured: &Command, timeout: Duration) -> Result<Outcome> {
    let path = env::current_exe()?.with_file_name(format!("callgrind.{}", process::id()));
    let mut command = Command::new("valgrind");
    command.args(["--quiet", "--tool=callgrind"]);
    command.arg(format!("--callgrind-out-file={}", path.display()));
    command
        .arg(measured.get_program())
        .args(measured.get_args());
    let outcome = child::run(command, timeout);
    let profile = fs::read_to_string(&path);
    let _ = fs::remove_file(&path);

    let (outcome, profile) = (outcome?, profile.context("callgrind wrote no profile")?);
    let total = profile
        .lines()
        .find_map(|line| line.strip_prefix("totals:"));
    let total: f64 = total.context("the profile has no total")?.trim().parse()?;
    let ops = outcome.get("ops").context("it counted no operations")?;
    Ok(outcome.with(METRIC, total / ops))
}
