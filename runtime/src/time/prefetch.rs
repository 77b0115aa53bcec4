//! A hint to the processor, where stable Rust can give one.

/// Starts to load the two cache lines at `address`, which need not point to anything.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn prefetch(address: *const ()) {
    #[cfg(target_arch = "x86_64")]
    for offset in [0, 64] {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: it reads nothing and cannot fault, and every x86-64 has the instruction.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast::<i8>().wrapping_add(offset)) }
    }
}
