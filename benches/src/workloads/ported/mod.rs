//! Everyday code, as one source that is compiled once with `gmp::` and once with `tokio::`.

mod callers;
mod shapes;

use crate::Target::Times;
use crate::runtimes::{Gmp, Tokio};
use crate::{Metric, Outcome, Params, Runtime, Workload};

/// One workload's code for gmp, and for tokio.
type Pair = [fn(Params) -> Outcome; 2];

fn compare(name: &'static str, about: &'static str, size: u64, [gmp, tokio]: Pair) -> Workload {
    Workload::new(name, about, |p| p.size)
        .axis("Ps", &[2])
        .sizes(&[size])
        .smoke_size(3)
        .metric(Metric::time_per_op().target(Times(1.0)))
        .contender(Gmp::contender(gmp))
        .contender(Tokio::contender(tokio))
}

/// The ported workloads.
pub fn workloads() -> Vec<Workload> {
    [shapes::workloads(), callers::workloads()].concat()
}
