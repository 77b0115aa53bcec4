//! Takes the measurements. Within a case the contenders take turns, in an
//! order that rotates each round, so a slow minute of the machine hits all.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use crate::cli::Options;
use crate::metric::Score;
use crate::stats::Samples;
use crate::{Contender, Metric, Outcome, Params, Workload, child, instructions, twins};

/// A workload at one point, and how each contender did.
#[derive(Debug)]
pub struct Case<'a> {
    pub(crate) workload: &'a Workload,
    pub(crate) params: Params,
    /// One for each contender.
    pub entries: Vec<Entry<'a>>,
}

/// One contender's rounds in a [`Case`].
#[derive(Debug)]
pub struct Entry<'a> {
    pub(crate) contender: &'a Contender,
    pub(crate) outcomes: Vec<Outcome>,
    /// Why a round failed. The other rounds are then discarded.
    pub failure: Option<String>,
}

impl Entry<'_> {
    /// The metric's value in each round, in order.
    pub(crate) fn values(&self, metric: &Metric) -> impl Iterator<Item = f64> {
        self.outcomes
            .iter()
            .filter_map(|round| round.get(metric.name))
    }

    pub(crate) fn samples(&self, metric: &Metric) -> Option<Samples> {
        Samples::new(self.values(metric))
    }
}

impl<'a> Case<'a> {
    fn new(workload: &'a Workload, params: Params) -> Self {
        let contenders = workload.contenders.iter().filter(|c| (c.applies)(params));
        let entries = contenders.map(|contender| Entry {
            contender,
            outcomes: Vec::new(),
            failure: None,
        });
        Self {
            workload,
            params,
            entries: entries.collect(),
        }
    }

    /// The median of each contender that reported `metric`.
    pub(crate) fn scores(&self, metric: &Metric) -> Vec<Score> {
        let score = |entry: &Entry| {
            let Contender { name, role, .. } = *entry.contender;
            let value = entry.samples(metric)?.median();
            Some(Score { name, role, value })
        };
        self.entries.iter().filter_map(score).collect()
    }

    fn measure(&mut self, rounds: usize, mut take: impl FnMut(&Contender) -> Result<Outcome>) {
        let count = self.entries.len();
        for round in 0..rounds {
            for turn in 0..count {
                let entry = &mut self.entries[(round + turn) % count];
                if entry.failure.is_some() {
                    continue;
                }
                let checked = take(entry.contender).and_then(|outcome| {
                    self.workload.check(self.params, &outcome)?;
                    Ok(outcome)
                });
                match checked {
                    Ok(outcome) => entry.outcomes.push(outcome),
                    Err(error) => {
                        eprintln!("\n{} failed: {error:#}", entry.contender.name);
                        entry.outcomes.clear();
                        entry.failure = Some(format!("{error:#}"));
                    }
                }
            }
            eprint!(".");
        }
    }
}

/// Measures every case of `workloads`, showing progress on stderr.
pub fn run<'a>(workloads: &'a mut [Workload], options: &Options) -> Result<Vec<Case<'a>>> {
    prepare(workloads)?;
    let mut cases = Vec::new();
    for workload in &*workloads {
        for &size in &workload.sizes {
            let points = workload.procs.iter().map(|&procs| Params { procs, size });
            cases.extend(points.map(|params| Case::new(workload, params)));
        }
    }
    cases.retain(|case| !case.entries.is_empty());
    ensure!(!cases.is_empty(), "no selected contender can run");

    let total = cases.len();
    for (number, case) in (1..).zip(&mut cases) {
        let (workload, params) = (case.workload, case.params);
        let (Workload { name, axis, .. }, Params { procs, size }) = (workload, params);
        eprint!("[{number}/{total}] {name}, size {size}, {axis}: {procs} ");
        case.measure(options.rounds, |contender| {
            let ops = options
                .ops
                .or(options.instructions.then_some(instructions::OPS));
            let command = child::command(workload, contender, params, ops)?;
            if options.instructions {
                instructions::count(&command, options.timeout)
            } else {
                child::run(command, options.timeout)
            }
        });
        eprintln!();
    }
    Ok(cases)
}

/// Builds the twins, and drops the contenders whose tools are missing.
fn prepare(workloads: &mut [Workload]) -> Result<()> {
    let mut installed = HashMap::new();
    for workload in workloads {
        for contender in &workload.contenders {
            for &need in &contender.needs {
                if installed.contains_key(&need) {
                    continue;
                }
                let missing = twins::missing(need);
                match &missing {
                    Some(advice) => eprintln!("skipping what needs it: {advice}"),
                    None => twins::build(need)?,
                }
                installed.insert(need, missing.is_none());
            }
        }
        let can_run = |contender: &Contender| contender.needs.iter().all(|need| installed[need]);
        workload.contenders.retain(can_run);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARAMS: Params = Params { procs: 1, size: 7 };

    fn workload() -> Workload {
        let unused = |_| unreachable!("the tests supply the outcomes");
        Workload::new("echo", "", |p| p.size)
            .contenders(["a", "b", "c"].map(|name| Contender::peer(name, unused)))
    }

    #[test]
    fn contenders_take_turns_in_rotating_order() {
        let (workload, mut order) = (workload(), String::new());
        Case::new(&workload, PARAMS).measure(3, |contender| {
            order.push_str(contender.name);
            Ok(Outcome::new(7))
        });
        assert_eq!(order, "abcbcacab");
    }

    #[test]
    fn one_wrong_result_discards_all_of_that_contenders_figures() {
        let (workload, mut turn) = (workload(), 0);
        let mut case = Case::new(&workload, PARAMS);
        case.measure(3, |_| {
            turn += 1;
            Ok(Outcome::new(if turn == 4 { 6 } else { 7 }).with("time", 1.0))
        });
        let scores = case.scores(&Metric::time_per_op());
        assert_eq!(Vec::from_iter(scores.iter().map(|s| s.name)), ["a", "c"]);
        let failure = case.entries[1].failure.as_deref();
        assert_eq!(failure, Some("wrong result: 6, expected 7"));
    }
}
