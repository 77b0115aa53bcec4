//! Repeats a piece of work, first to warm up and then against the clock.
//! `go/laps.go` and `java/Laps.java` do the same for the twins.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::Outcome;

const WARM_UP: Duration = Duration::from_millis(50);
const TIMED: Duration = Duration::from_millis(150);

static FIXED_OPS: OnceLock<u64> = OnceLock::new();

/// Makes every [`Laps`] in this process skip its warm-up and stop after `ops`
/// operations, so that the work done does not depend on the clock.
pub(crate) fn fix_ops(ops: u64) {
    FIXED_OPS.get_or_init(|| ops);
}

/// A stopwatch for `while laps.another() { laps.finish(work()) }`.
///
/// It reads the clock once a lap, so a lap should take a microsecond or more.
#[derive(Debug)]
pub struct Laps {
    ops_per_lap: u64,
    fixed_ops: Option<u64>,
    warming_up: bool,
    started: Instant,
    elapsed: Duration,
    ops: u64,
    result: Option<u64>,
}

impl Laps {
    /// Starts the warm-up. Each lap will do `ops_per_lap` operations.
    pub fn new(ops_per_lap: u64) -> Self {
        Self::start(ops_per_lap, FIXED_OPS.get().copied())
    }

    /// Starts timing a single lap, with no warm-up.
    pub fn cold(ops: u64) -> Self {
        Self::start(ops, Some(ops))
    }

    fn start(ops_per_lap: u64, fixed_ops: Option<u64>) -> Self {
        Self {
            ops_per_lap,
            fixed_ops,
            warming_up: fixed_ops.is_none(),
            started: Instant::now(),
            elapsed: Duration::ZERO,
            ops: 0,
            result: None,
        }
    }

    /// Whether to run another lap.
    pub fn another(&self) -> bool {
        match self.fixed_ops {
            Some(ops) => self.ops < ops,
            None => self.warming_up || self.elapsed < TIMED,
        }
    }

    /// Ends a lap that computed `result`.
    ///
    /// # Panics
    /// If an earlier lap computed something else.
    pub fn finish(&mut self, result: u64) {
        self.elapsed = self.started.elapsed();
        self.ops += self.ops_per_lap;
        let first = *self.result.get_or_insert(result);
        assert_eq!(result, first, "two laps gave different results");
        if self.warming_up && self.elapsed >= WARM_UP {
            *self = Self {
                warming_up: false,
                result: self.result,
                ..Self::start(self.ops_per_lap, None)
            };
        }
    }

    /// The laps' result, with `time` in ns an operation and the count of `ops`.
    pub fn outcome(&self) -> Outcome {
        Outcome::new(self.result.expect("no lap was run"))
            .with("time", self.elapsed.as_nanos() as f64 / self.ops as f64)
            .with("ops", self.ops as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "different results")]
    fn a_lap_that_disagrees_is_refused() {
        let mut laps = Laps::new(1);
        laps.finish(1);
        laps.finish(2);
    }
}
