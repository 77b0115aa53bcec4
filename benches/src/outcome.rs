//! What one measurement found, and the `name value` lines that carry it from
//! a child process to the harness.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};

/// A workload's result, which is checked, and its figures.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    result: u64,
    figures: BTreeMap<String, f64>,
}

impl Outcome {
    /// An outcome with no figures yet.
    pub fn new(result: u64) -> Self {
        let figures = BTreeMap::new();
        Self { result, figures }
    }

    /// Adds the figure for a [`Metric`](crate::Metric). `None` stands for a
    /// figure that this system cannot give.
    pub fn with(mut self, metric: &str, value: impl Into<Option<f64>>) -> Self {
        self.figures
            .extend(value.into().map(|value| (metric.to_owned(), value)));
        self
    }

    /// What the workload computed.
    pub fn result(&self) -> u64 {
        self.result
    }

    /// The figure for a metric.
    pub fn get(&self, metric: &str) -> Option<f64> {
        self.figures.get(metric).copied()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "result {}", self.result)?;
        let mut figures = self.figures.iter();
        figures.try_for_each(|(name, value)| writeln!(f, "{name} {value}"))
    }
}

impl FromStr for Outcome {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut result = None;
        let mut figures = BTreeMap::new();
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let malformed = || format!("expected a name and a number, got {line:?}");
            let (name, value) = line.split_once(' ').with_context(malformed)?;
            if name == "result" {
                result = Some(value.parse().with_context(malformed)?);
            } else {
                let value = value.parse().ok().filter(|value: &f64| value.is_finite());
                figures.insert(name.to_owned(), value.with_context(malformed)?);
            }
        }
        let result = result.context("it printed no result")?;
        Ok(Self { result, figures })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outcome_survives_being_printed() {
        let outcome = Outcome::new(u64::MAX).with("time", 0.1).with("none", None);
        assert_eq!(outcome.to_string().parse::<Outcome>().unwrap(), outcome);
    }

    #[test]
    fn malformed_output_is_refused() {
        for text in [
            "",
            "time 1",
            "result x",
            "result 1\ntime NaN",
            "result 1\noops",
        ] {
            assert!(text.parse::<Outcome>().is_err(), "{text:?}");
        }
    }
}
