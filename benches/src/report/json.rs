//! Every round's figures, for other programs.

use std::thread;

use serde_json::{Map, Value, json};

use crate::Metric;
use crate::runner::Case;

/// The machine, and for each case its failures and metrics.
pub fn json(cases: &[Case]) -> String {
    let document = json!({
        "os": std::env::consts::OS,
        "arch": std::env::consts::ARCH,
        "cores": thread::available_parallelism().ok(),
        "cases": Vec::from_iter(cases.iter().map(case)),
    });
    format!("{document:#}\n")
}

fn case(case: &Case) -> Value {
    let failures = case.entries.iter().filter_map(|entry| {
        Some((
            entry.contender.name.to_owned(),
            json!(entry.failure.as_ref()?),
        ))
    });
    json!({
        "workload": case.workload.name,
        "family": case.workload.family,
        "axis": case.workload.axis,
        "procs": case.params.procs,
        "size": case.params.size,
        "failures": Map::from_iter(failures),
        "metrics": Vec::from_iter(case.workload.metrics.iter().map(|m| metric(case, m))),
    })
}

fn metric(case: &Case, metric: &Metric) -> Value {
    let contenders = case.entries.iter().filter_map(|entry| {
        let samples = entry.samples(metric)?;
        let figures = json!({
            "median": samples.median(),
            "spread": samples.spread(),
            "rounds": Vec::from_iter(entry.values(metric)),
        });
        Some((entry.contender.name.to_owned(), figures))
    });
    let scores = case.scores(metric);
    let (ratio, rival) = metric.ratio(&scores).unzip();
    let verdicts = metric.verdicts(case.params, &scores).into_iter();
    json!({
        "name": metric.name,
        "unit": metric.unit,
        "higher_is_better": metric.higher_is_better,
        "contenders": Map::from_iter(contenders),
        "ratio": ratio,
        "ratio_to": rival,
        "targets": Vec::from_iter(verdicts.map(|v| json!({ "target": v.target, "met": v.met }))),
    })
}
