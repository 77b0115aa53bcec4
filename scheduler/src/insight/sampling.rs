//! Choosing the polls and wakes to time, so that a few stand fairly for all.
//!
//! Each is chosen with a probability of one in 2^n that was fixed before it happened, and then
//! counts 2^n times. So `n` can follow the load without bias: a quiet program has everything timed,
//! and a busy one about one poll a millisecond on each P. The gaps are random, as a fixed one would
//! fall in step with the 61st tick or with a program's own cycles.
//!
//! A task's wakes are candidates only during a chosen poll, and inherit its weight.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::primitives::MODEL;
use crate::task::Runnable;

/// What a sample is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// How long one poll took.
    PollTime,
    /// How long a task waited between a wake, or a yield, and its next poll.
    WakeDelay,
}

/// A sample stands for 2 to the power of this many.
#[derive(Clone, Copy, Default)]
pub(crate) struct Weight(u8);

impl Weight {
    pub(crate) const ONE: Self = Self(0);
    /// At 10 ns a poll, sampling then takes about a thousandth of the time.
    const MAX_POLL: Self = Self(15);
    /// Low, since nothing but its next sample tells a waking thread that a burst is over.
    const MAX_WAKE: Self = Self(8);

    pub(crate) fn count(self) -> u64 {
        1 << self.0
    }
}

/// Samples are thinned when they come closer than this, and thickened at twice as far.
const SPACING: Duration = Duration::from_millis(1);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// One thread's choice of samples from a stream of polls or of wakes.
pub(crate) struct Pace {
    weight: Cell<Weight>,
    /// The position in the stream of the next sample.
    due: Cell<u64>,
    adapted: Cell<Option<Instant>>,
}

impl Pace {
    pub(crate) const fn new() -> Self {
        Self {
            weight: Cell::new(Weight::ONE),
            // Loom has no time to measure.
            due: Cell::new(if MODEL { u64::MAX } else { 0 }),
            adapted: Cell::new(None),
        }
    }

    #[inline]
    pub(crate) fn is_due_by(&self, position: u64) -> bool {
        self.due.get() <= position
    }

    /// Takes the poll that is due, and returns its weight. `next` is the position after it.
    pub(crate) fn take_poll(&self, next: u64, now: Instant) -> Weight {
        self.take(next, now, Weight::MAX_POLL)
    }

    fn take(&self, next: u64, now: Instant, max: Weight) -> Weight {
        let weight = self.weight.get();
        if !self.thicken(now, SPACING) {
            self.weight.set(Weight(max.0.min(weight.0 + 1)));
            self.adapted.set(Some(now));
        }
        self.draw(next, now);
        weight
    }

    /// Picks up again at position `next`, after a break in which a burst may have ended.
    pub(crate) fn resume(&self, next: u64) {
        if !MODEL {
            let now = Instant::now();
            self.thicken(now, 8 * SPACING);
            self.draw(next, now);
        }
    }

    /// Makes samples more frequent if there has been none for `patience`, and says if that is so.
    fn thicken(&self, now: Instant, patience: Duration) -> bool {
        let quiet = self.adapted.get().map_or(patience, |then| now - then);
        if quiet >= patience {
            let halvings = (quiet.as_micros() / SPACING.as_micros()).ilog2() as u8;
            (self.weight).set(Weight(self.weight.get().0.saturating_sub(halvings)));
            self.adapted.set(Some(now));
        }
        quiet >= patience
    }

    /// The gap is geometric, which has no memory: it may be drawn afresh at any time.
    fn draw(&self, next: u64, now: Instant) {
        let gap = match self.weight.get().count() {
            1 => 0.0,
            count => {
                let seed = now.saturating_duration_since(*EPOCH).as_nanos() as u64;
                let uniform = 1.0 - SmallRng::seed_from_u64(seed ^ next).random::<f64>();
                uniform.ln() / (-1.0 / count as f64).ln_1p()
            }
        };
        self.due.set(next + gap as u64);
    }
}

/// Considers one wake for timing, which already stands for `weight` of them.
#[inline]
pub(crate) fn sample_wake(task: &Runnable, weight: Weight) {
    // It has no destructor. Its `due` counts down, so the next wake is always at position 0.
    thread_local!(static WAKES: Pace = const { Pace::new() });

    #[cold]
    fn stamp(pace: &Pace, task: &Runnable, weight: Weight) {
        let now = Instant::now();
        let own = pace.take(0, now, Weight::MAX_WAKE);
        task.stamp(Stamp::new(now, Weight(weight.0 + own.0)));
    }

    WAKES.with(|pace| match pace.due.get().checked_sub(1) {
        Some(left) => pace.due.set(left),
        None => stamp(pace, task, weight),
    });
}

/// When a task was woken and with what weight, in the four bytes that its header can spare. The
/// time is in microseconds, and wraps after 134 seconds.
#[derive(Clone, Copy)]
pub(crate) struct Stamp(NonZeroU32);

impl Stamp {
    const WEIGHT_BITS: u32 = 5;

    fn new(now: Instant, weight: Weight) -> Self {
        const { assert!(Weight::MAX_POLL.0 + Weight::MAX_WAKE.0 + 1 < 1 << Self::WEIGHT_BITS) };
        Self(NonZeroU32::MIN.saturating_add(weight.0.into()) | Self::time(now))
    }

    fn time(now: Instant) -> u32 {
        (now.saturating_duration_since(*EPOCH).as_micros() as u32) << Self::WEIGHT_BITS
    }

    /// How long ago it was made, but no less than can be told, and its weight.
    pub(crate) fn read(self, now: Instant) -> (Duration, Weight) {
        let weight = self.0.get() % (1 << Self::WEIGHT_BITS);
        let age = Self::time(now).wrapping_sub(self.0.get() - weight) >> Self::WEIGHT_BITS;
        (
            Duration::from_micros(age.max(1).into()),
            Weight(weight as u8 - 1),
        )
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn weights_add_up_to_the_stream_at_every_phase_of_a_cycle() {
        const POLLS: u64 = 64_000_000;
        let (pace, start) = (Pace::new(), *EPOCH);
        let mut by_phase = [0; 4];
        while pace.is_due_by(POLLS) {
            let at = pace.due.get();
            let now = start + Duration::from_nanos(at * 1000);
            by_phase[at as usize % 4] += pace.take_poll(at + 1, now).count();
        }
        for sum in by_phase {
            assert!(sum.abs_diff(POLLS / 4) < POLLS / 40, "{by_phase:?}");
        }
    }

    #[test]
    fn a_stamp_keeps_its_age_and_weight_across_the_wrap() {
        let woken = *EPOCH + Duration::from_micros((1 << 27) - 3);
        let (age, weight) = Stamp::new(woken, Weight(23)).read(woken + Duration::from_secs(9));
        assert_eq!((age, weight.count()), (Duration::from_secs(9), 1 << 23));
    }
}
