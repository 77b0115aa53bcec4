//! The primitives that ship.

pub(crate) use std::alloc;
pub use std::hint::spin_loop;
pub use std::sync::{Condvar, Mutex, MutexGuard, atomic};

/// `std`'s cell behind loom's interface, which marks where each access begins and ends.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    /// A cell holding `value`.
    #[inline(always)]
    pub const fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    /// Runs `read` with a pointer that it may read through.
    #[inline(always)]
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    /// Runs `write` with a pointer that it may write through.
    #[inline(always)]
    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// The unbounded queue under each global queue.
pub(crate) struct Injector<T>(crossbeam_deque::Injector<T>);

impl<T> Injector<T> {
    pub(crate) fn new() -> Self {
        Self(crossbeam_deque::Injector::new())
    }

    #[inline]
    pub(crate) fn push(&self, item: T) {
        self.0.push(item);
    }

    #[inline]
    pub(crate) fn pop(&self) -> Option<T> {
        let mut attempts = std::iter::repeat_with(|| self.0.steal());
        attempts.find(|attempt| !attempt.is_retry())?.success()
    }
}
