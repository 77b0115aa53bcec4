//! Computations of a known length.
//!
//! A computation is a count of steps, never a wait for the clock: one that
//! watched the clock would do less work whenever it was descheduled.

use std::env;
use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Carries the harness's calibration to its children, so all do equal work.
pub(crate) const SPEED_VARIABLE: &str = "GMP_BENCH_STEPS_PER_SECOND";

static SPEED: LazyLock<f64> = LazyLock::new(|| {
    let inherited = env::var(SPEED_VARIABLE).ok();
    inherited
        .and_then(|text| text.parse().ok())
        .unwrap_or_else(calibrate)
});

/// The steps that one core does in a second.
pub(crate) fn speed() -> f64 {
    *SPEED
}

fn calibrate() -> f64 {
    const STEPS: u64 = 50_000;
    let trials = (0..50).map(|_| {
        let start = Instant::now();
        Computation(STEPS).run();
        STEPS as f64 / start.elapsed().as_secs_f64()
    });
    trials.fold(0.0, f64::max)
}

/// A fixed amount of arithmetic that touches no memory.
#[derive(Clone, Copy, Debug)]
pub struct Computation(u64);

impl Computation {
    /// As much as an undisturbed core does in `time`.
    pub fn lasting(time: Duration) -> Self {
        Self((time.as_secs_f64() * speed()) as u64)
    }

    /// Does the arithmetic.
    #[inline(never)]
    pub fn run(self) {
        let step = |x: u64, _| (x ^ (x >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        black_box((0..self.0).fold(black_box(1), step));
    }
}
