//! The processor's cycle counter, at a third of the price of the system's clock.
//!
//! It is never converted to time, so it needs no calibration and cannot drift. It only vouches that
//! this thread's last precise reading is still recent. A counter that is reset appears to have
//! jumped, and so vouches for nothing. So does one that differs between cores, unless a thread that
//! has moved asks just as its new core reaches the old count. The reading is then stale by the
//! difference, which [`RECENT`] allows for if it is small.

use std::arch::x86_64::{__cpuid, _rdtsc};
use std::cell::Cell;
use std::sync::LazyLock;

use super::precise_nanos;

/// The most by which [`recent_nanos`] lags.
pub const RECENT: u64 = 1_000_000;

/// How long a reading is used: 22 µs at 3 GHz, and under [`RECENT`] at any rate above 66 MHz.
const CYCLES: u64 = 1 << 16;

thread_local! {
    /// A count of cycles, and the time just after it.
    static LAST: Cell<Option<(u64, u64)>> = const { Cell::new(None) };
}

/// What [`precise_nanos`] read a moment ago. Unlike the coarse clock, it cannot stall.
#[inline]
pub fn recent_nanos() -> u64 {
    match LAST.get() {
        Some((then, nanos)) if cycles().wrapping_sub(then) < CYCLES => nanos,
        _ => refresh(),
    }
}

fn refresh() -> u64 {
    static STEADY: LazyLock<bool> = LazyLock::new(is_steady);
    let (then, nanos) = (STEADY.then(cycles), precise_nanos());
    LAST.set(then.map(|then| (then, nanos)));
    nanos
}

#[inline]
fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { _rdtsc() }
}

/// Whether the counter keeps one rate, even while the core sleeps: the "invariant TSC" flag.
#[allow(unused_unsafe, reason = "older compilers need it")]
fn is_steady() -> bool {
    const POWER_MANAGEMENT: u32 = 0x8000_0007;
    // SAFETY: as in `cycles`.
    let leaf = |number| unsafe { __cpuid(number) };
    leaf(0x8000_0000).eax >= POWER_MANAGEMENT && leaf(POWER_MANAGEMENT).edx & (1 << 8) != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recent_time_is_never_ahead_and_never_further_behind_than_promised() {
        for pause in [0, 1, 10, 100, 2000].repeat(20) {
            std::thread::sleep(std::time::Duration::from_micros(pause));
            let (before, recent, after) = (precise_nanos(), recent_nanos(), precise_nanos());
            assert!(before <= recent + RECENT && recent <= after);
        }
    }

    #[test]
    fn a_counter_that_has_gone_back_vouches_for_nothing() {
        LAST.set(Some((cycles() + (1 << 40), 0)));
        let before = precise_nanos();
        assert!(recent_nanos() >= before);
    }
}
