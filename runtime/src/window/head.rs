//! Which bucket of a rolling window is the newest, by Hystrix's rules.
//!
//! The first bucket starts at the first use. Later ones follow it edge to edge, until a reset or
//! a gap of more than a window starts afresh at the present. A time before the newest bucket, from
//! a thread that stalled or a clock that stepped back, belongs to the newest bucket.
//!
//! A fresh start skips a whole window of bucket numbers, which expires every slot of a
//! [`Ring`](super::ring::Ring) without touching it.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use gmp_scheduler::primitives::atomic::AtomicU64;
use gmp_scheduler::primitives::atomic::Ordering::Relaxed;

use super::clock::Source;
use super::ring::Pair;
use super::shape::{SettingsError, Shape};

#[derive(Clone, Copy, Debug)]
pub(super) struct Bucket {
    pub number: u64,
    /// The first time that it does not cover.
    pub end: u64,
}

pub(super) struct Head {
    pub clock: Source,
    pub shape: Shape,
    /// The newest bucket's number and end; zeros before the first use.
    newest: Pair,
    /// The first bucket since the last fresh start. It only trims empty buckets from listings, so
    /// it may lag behind `newest`.
    first: AtomicU64,
}

impl Head {
    pub fn new(window: Duration, buckets: usize, clock: Source) -> Result<Self, SettingsError> {
        Ok(Self {
            clock,
            shape: Shape::new(window, buckets)?,
            newest: Pair::default(),
            first: AtomicU64::new(1),
        })
    }

    pub fn window(&self) -> Duration {
        Duration::from_nanos(self.shape.window())
    }

    /// Describes the window, as the type called `name` with its one figure.
    pub fn debug(
        &self,
        name: &str,
        (figure, value): (&str, &dyn fmt::Debug),
        f: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        f.debug_struct(name)
            .field("window", &self.window())
            .field("buckets", &self.shape.buckets)
            .field(figure, value)
            .finish_non_exhaustive()
    }

    #[inline]
    pub fn newest(&self) -> Bucket {
        let (number, end) = self.newest.get();
        Bucket { number, end }
    }

    /// Moves on until the newest bucket ends after `now`, and returns it.
    pub fn advance(&self, now: u64) -> Bucket {
        let Shape { width, .. } = self.shape;
        loop {
            let Bucket { number, end } = self.newest();
            let Some(late) = now.checked_sub(end) else {
                return Bucket { number, end };
            };
            if number == 0 || late > self.shape.window() {
                self.start_afresh(number, now + width);
            } else {
                let steps = late / width + 1;
                self.replace(number, (number + steps, end + steps * width));
            }
        }
    }

    /// Expires every bucket, starts one now, and returns the newest.
    pub fn reset(&self) -> Bucket {
        let now = self.clock.now();
        loop {
            let Bucket { number, end } = self.newest();
            if self.start_afresh(number, end.max(now + self.shape.width)) {
                return self.newest();
            }
        }
    }

    /// The numbers of the buckets held while `newest` is the newest.
    pub fn held(&self, newest: Bucket) -> RangeInclusive<u64> {
        let first = self.first.load(Relaxed).min(newest.number);
        first.max(self.shape.oldest(newest.number))..=newest.number
    }

    fn start_afresh(&self, after: u64, end: u64) -> bool {
        let number = after + self.shape.buckets;
        let started = self.replace(after, (number, end));
        if started {
            self.first.fetch_max(number, Relaxed);
        }
        started
    }

    /// Makes `next` the newest bucket, unless another thread has put a different one after `number`.
    fn replace(&self, number: u64, next: (u64, u64)) -> bool {
        let change = |(newest, _)| (newest == number).then_some(next);
        self.newest.update(change) == next
    }
}
