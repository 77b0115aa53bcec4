//! `GMP_SCHEDTRACE`: Go's `GODEBUG=schedtrace`, in its words and order.

use std::io;
use std::num::IntErrorKind;
use std::time::{Duration, Instant};

use gmp_scheduler::{ProcStats, Stats};

use crate::runtime::Handle;

const VARIABLE: &str = "GMP_SCHEDTRACE";

pub(super) fn follow_environment(runtime: &Handle) -> io::Result<()> {
    let value = std::env::var_os(VARIABLE).unwrap_or_default();
    let period = parse(&value.to_string_lossy()).ok_or_else(|| {
        let problem = format!("{VARIABLE} is {value:?}, but must be a period such as 500ms or 2s");
        io::Error::new(io::ErrorKind::InvalidInput, problem)
    })?;
    if period.is_zero() {
        return Ok(());
    }
    let (watched, began) = (runtime.clone(), Instant::now());
    (runtime.diagnostics()).start_printer("gmp-schedtrace", move |recall| {
        loop {
            super::print(&line(began.elapsed(), &watched.scheduler().stats()));
            let into_period = began.elapsed().as_nanos() % period.as_nanos();
            if !recall.sleep(period - Duration::from_nanos(into_period as u64)) {
                return;
            }
        }
    })
}

/// Zero means off.
fn parse(value: &str) -> Option<Duration> {
    if super::means_off(value) {
        return Some(Duration::ZERO);
    }
    let value = value.trim().to_ascii_lowercase();
    let (number, unit): (_, fn(u64) -> Duration) = match value.strip_suffix("ms") {
        None if value.ends_with('s') => (&value[..value.len() - 1], Duration::from_secs),
        millis => (millis.unwrap_or(&value), Duration::from_millis),
    };
    match number.trim_end().parse() {
        Ok(count) => Some(unit(count)),
        Err(error) => (*error.kind() == IntErrorKind::PosOverflow).then_some(Duration::MAX),
    }
}

fn line(age: Duration, stats: &Stats) -> String {
    let list = |figure: fn(&ProcStats) -> u64| -> String {
        let figures = stats.procs.iter().map(|proc| format!("{} ", figure(proc)));
        figures.collect()
    };
    format!(
        "SCHED {}ms: gomaxprocs={} idleprocs={} threads={} spinningthreads={} idlethreads={} \
         runqueue={} [ {}] schedticks=[ {}] handoffs={} stuckthreads={}\n",
        age.as_millis(),
        stats.procs.len(),
        stats.idle_procs,
        stats.threads.live,
        stats.threads.spinning,
        stats.threads.idle,
        stats.global_queued,
        list(|proc| proc.queued as u64),
        list(|proc| proc.polls),
        stats.total().handoffs,
        stats.threads.without_proc,
    )
}
