//! Tables for the terminal and for Markdown.

use comfy_table::{CellAlignment, Table, presets};

use crate::contender::Role;
use crate::metric::Verdict;
use crate::runner::{Case, Entry};
use crate::stats::figure;
use crate::{Metric, Workload};

/// Describes `workloads`, with their default points and their contenders.
pub fn list(workloads: &[Workload]) -> String {
    let describe = |w: &Workload| {
        let contenders = Vec::from_iter(w.contenders.iter().map(|c| c.name)).join(", ");
        let about = w.about.replace("{size}", "SIZE");
        let Workload {
            name,
            family,
            axis,
            procs,
            sizes,
            ..
        } = w;
        format!(
            "{name} ({family})\n    {about}\n    {axis} {procs:?}, sizes {sizes:?}: {contenders}\n"
        )
    };
    workloads.iter().map(describe).collect()
}

/// A table for each family, with a row for each metric of each case.
pub fn tables(cases: &[Case], markdown: bool) -> String {
    let key = |case: &Case| (case.workload.family, case.workload.axis);
    let groups = cases.chunk_by(|a, b| key(a) == key(b));
    let tables = groups.map(|group| format!("\n{}\n", table(group, markdown).trim_fmt()));
    tables.collect()
}

fn table(cases: &[Case], markdown: bool) -> Table {
    let mut names = Vec::new();
    let mut entries = Vec::from_iter(cases.iter().flat_map(|case| &case.entries));
    entries.sort_by_key(|entry| entry.contender.role != Role::Subject);
    for entry in entries {
        if !names.contains(&entry.contender.name) {
            names.push(entry.contender.name);
        }
    }
    let mut table = Table::new();
    table.load_preset(if markdown {
        presets::ASCII_MARKDOWN
    } else {
        presets::NOTHING
    });
    let before = ["Workload", "Metric", "Size", cases[0].workload.axis];
    table.set_header([&before[..], &names, &["Ratio", "Target"]].concat());
    for case in cases {
        for metric in &case.workload.metrics {
            table.add_row(row(case, metric, &names));
        }
    }
    for column in table.column_iter_mut().skip(2).take(2 + names.len()) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table
}

fn row(case: &Case, metric: &Metric, names: &[&str]) -> Vec<String> {
    let mut row = vec![
        case.workload.name.to_owned(),
        metric.label(),
        case.params.size.to_string(),
        case.params.procs.to_string(),
    ];
    row.extend(names.iter().map(|&name| {
        let entry = case.entries.iter().find(|e| e.contender.name == name);
        entry.map_or_else(String::new, |entry| cell(entry, metric))
    }));
    let scores = case.scores(metric);
    let ratio = metric.ratio(&scores).filter(|(ratio, _)| ratio.is_finite());
    row.push(ratio.map_or_else(String::new, |(ratio, rival)| format!("{ratio:.2}x {rival}")));
    let verdicts = metric.verdicts(case.params, &scores);
    row.push(Vec::from_iter(verdicts.iter().map(verdict)).join("; "));
    row
}

fn cell(entry: &Entry, metric: &Metric) -> String {
    let Some(samples) = entry.samples(metric) else {
        return if entry.failure.is_some() {
            "FAILED"
        } else {
            ""
        }
        .to_owned();
    };
    let median = figure(samples.median());
    match samples.spread() {
        Some(spread) => format!("{median} ±{:.0}%", spread * 100.0),
        None => median,
    }
}

fn verdict(Verdict { target, met }: &Verdict) -> String {
    match met {
        Some(true) => format!("{target}: met"),
        Some(false) => format!("{target}: MISSED"),
        None => target.clone(),
    }
}
