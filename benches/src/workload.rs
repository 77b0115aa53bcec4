//! What is measured: one row of a table of targets.

use anyhow::{Result, ensure};

use crate::{Contender, Metric, Outcome};

/// The point at which a workload is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Params {
    /// The number of Ps, unless the workload has another [axis](Workload::axis).
    pub procs: usize,
    /// How much work there is. Each workload's description says of what.
    pub size: u64,
}

/// A job that several contenders do, and how to judge them.
#[derive(Clone, Debug)]
pub struct Workload {
    pub(crate) family: &'static str,
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    pub(crate) axis: &'static str,
    pub(crate) procs: Vec<usize>,
    pub(crate) sizes: Vec<u64>,
    pub(crate) max_size: u64,
    pub(crate) smoke_size: u64,
    pub(crate) metrics: Vec<Metric>,
    pub(crate) contenders: Vec<Contender>,
    expected: fn(Params) -> u64,
}

impl Workload {
    /// A workload at 1 P and 2 Ps whose result must equal `expected`.
    ///
    /// `name` is in lower case with hyphens. `about` is one line, which also
    /// heads its chart; `{size}` in it stands for the size.
    pub fn new(name: &'static str, about: &'static str, expected: fn(Params) -> u64) -> Self {
        Self {
            family: "",
            name,
            about,
            axis: "Ps",
            procs: vec![1, 2],
            sizes: vec![1],
            max_size: 100_000_000,
            smoke_size: 10,
            metrics: Vec::new(),
            contenders: Vec::new(),
            expected,
        }
    }

    /// Says what [`Params::procs`] counts, and its default values.
    pub fn axis(mut self, plural: &'static str, defaults: &[usize]) -> Self {
        self.axis = plural;
        self.procs = defaults.to_vec();
        self
    }

    /// Sets the default sizes.
    pub fn sizes(mut self, defaults: &[u64]) -> Self {
        self.sizes = defaults.to_vec();
        self
    }

    /// Refuses sizes above this, in place of 10^8.
    pub fn max_size(mut self, size: u64) -> Self {
        self.max_size = size;
        self
    }

    /// Sets the size at which the tests run it, in place of 10.
    pub fn smoke_size(mut self, size: u64) -> Self {
        self.smoke_size = size;
        self
    }

    /// Adds a figure to report. The first one is charted.
    pub fn metric(mut self, metric: Metric) -> Self {
        self.metrics.push(metric);
        self
    }

    /// Adds a contender.
    pub fn contender(self, contender: Contender) -> Self {
        self.contenders([contender])
    }

    /// Adds contenders.
    pub fn contenders(mut self, contenders: impl IntoIterator<Item = Contender>) -> Self {
        self.contenders.extend(contenders);
        self
    }

    /// Refuses a size that this workload cannot take.
    pub(crate) fn check_size(&self, size: u64) -> Result<()> {
        let Self { name, max_size, .. } = self;
        ensure!(
            size <= *max_size,
            "{name} takes sizes from 1 to {max_size}, not {size}"
        );
        Ok(())
    }

    /// Refuses an outcome whose result is wrong.
    pub(crate) fn check(&self, params: Params, outcome: &Outcome) -> Result<()> {
        let (expected, result) = ((self.expected)(params), outcome.result());
        ensure!(
            result == expected,
            "wrong result: {result}, expected {expected}"
        );
        Ok(())
    }
}
