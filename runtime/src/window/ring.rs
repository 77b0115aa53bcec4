//! A ring of values, each labelled with the number of its bucket.
//!
//! The classic faults of a rolling window come from reusing a slot in two steps, relabelling it
//! and zeroing it: a count that lands in between is wiped, or a thread that stalled for a window
//! zeroes a newer bucket. Here the label and the value are one 128-bit atomic, the label only
//! rises, and nothing is ever zeroed: a slot with an old label is simply out of the window.

use std::iter;
use std::ops::RangeInclusive;

use gmp_scheduler::primitives::atomic::Ordering::{AcqRel, Acquire};
use portable_atomic::AtomicU128;

/// Two words that change together. They start as zeros.
///
/// ORDERING: every change is a Release and every read an Acquire, so whoever sees a pair also sees
/// what its writer had seen. The callers say what they need that for.
#[derive(Debug, Default)]
pub(super) struct Pair(AtomicU128);

impl Pair {
    #[inline]
    pub fn get(&self) -> (u64, u64) {
        split(self.0.load(Acquire))
    }

    /// Applies `change` until it takes effect or declines, and returns the pair that resulted.
    #[inline]
    pub fn update(&self, change: impl Fn((u64, u64)) -> Option<(u64, u64)>) -> (u64, u64) {
        let mut seen = self.0.load(Acquire);
        while let Some((high, low)) = change(split(seen)) {
            let next = u128::from(high) << 64 | u128::from(low);
            match self.0.compare_exchange(seen, next, AcqRel, Acquire) {
                Ok(_) => return (high, low),
                Err(newer) => seen = newer,
            }
        }
        split(seen)
    }

    /// Stores `pair` if it sorts after the present one.
    #[inline]
    pub fn raise(&self, pair: (u64, u64)) {
        self.update(|seen| (seen < pair).then_some(pair));
    }
}

#[inline]
fn split(pair: u128) -> (u64, u64) {
    ((pair >> 64) as u64, pair as u64)
}

/// One slot for each bucket of a window. Buckets are numbered from 1; 0 labels an unused slot.
#[derive(Debug)]
pub(super) struct Ring(Box<[Pair]>);

impl Ring {
    pub fn new(buckets: u64) -> Self {
        let slots = iter::repeat_with(Pair::default);
        Self(slots.take(buckets as usize).collect())
    }

    /// Gives `bucket` a value, unless it has one or has left the ring.
    pub fn set_once(&self, bucket: u64, value: impl Fn() -> u64) {
        let slot = self.slot(bucket);
        slot.update(|(label, _)| (label < bucket).then(|| (bucket, value())));
    }

    /// Raises the value of `bucket` to `value`, unless it has left the ring.
    #[inline]
    pub fn raise(&self, bucket: u64, value: u64) {
        self.slot(bucket).raise((bucket, value));
    }

    /// The values of `buckets`, oldest first. A bucket that never had one, or has left the ring,
    /// gives `None`.
    pub fn values(&self, buckets: RangeInclusive<u64>) -> impl Iterator<Item = Option<u64>> {
        buckets.map(|bucket| {
            let (label, value) = self.slot(bucket).get();
            (label == bucket).then_some(value)
        })
    }

    /// The value in every slot whose bucket is `oldest` or later, with that bucket, in no order.
    pub fn since(&self, oldest: u64) -> impl Iterator<Item = (u64, u64)> {
        let slots = self.0.iter().map(Pair::get);
        slots.filter(move |&(label, _)| label >= oldest.max(1))
    }

    #[inline]
    fn slot(&self, bucket: u64) -> &Pair {
        &self.0[(bucket % self.0.len() as u64) as usize]
    }
}
