//! On systems other than Linux, the coarse clocks are the precise ones.

use std::num::NonZero;
use std::sync::LazyLock;
use std::thread::available_parallelism;
use std::time::{Duration, Instant, SystemTime};

/// Monotonic time.
pub fn precise_nanos() -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_nanos() as u64
}

pub use precise_nanos as coarse_nanos;

/// The wall-clock time.
pub fn coarse_system_time() -> SystemTime {
    SystemTime::now()
}

/// The step by which the coarse clocks move.
pub fn tick() -> Duration {
    Duration::ZERO
}

/// How many threads of this process can run at one instant.
pub fn cpus() -> usize {
    static CPUS: LazyLock<usize> =
        LazyLock::new(|| available_parallelism().map_or(1, NonZero::get));
    *CPUS
}
