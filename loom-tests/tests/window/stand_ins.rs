//! What the shipped source takes from the machine, in forms that loom can see and repeat.

use std::sync::Mutex;

use loom::sync::atomic::{AtomicUsize, Ordering};

/// Makes loom try the other threads here, and orders nothing. Loom compares an access only with
/// the one before it, so it misses a race with a load that a compare-and-swap's own load hides.
fn invite_preemption() {
    loom::lazy_static!(static ref CONTESTED: AtomicUsize = AtomicUsize::new(0););
    CONTESTED.fetch_add(1, Ordering::Relaxed);
}

/// A 128-bit atomic, as a loom atomic that holds an index into the values it has had. It orders
/// exactly what a real one would: loom does not see the mutex.
#[derive(Debug, Default)]
pub struct AtomicU128 {
    /// 0 stands for the value 0, and `n` for `values[n - 1]`.
    index: AtomicUsize,
    values: Mutex<Vec<u128>>,
}

impl AtomicU128 {
    pub fn load(&self, order: Ordering) -> u128 {
        invite_preemption();
        self.value(self.index.load(order))
    }

    pub fn compare_exchange(
        &self,
        seen: u128,
        next: u128,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u128, u128> {
        let (seen, next) = (self.index_of(seen), self.index_of(next));
        let swapped = self.index.compare_exchange(seen, next, success, failure);
        swapped.map(|i| self.value(i)).map_err(|i| self.value(i))
    }

    fn value(&self, index: usize) -> u128 {
        let values = self.values.lock().unwrap();
        index.checked_sub(1).map_or(0, |index| values[index])
    }

    fn index_of(&self, value: u128) -> usize {
        let mut values = self.values.lock().unwrap();
        values.push(value);
        let first = values.iter().position(|&known| known == value).unwrap();
        if value == 0 { 0 } else { first + 1 }
    }
}

/// Each thread has a clock of its own, so that one can be late.
pub mod clock {
    use std::cell::Cell;

    loom::thread_local!(static NOW: Cell<u64> = Cell::new(0));

    pub fn set(now: u64) {
        NOW.with(|cell| cell.set(now));
    }

    pub fn get() -> u64 {
        super::invite_preemption();
        NOW.with(Cell::get)
    }

    pub trait Clock {}

    pub struct Source;

    impl Source {
        pub fn ambient() -> Self {
            Self
        }

        pub fn custom(_: impl Clock) -> Self {
            Self
        }

        pub fn now(&self) -> u64 {
            get()
        }

        pub fn now_against(&self, _edge: u64) -> u64 {
            get()
        }
    }
}

/// Every thread keeps picking the same stripe, which is the worst that can happen.
pub mod host {
    pub fn probe() -> usize {
        0
    }

    pub fn change_probe() {}

    pub fn cpus() -> usize {
        4
    }
}
