//! Asking for a task's cell before it is needed.
//!
//! A cell is often in another core's cache, and the first thing done to it is an atomic update, which
//! waits for the whole transfer. Queues and free lists know which cells come next.

/// Starts to bring the first two cache lines at `cell` here, for writing. Any address is harmless.
#[inline(always)]
pub fn prefetch<T>(cell: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: a prefetch neither faults nor changes anything that a program can see.
    unsafe {
        std::arch::asm!(
            "prefetchw [{0}]",
            "prefetchw [{0} + 64]",
            in(reg) cell,
            options(nostack, readonly, preserves_flags),
        );
    }
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!(
            "prfm pstl1keep, [{0}]",
            "prfm pstl1keep, [{0}, #64]",
            in(reg) cell,
            options(nostack, readonly, preserves_flags),
        );
    }
    let _ = cell;
}

/// How many tasks ahead to ask: a transfer between distant cores takes about as long as they do.
pub(crate) const AHEAD: usize = 8;
