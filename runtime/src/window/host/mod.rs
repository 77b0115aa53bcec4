//! What windows ask of the machine and of the calling thread.

#[cfg_attr(all(target_os = "linux", not(miri)), path = "linux.rs")]
#[cfg_attr(any(not(target_os = "linux"), miri), path = "portable.rs")]
mod system;

#[cfg_attr(all(target_arch = "x86_64", not(miri)), path = "x86_64.rs")]
#[cfg_attr(any(not(target_arch = "x86_64"), miri), path = "other_arch.rs")]
mod processor;

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

pub(super) use processor::{RECENT, recent_nanos};
pub(super) use system::{coarse_nanos, coarse_system_time, cpus, precise_nanos, tick};

thread_local! {
    // It has no destructor, so it works inside other thread-locals' destructors.
    static PROBE: Cell<usize> = const { Cell::new(0) };
}

/// The number by which this thread picks its stripe in every [`Adder`](super::Adder).
#[inline]
pub(super) fn probe() -> usize {
    PROBE.get()
}

/// Gives this thread a new, random [`probe`].
pub(super) fn change_probe() {
    PROBE.set(RandomState::new().hash_one(()) as usize);
}
