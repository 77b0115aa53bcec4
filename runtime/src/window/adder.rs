//! A sum that many threads add to at once: Java's `LongAdder`.
//!
//! Threads that add to one word pass its cache line back and forth. So the first lost
//! compare-and-swap installs a table of stripes, each on a line of its own, and from then on a
//! thread adds to the stripe that its probe picks. A thread that loses a race there changes its
//! probe, and one that keeps losing doubles the table, up to one stripe for each CPU.
//!
//! No value ever moves. A replaced table stays linked behind its successor and is still summed,
//! so a thread that holds an old pointer loses nothing, and tables are freed only with the adder.

use std::{fmt, iter, ptr};

use crossbeam_utils::CachePadded;
use gmp_scheduler::primitives::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use gmp_scheduler::primitives::atomic::{AtomicI64, AtomicPtr};

use super::host;

/// A sum that stays fast however many threads add to it.
///
/// It is a single atomic word, and allocates nothing, until two threads collide; then it spreads
/// over up to one cache line for each CPU. Adding is cheap and reading costs more, which suits
/// statistics. Arithmetic wraps, as an atomic integer's does.
///
/// Reading and then adding is not one step: to enforce a limit, use a
/// [`RateLimiter`](super::RateLimiter) or a semaphore.
///
/// ```
/// let bytes = gmp::window::Adder::new();
/// std::thread::scope(|scope| {
///     scope.spawn(|| bytes.add(5));
///     scope.spawn(|| bytes.add(-7));
/// });
/// assert_eq!(bytes.sum(), -2);
/// ```
#[derive(Default)]
pub struct Adder {
    base: AtomicI64,
    /// The newest table, or null. [tables-last]: every table in the chain came from
    /// `Box::into_raw`, never changes but for its stripes, and is freed only by `drop`.
    table: AtomicPtr<Table>,
}

struct Table {
    /// A power of two of them.
    stripes: Box<[CachePadded<AtomicI64>]>,
    older: *mut Table,
}

impl Adder {
    /// A sum of zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `amount`, which may be negative.
    #[inline]
    pub fn add(&self, amount: i64) {
        if !try_add(self.own_word(), amount) {
            self.add_contended(amount);
        }
    }

    /// Adds one.
    #[inline]
    pub fn increment(&self) {
        self.add(1);
    }

    /// Subtracts one.
    #[inline]
    pub fn decrement(&self) {
        self.add(-1);
    }

    /// The sum of every add that has finished. Adds in progress may or may not be in it.
    pub fn sum(&self) -> i64 {
        let parts = self.words().map(|word| word.load(Relaxed));
        parts.fold(0, i64::wrapping_add)
    }

    /// Returns the sum and leaves zero. An add in progress is either in the result or left in
    /// the adder, never lost.
    pub fn sum_then_reset(&self) -> i64 {
        let parts = self.words().map(|word| word.swap(0, Relaxed));
        parts.fold(0, i64::wrapping_add)
    }

    /// Sets the sum to zero.
    pub fn reset(&self) {
        self.sum_then_reset();
    }

    #[cold]
    fn add_contended(&self, amount: i64) {
        if self.newest().is_none() {
            self.grow();
        }
        // One collision is bad luck. Three in a row mean that there are too few stripes.
        for _ in 0..2 {
            host::change_probe();
            if try_add(self.own_word(), amount) {
                return;
            }
        }
        self.grow();
        self.own_word().fetch_add(amount, Relaxed);
    }

    /// Installs a table of twice the size, unless it is large enough or another thread does.
    fn grow(&self) {
        // ORDERING: as in `newest`.
        let older = self.table.load(Acquire);
        // SAFETY: [tables-last].
        let size = unsafe { older.as_ref() }.map(|table| table.stripes.len());
        let Some(size) = next_size(size, host::cpus()) else {
            return;
        };
        let stripes = iter::repeat_with(CachePadded::default).take(size).collect();
        let table = Box::into_raw(Box::new(Table { stripes, older }));
        // ORDERING: Release publishes the table, and those behind it, to the Acquire in `newest`.
        let installed = self.table.compare_exchange(older, table, AcqRel, Acquire);
        if installed.is_err() {
            // SAFETY: it came from `Box::into_raw` just above, and was never shared.
            drop(unsafe { Box::from_raw(table) });
        }
    }

    #[inline]
    fn newest(&self) -> Option<&Table> {
        // ORDERING: Acquire reads the Release in `grow`, and so sees a finished table.
        let table = self.table.load(Acquire);
        // SAFETY: [tables-last].
        unsafe { table.as_ref() }
    }

    #[inline]
    fn own_word(&self) -> &AtomicI64 {
        match self.newest() {
            None => &self.base,
            Some(Table { stripes, .. }) => &stripes[host::probe() & (stripes.len() - 1)],
        }
    }

    fn words(&self) -> impl Iterator<Item = &AtomicI64> {
        // SAFETY: [tables-last].
        let tables = iter::successors(self.newest(), |table| unsafe { table.older.as_ref() });
        let stripes = tables.flat_map(|table| &table.stripes);
        iter::once(&self.base).chain(stripes.map(|stripe| &**stripe))
    }
}

/// Adds, unless another thread gets in between. `fetch_add` would give no sign of that.
#[inline]
fn try_add(word: &AtomicI64, amount: i64) -> bool {
    let seen = word.load(Relaxed);
    let sum = seen.wrapping_add(amount);
    word.compare_exchange(seen, sum, Relaxed, Relaxed).is_ok()
}

/// The size of the table that follows one of `size`, if a larger one could help.
fn next_size(size: Option<usize>, cpus: usize) -> Option<usize> {
    size.map_or(Some(2), |size| (size < cpus).then_some(size * 2))
}

impl Drop for Adder {
    fn drop(&mut self) {
        let mut next = self.table.swap(ptr::null_mut(), Relaxed);
        while !next.is_null() {
            // SAFETY: [tables-last], and `&mut self` means that nobody else holds one.
            next = unsafe { Box::from_raw(next) }.older;
        }
    }
}

impl fmt::Debug for Adder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Adder").field(&self.sum()).finish()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn the_table_stops_growing_once_each_cpu_has_a_stripe() {
        let largest = |cpus| {
            let first = next_size(None, cpus);
            iter::successors(first, |&size| next_size(Some(size), cpus)).last()
        };
        assert_eq!([1, 2, 6, 8].map(largest), [2, 2, 8, 8].map(Some));
    }

    #[test]
    fn an_uncontended_adder_allocates_nothing() {
        let adder = Adder::new();
        (0..1000).for_each(|amount| adder.add(amount));
        assert!(adder.newest().is_none());
    }
}
