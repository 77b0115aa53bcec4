//! The primitives that loom can see.

use std::collections::VecDeque;

pub(crate) use loom::alloc;
pub use loom::cell::UnsafeCell;
pub use loom::hint::spin_loop;
pub use loom::sync::{Condvar, Mutex, MutexGuard, atomic};

use atomic::{AtomicBool, Ordering};

/// Stands in for crossbeam's `Injector`, which loom cannot see into, and promises no more than it
/// does: an item's push happens before its pop. Loom's own mutex would order every caller with
/// every other, and so hide a missing fence.
pub(crate) struct Injector<T>(std::sync::Mutex<VecDeque<(T, AtomicBool)>>);

impl<T> Injector<T> {
    pub(crate) fn new() -> Self {
        Self(std::sync::Mutex::default())
    }

    pub(crate) fn push(&self, item: T) {
        let written = AtomicBool::new(false);
        written.store(true, Ordering::Release);
        self.0.lock().unwrap().push_back((item, written));
    }

    pub(crate) fn pop(&self) -> Option<T> {
        let (item, written) = self.0.lock().unwrap().pop_front()?;
        written.swap(false, Ordering::Acquire);
        Some(item)
    }
}
