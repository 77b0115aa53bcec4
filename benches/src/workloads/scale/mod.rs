//! gmp against itself: very many tasks, timers and connections beside a tenth as many, and sysmon
//! beside many idle Ms and beside none.

mod bursts;
mod gauge;

use std::sync::{Arc, Barrier};

use self::gauge::Burst;
use super::handoff::sysmon_beside_busy_ps;
use crate::Target::{Bound, WithinPercentOf};
use crate::runtimes::{Gmp, sum};
use crate::{Contender, Metric, Outcome, Params, Runtime, Workload};

const TENTH: &str = "gmp-tenth";
const NO_IDLE_MS: &str = "gmp-no-idle-ms";

/// Descriptors left for the runtime, the listeners and `/proc`.
const SPARE_DESCRIPTORS: u64 = 64;
/// The default's ceiling, where the limit on descriptors is far beyond a run of seconds.
const MOST_CONNECTIONS: u64 = 100_000;

/// The workloads of scale.
pub fn workloads() -> Vec<Workload> {
    // Both ends of each connection are in this process.
    let descriptors = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(0);
    let connections = (descriptors.saturating_sub(SPARE_DESCRIPTORS) / 2).max(10);
    vec![
        burst::<bursts::Tasks>("many-tasks", "{size} tasks park, and are woken")
            .sizes(&[2_000_000]),
        burst::<bursts::Timers>("many-timers", "{size} tasks sleep, and wake in no order")
            .sizes(&[2_000_000]),
        burst::<bursts::Connections>("many-connections", "{size} connections open, and close")
            .sizes(&[connections.min(MOST_CONNECTIONS)])
            .max_size(connections),
        Workload::new(
            "sysmon-idle-ms",
            "Sysmon's CPU beside busy Ps and {size} idle Ms",
            |_| 1,
        )
        .axis("Ps", &[2])
        .sizes(&[100, 500])
        .max_size(500)
        .metric(Metric::lower("cpu", "% of a core").target(WithinPercentOf(NO_IDLE_MS, 25.0)))
        .contender(Gmp::contender(|p| sysmon(p.procs, p.size as usize)))
        .contender(Contender::reference(NO_IDLE_MS, |p| sysmon(p.procs, 0))),
    ]
}

fn burst<B: Burst>(name: &'static str, about: &'static str) -> Workload {
    let flat = |metric: Metric, percent| metric.target(WithinPercentOf(TENTH, percent));
    Workload::new(name, about, |_| 1)
        .axis("Ps", &[2])
        .metric(flat(Metric::lower("time", "ns/item"), 25.0))
        .metric(flat(Metric::lower("memory", "B/item"), 10.0))
        .metric(Metric::lower("pause", "ms"))
        .metric(Metric::lower("kept", "MiB").target(Bound(gauge::residue)))
        .metric(Metric::lower("back-after", "s"))
        .metric(Metric::lower("pause-after", "ms"))
        .contender(Gmp::contender(gauge::burst_and_return::<B>))
        .contender(Contender::reference(TENTH, |Params { procs, size }| {
            let size = size.div_ceil(10);
            gauge::burst::<B>(Params { procs, size })
        }))
}

fn sysmon(procs: usize, idle_machines: usize) -> Outcome {
    let runtime = Gmp::start(procs);
    let all_blocked = Arc::new(Barrier::new(idle_machines));
    let block = |_| {
        let all_blocked = Arc::clone(&all_blocked);
        runtime.spawn_from_outside(async move {
            gmp::task::block_in_place(|| all_blocked.wait());
            1
        })
    };
    runtime.block_on(sum(Vec::from_iter((0..idle_machines).map(block))));
    let outcome = sysmon_beside_busy_ps(&runtime, procs, 400);
    let threads = runtime.block_on(async { gmp::runtime::Handle::current().stats().threads });
    assert!(threads.live >= idle_machines, "the idle Ms did not stay");
    outcome
}
