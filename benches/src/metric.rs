//! The figures that a workload reports, and the targets for them.

use crate::Params;
use crate::contender::Role;
use crate::stats::figure;

/// A figure that a workload reports.
#[derive(Clone, Debug)]
pub struct Metric {
    pub(crate) name: &'static str,
    pub(crate) unit: &'static str,
    pub(crate) higher_is_better: bool,
    targets: Vec<(Condition, Target)>,
}

type Condition = fn(Params) -> bool;

/// What the subject should achieve.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// This many times as good as the best peer. 1.0 is "not behind".
    Times(f64),
    /// This many times as good as the named contender.
    TimesOf(&'static str, f64),
    /// At most this many per cent worse than the named contender.
    WithinPercentOf(&'static str, f64),
    /// At most this much worse than the best peer, in the metric's unit.
    WithinOfBest(f64),
    /// No worse than this, in the metric's unit.
    Bound(fn(Params) -> f64),
}

/// One contender's median.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Score {
    pub(crate) name: &'static str,
    pub(crate) role: Role,
    pub(crate) value: f64,
}

/// A target in words, and whether it was met, if what it compares was run.
#[derive(Debug, PartialEq)]
pub(crate) struct Verdict {
    pub(crate) target: String,
    pub(crate) met: Option<bool>,
}

impl Metric {
    /// A figure of which less is better. `name` has no spaces.
    pub fn lower(name: &'static str, unit: &'static str) -> Self {
        Self {
            name,
            unit,
            higher_is_better: false,
            targets: Vec::new(),
        }
    }

    /// A figure of which more is better. `name` has no spaces.
    pub fn higher(name: &'static str, unit: &'static str) -> Self {
        Self {
            higher_is_better: true,
            ..Self::lower(name, unit)
        }
    }

    /// The figure that [`Laps`](crate::Laps) reports.
    pub fn time_per_op() -> Self {
        Self::lower("time", "ns/op")
    }

    /// Adds a target.
    pub fn target(self, target: Target) -> Self {
        self.target_when(|_| true, target)
    }

    /// Adds a target that holds only at some points.
    pub fn target_when(mut self, applies: fn(Params) -> bool, target: Target) -> Self {
        self.targets.push((applies, target));
        self
    }

    /// The name with the unit, if there is one.
    pub(crate) fn label(&self) -> String {
        match self.unit {
            "" => self.name.to_owned(),
            unit => format!("{}, {unit}", self.name),
        }
    }

    /// How many times as good `ours` is as `theirs`.
    fn advantage(&self, ours: f64, theirs: f64) -> f64 {
        if ours == theirs {
            1.0
        } else if self.higher_is_better {
            ours / theirs
        } else {
            theirs / ours
        }
    }

    /// By how much `ours` is worse than `theirs`.
    fn shortfall(&self, ours: f64, theirs: f64) -> f64 {
        if self.higher_is_better {
            theirs - ours
        } else {
            ours - theirs
        }
    }

    fn best(&self, role: Role, scores: &[Score]) -> Option<Score> {
        let scores = scores.iter().filter(|score| score.role == role);
        let best = scores.min_by(|a, b| self.shortfall(a.value, b.value).total_cmp(&0.0));
        best.copied()
    }

    /// The subject's advantage over the best peer or, with none, reference.
    pub(crate) fn ratio(&self, scores: &[Score]) -> Option<(f64, &'static str)> {
        let ours = self.best(Role::Subject, scores)?;
        let rival = self.best(Role::Peer, scores);
        let rival = rival.or_else(|| self.best(Role::Reference, scores))?;
        Some((self.advantage(ours.value, rival.value), rival.name))
    }

    /// Judges each target that holds at `params`.
    pub(crate) fn verdicts(&self, params: Params, scores: &[Score]) -> Vec<Verdict> {
        let targets = self.targets.iter().filter(|(applies, _)| applies(params));
        targets
            .map(|&(_, target)| self.judge(target, params, scores))
            .collect()
    }

    fn judge(&self, target: Target, params: Params, scores: &[Score]) -> Verdict {
        let ours = self.best(Role::Subject, scores).map(|score| score.value);
        let best = ours.zip(self.best(Role::Peer, scores).map(|score| score.value));
        let named = |name| ours.zip(scores.iter().find(|s| s.name == name).map(|s| s.value));
        let (target, met) = match target {
            Target::Times(times) => (
                format!("{times}x"),
                best.map(|(a, b)| self.advantage(a, b) >= times),
            ),
            Target::TimesOf(name, times) => (
                format!("{times}x {name}"),
                named(name).map(|(a, b)| self.advantage(a, b) >= times),
            ),
            Target::WithinPercentOf(name, percent) => (
                format!("within {percent}% of {name}"),
                named(name).map(|(a, b)| self.shortfall(a, b) <= b * percent / 100.0),
            ),
            Target::WithinOfBest(margin) => (
                format!("within {margin} of the best"),
                best.map(|(a, b)| self.shortfall(a, b) <= margin),
            ),
            Target::Bound(bound) => {
                let bound = bound(params);
                let side = if self.higher_is_better {
                    "least"
                } else {
                    "most"
                };
                (
                    format!("at {side} {}", figure(bound)),
                    ours.map(|a| self.shortfall(a, bound) <= 0.0),
                )
            }
        };
        Verdict { target, met }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scores() -> Vec<Score> {
        let score = |name, role, value| Score { name, role, value };
        vec![
            score("gmp", Role::Subject, 10.0),
            score("slow", Role::Peer, 80.0),
            score("fast", Role::Peer, 40.0),
            score("floor", Role::Reference, 8.0),
        ]
    }

    fn met(metric: Metric, target: Target) -> Option<bool> {
        let params = Params { procs: 2, size: 1 };
        metric.target(target).verdicts(params, &scores())[0].met
    }

    #[test]
    fn the_ratio_is_to_the_best_peer_in_the_metrics_direction() {
        let ratio = |metric: Metric| metric.ratio(&scores());
        assert_eq!(ratio(Metric::lower("a", "")), Some((4.0, "fast")));
        assert_eq!(ratio(Metric::higher("a", "")), Some((0.125, "slow")));
    }

    #[test]
    fn each_kind_of_target_is_met_up_to_its_edge() {
        use Target::*;
        for (edge, beyond) in [
            (Times(4.0), Times(4.1)),
            (TimesOf("slow", 8.0), TimesOf("slow", 8.1)),
            (
                WithinPercentOf("floor", 25.0),
                WithinPercentOf("floor", 24.0),
            ),
            (Bound(|p| 5.0 * p.procs as f64), Bound(|_| 9.9)),
        ] {
            assert_eq!(met(Metric::time_per_op(), edge), Some(true), "{edge:?}");
            assert_eq!(met(Metric::time_per_op(), beyond), Some(false));
        }
        assert_eq!(met(Metric::higher("a", ""), WithinOfBest(70.0)), Some(true));
        assert_eq!(
            met(Metric::higher("a", ""), WithinOfBest(69.0)),
            Some(false)
        );
    }

    #[test]
    fn a_target_against_an_absent_contender_is_not_judged() {
        assert_eq!(met(Metric::time_per_op(), Target::TimesOf("go", 1.0)), None);
    }
}
