//! The permits of a rate limiter: checked and taken in one step.
//!
//! `granted` counts every permit ever given, and the ring marks what it was when each bucket
//! opened, as in [`tally`](super::tally). The lowest mark in the window is the *floor*, and
//! `granted - floor` permits are in use. Taking some is one compare-and-swap on `granted`, so
//! callers cannot overshoot between a check and a record.
//!
//! To open a bucket: O1 mark it, O2 find the lowest mark, O3 raise the floor to that, O4 publish the
//! bucket's end. Any thread may do so, and none waits for another.
//!
//! A thread that stalls is safe. An old floor is a lower one, which only admits less, and its
//! permits come after any later bucket's mark, so they expire late rather than early.
//!
//! A clock that stalls is not safe: it would date a permit early, and so free it early. A rough
//! reading may therefore refuse, but a grant needs a sure one.
//!
//! Buckets lie on multiples of their width, as in Sentinel. Counts are modulo 2⁶⁴; only differences
//! are used, and those are at most the limit.

use std::cmp::Ordering;

use crossbeam_utils::CachePadded;
use gmp_scheduler::primitives::atomic::AtomicU64;
use gmp_scheduler::primitives::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::ring::{Pair, Ring};
use super::shape::Shape;

/// Spins after a lost race. Two cores that retry at once pass the count's cache line back and forth
/// for every permit; while one stands back, the other takes several at its uncontended speed.
const PAUSES: usize = 16;

/// How well a reading of the clock must tell on which side of an edge the time is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// It may be before the edge when the time is not.
    Rough,
    Sure,
}

#[derive(Debug)]
pub(super) struct Quota {
    pub shape: Shape,
    pub limit: u64,
    /// ORDERING: raised with Release and read with Acquire, so that whoever marks a bucket after a
    /// grant also sees, in O2, the mark of the bucket in which that grant was made.
    granted: CachePadded<AtomicU64>,
    marks: Ring,
    /// ORDERING: these two are raised with Release and read with Acquire, in the other order. So a
    /// floor is as new as the end read before it, and `granted`, read next, is past it.
    floor: AtomicU64,
    open_until: AtomicU64,
    /// The last answer of [`Self::time_of_room`]: the floor that it needed, and when that comes.
    /// Under overload nearly every call is a refusal, and they all ask the same.
    forecast: Pair,
}

#[derive(Clone, Copy)]
struct View {
    /// The end of the newest open bucket.
    end: u64,
    floor: u64,
    granted: u64,
}

impl Quota {
    pub fn new(limit: u64, shape: Shape) -> Self {
        Self {
            shape,
            limit,
            granted: CachePadded::default(),
            marks: Ring::new(shape.buckets),
            floor: AtomicU64::new(0),
            open_until: AtomicU64::new(0),
            forecast: Pair::default(),
        }
    }

    /// Takes `permits` if that leaves `spare` more, or says how long to wait until it would.
    ///
    /// `clock` is given an edge, and returns the time. That may be old if it is before the edge.
    #[inline]
    pub fn take(
        &self,
        permits: u64,
        spare: u64,
        clock: impl Fn(u64, Reading) -> u64,
    ) -> Result<(), u64> {
        let needed = permits.saturating_add(spare);
        let view = self.view();
        let mut reading = match needed <= self.room(view) {
            true => Reading::Sure,
            false => Reading::Rough,
        };
        let (mut now, mut view) = self.present(view, |edge| clock(edge, reading));
        loop {
            let View { granted, floor, .. } = view;
            if needed <= self.room(view) {
                if reading == Reading::Rough {
                    reading = Reading::Sure;
                    (now, view) = self.present(view, |edge| clock(edge, reading));
                    continue;
                }
                let next = granted.wrapping_add(permits);
                let taken = self
                    .granted
                    .compare_exchange(granted, next, Release, Relaxed);
                if taken.is_ok() {
                    return Ok(());
                }
                (0..PAUSES).for_each(|_| std::hint::spin_loop());
            } else if self.floor.load(Relaxed) == floor {
                // Only a floor that still stands may refuse.
                let now = now.max(view.end - self.shape.width);
                return Err(self.time_of_room(needed, view) - now);
            }
            view = self.view();
        }
    }

    /// How many permits are not in use.
    pub fn free(&self, clock: impl FnOnce(u64) -> u64) -> u64 {
        self.room(self.present(self.view(), clock).1)
    }

    #[inline]
    fn room(&self, View { granted, floor, .. }: View) -> u64 {
        self.limit.saturating_sub(granted.wrapping_sub(floor))
    }

    #[inline]
    fn view(&self) -> View {
        View {
            end: self.open_until.load(Acquire),
            floor: self.floor.load(Acquire),
            granted: self.granted.load(Acquire),
        }
    }

    /// The time, and a view that ends after it: `view`, if that does.
    #[inline]
    fn present(&self, mut view: View, clock: impl FnOnce(u64) -> u64) -> (u64, View) {
        let now = clock(view.end);
        if now >= view.end {
            self.open(now);
            view = self.view();
        }
        (now, view)
    }

    #[cold]
    fn open(&self, now: u64) {
        let bucket = now / self.shape.width + 1;
        self.marks.set_once(bucket, || self.granted.load(Acquire));
        let marks = self.marks.since(self.shape.oldest(bucket));
        let lowest = marks
            .map(|(_, mark)| mark)
            .min_by(|a, b| self.order(*a, *b));
        let lowest = lowest.expect("the slot just marked holds this bucket or a later one");
        let raise = |floor| self.order(floor, lowest).is_lt().then_some(lowest);
        _ = self.floor.fetch_update(AcqRel, Acquire, raise);
        self.open_until
            .fetch_max(bucket * self.shape.width, Release);
    }

    /// Which of two values `granted` had first, although it may have wrapped in between.
    fn order(&self, a: u64, b: u64) -> Ordering {
        let granted = self.granted.load(Acquire);
        granted.wrapping_sub(b).cmp(&granted.wrapping_sub(a))
    }

    /// When `needed` permits will have been free, if nobody takes any. It is at least the view's end.
    #[inline]
    fn time_of_room(&self, needed: u64, View { granted, end, .. }: View) -> u64 {
        let Some(may_stay) = self.limit.checked_sub(needed) else {
            return self.time_of_backlog(needed, granted, end);
        };
        let floor = granted.wrapping_sub(may_stay);
        match self.forecast.get() {
            (known, time) if known == floor && time >= end => time,
            _ => {
                let time = self.time_of_decline(may_stay, granted, end);
                self.forecast.update(|_| Some((floor, time)));
                time
            }
        }
    }

    /// [`Self::time_of_room`] for more than the limit, which comes a window's worth at a time.
    #[cold]
    fn time_of_backlog(&self, needed: u64, granted: u64, end: u64) -> u64 {
        let windows = (needed - 1) / self.limit;
        let may_stay = self.limit - (needed - windows * self.limit);
        let rest = self.time_of_decline(may_stay, granted, end);
        rest.saturating_add(windows.saturating_mul(self.shape.window()))
    }

    /// When no more than `may_stay` of the permits now in use will be left in the window.
    #[cold]
    fn time_of_decline(&self, may_stay: u64, granted: u64, end: u64) -> u64 {
        let newest = end / self.shape.width;
        let marks = self.marks.since(self.shape.oldest(newest));
        let must_expire = marks
            .filter(|&(_, mark)| granted.wrapping_sub(mark) > may_stay)
            .map(|(bucket, _)| (bucket - 1) * self.shape.width + self.shape.window());
        must_expire.max().unwrap_or(end)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Takes `burst` permits at 105 ns, when the rough clock has stalled in the bucket before.
    /// Returns how many of them still count at 200 ns, which that earlier bucket does not reach.
    fn counted_after_a_stall(limit: u64, burst: u64) -> u64 {
        let quota = Quota::new(limit, Shape::new(Duration::from_nanos(200), 2).unwrap());
        assert_eq!(quota.free(|_| 0), limit);
        let stalled = |edge, reading| match reading {
            Reading::Rough if 80 < edge && edge <= 100 => 80,
            _ => 105,
        };
        (0..burst).for_each(|_| quota.take(1, 0, stalled).unwrap());
        limit - quota.free(|_| 200)
    }

    #[test]
    fn a_stalled_rough_clock_frees_no_permit_early() {
        assert_eq!(counted_after_a_stall(10, 10), 10);
        assert_eq!(counted_after_a_stall(1 << 40, 1000), 1000);
    }
}
