//! Linux caches the time at each timer tick, in a page that every process can read.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use rustix::thread::{CpuSet, Pid, sched_getaffinity};
use rustix::time::{ClockId, clock_getres, clock_gettime};

/// Monotonic time.
#[inline]
pub fn precise_nanos() -> u64 {
    nanos(ClockId::Monotonic)
}

/// What [`precise_nanos`] read at a recent tick.
#[inline]
pub fn coarse_nanos() -> u64 {
    nanos(ClockId::MonotonicCoarse)
}

#[inline]
fn nanos(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The wall-clock time at a recent tick. Linux cannot be set to a time before 1970.
#[inline]
pub fn coarse_system_time() -> SystemTime {
    let time = clock_gettime(ClockId::RealtimeCoarse);
    SystemTime::UNIX_EPOCH + Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The step by which the coarse clocks move.
pub fn tick() -> Duration {
    static TICK: LazyLock<Duration> = LazyLock::new(|| {
        let tick = clock_getres(ClockId::MonotonicCoarse);
        Duration::new(tick.tv_sec as u64, tick.tv_nsec as u32)
    });
    *TICK
}

/// How many threads of this process can run at one instant.
///
/// `available_parallelism` says 1 on a pinned thread, and counts a quota, which limits only the
/// average. This asks for the main thread's mask.
pub fn cpus() -> usize {
    static CPUS: LazyLock<usize> = LazyLock::new(|| {
        let mask = sched_getaffinity(Pid::from_raw(std::process::id().cast_signed()));
        mask.map_or(CpuSet::MAX_CPU, |mask| mask.count() as usize)
    });
    *CPUS
}
