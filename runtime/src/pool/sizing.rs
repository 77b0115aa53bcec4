//! Thread counts from the number of processors, by Elasticsearch's rules.
//!
//! Each takes the number of processors, so that a service can be sized for a share of the machine.

/// How many processors this process may use, within its affinity mask and container limit.
pub fn processors() -> usize {
    crate::os::parallelism()
}

/// Half the processors, rounded up, from 1 to `most`: for background work.
pub fn half(processors: usize, most: usize) -> usize {
    processors.div_ceil(2).min(most).max(1)
}

/// One and a half threads for each processor, and one more: for work that mostly computes.
pub fn one_and_a_half(processors: usize) -> usize {
    processors.saturating_add(processors / 2 + 1)
}

/// `factor` threads for each processor, from `least` to `most`: for work that mostly waits.
pub fn times(processors: usize, factor: usize, least: usize, most: usize) -> usize {
    processors.saturating_mul(factor).max(least).min(most)
}
