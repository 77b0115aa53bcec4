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
pub(crate) struct Injector<T> {
    items: std::sync::Mutex<VecDeque<(T, usize)>>,
    /// One for each push of a model.
    written: [AtomicBool; 12],
    pushes: std::sync::atomic::AtomicUsize,
}

impl<T> Injector<T> {
    pub(crate) fn new() -> Self {
        Self {
            items: std::sync::Mutex::default(),
            written: std::array::from_fn(|_| AtomicBool::new(false)),
            pushes: std::sync::atomic::AtomicUsize::new(0),
        }
    }

    pub(crate) fn push(&self, item: T) {
        let slot = self.pushes.fetch_add(1, Ordering::Relaxed);
        self.written[slot].store(true, Ordering::Release);
        self.items.lock().unwrap().push_back((item, slot));
    }

    pub(crate) fn pop(&self) -> Option<T> {
        let (item, slot) = self.items.lock().unwrap().pop_front()?;
        self.written[slot].swap(false, Ordering::Acquire);
        Some(item)
    }
}
