//! Counts by bucket, without a counter for each bucket.
//!
//! Every add goes to one [`Adder`], the lifetime total, which is never cleared. The ring holds a
//! *mark* for each bucket: what the total was when the bucket opened. A bucket's count is the
//! distance to the next mark, and the window's is the distance from the oldest mark to the total.
//! So a rollover moves no counts and cannot lose one, and a late add lands in the newest bucket.
//!
//! One rule makes it exact: **a thread sees its bucket's mark before it adds.** Any thread may set
//! the mark and the first one wins, so none waits for another. The winner read the total before
//! anyone could see the mark, hence before any add that belongs to the bucket.
//!
//! A thread that stalls while it marks can put a mark out of order with a later bucket's. Readers
//! therefore take the lowest mark, rather than trusting the oldest.

use std::ops::RangeInclusive;

use super::adder::Adder;
use super::ring::Ring;

/// Its counts are modulo 2⁶⁴.
#[derive(Debug)]
pub(super) struct Tally {
    total: Adder,
    marks: Ring,
}

impl Tally {
    pub fn new(buckets: u64) -> Self {
        Self {
            total: Adder::new(),
            marks: Ring::new(buckets),
        }
    }

    /// Makes sure that `bucket` has its mark.
    pub fn open(&self, bucket: u64) {
        self.marks.set_once(bucket, || self.total());
    }

    /// Counts `amount` in the newest open bucket.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.total.add(amount.cast_signed());
    }

    pub fn total(&self) -> u64 {
        self.total.sum().cast_unsigned()
    }

    /// The count in bucket `oldest` and all later ones.
    pub fn since(&self, oldest: u64) -> u64 {
        let marks = self.marks.since(oldest).map(|(_, mark)| mark);
        // ORDERING: the marks are read first, with Acquire, so the total is no older than any.
        earliest(marks).map_or(0, |mark| self.total().wrapping_sub(mark))
    }

    /// The count in each of `buckets`, oldest first.
    pub fn counts(&self, buckets: RangeInclusive<u64>) -> Vec<u64> {
        let marks: Vec<_> = self.marks.values(buckets).collect();
        // ORDERING: as in `since`.
        let total = self.total();
        let mut later = 0;
        let newest_first = marks.iter().rev().map(|mark| {
            let since = mark.map_or(0, |mark| total.wrapping_sub(mark));
            let count = since.saturating_sub(later);
            later += count;
            count
        });
        let mut counts: Vec<_> = newest_first.collect();
        counts.reverse();
        counts
    }
}

/// The mark that the total passed first, allowing for a total that has wrapped in between.
fn earliest(marks: impl Iterator<Item = u64>) -> Option<u64> {
    marks.min_by(|a, b| a.wrapping_sub(*b).cast_signed().cmp(&0))
}
