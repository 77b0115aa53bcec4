//! The primitives that loom can see.

pub use loom::cell::UnsafeCell;
pub use loom::hint::spin_loop;
pub use loom::sync::{Condvar, Mutex, MutexGuard, atomic};
