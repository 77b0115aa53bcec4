//! The workloads, in families of one module each.

pub mod channels;
#[cfg(feature = "services")]
pub mod compat;
pub mod diagnostics;
pub mod fs;
pub mod handoff;
#[cfg(feature = "services")]
pub mod http;
pub mod net;
pub mod pools;
pub mod ported;
pub mod scale;
pub mod scheduler;
pub mod time;
pub mod window;

use crate::Workload;

type Family = (&'static str, fn() -> Vec<Workload>);

const FAMILIES: &[Family] = &[
    // In the order of the report.
    ("scheduler", scheduler::workloads),
    ("handoff", handoff::workloads),
    ("channels", channels::workloads),
    ("net", net::workloads),
    ("window", window::workloads),
    ("fs", fs::workloads),
    ("time", time::workloads),
    ("pools", pools::workloads),
    ("diagnostics", diagnostics::workloads),
    ("scale", scale::workloads),
    ("ported", ported::workloads),
    #[cfg(feature = "services")]
    ("http", http::workloads),
    #[cfg(feature = "services")]
    ("compat", compat::workloads),
];

/// Every workload, family by family.
pub fn all() -> Vec<Workload> {
    let mut all = Vec::new();
    for &(family, workloads) in FAMILIES {
        for mut workload in workloads() {
            workload.family = family;
            all.push(workload);
        }
    }
    all
}
