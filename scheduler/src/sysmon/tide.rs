//! Telling when a burst of tasks is over, so that the allocator can be asked for its pages.
//!
//! Freeing a cell does not make the process smaller: glibc returns only the top of a heap, and one
//! live block there keeps all that is below. Asking it to do better walks the whole heap under its
//! locks. So that is done once a burst, and never for the ordinary swings of a steady load.

/// A smaller fall, in bytes, is no burst.
const LEAST_FALL: usize = 2 << 20;

/// Follows the bytes that task cells take up.
#[derive(Default)]
pub(super) struct Tide {
    level: usize,
    /// The highest level since the last burst ended.
    peak: usize,
    /// The highest since the last call of `has_settled`.
    recent_peak: usize,
}

impl Tide {
    pub(super) fn observe(&mut self, level: usize) {
        self.level = level;
        self.peak = self.peak.max(level);
        self.recent_peak = self.recent_peak.max(level);
    }

    /// Whether at least half of a burst has gone.
    pub(super) fn has_ebbed(&self) -> bool {
        self.peak - self.level >= LEAST_FALL.max(self.level)
    }

    /// Whether it has ebbed, and hardly fallen since the last call. That burst is then forgotten.
    pub(super) fn has_settled(&mut self) -> bool {
        let fall = std::mem::replace(&mut self.recent_peak, self.level) - self.level;
        let settled = self.has_ebbed() && fall < LEAST_FALL;
        if settled {
            self.peak = self.level;
        }
        settled
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// At which of these levels, in MiB, a burst is taken to be over.
    fn ends(levels: &[usize]) -> Vec<usize> {
        let mut tide = Tide::default();
        let settles = |&step: &usize| {
            tide.observe(levels[step] << 20);
            tide.has_settled()
        };
        (0..levels.len()).filter(settles).collect()
    }

    #[test]
    fn a_burst_ends_once_and_only_when_it_has_stopped_falling() {
        assert_eq!(ends(&[0, 900, 400, 64, 0, 0, 0, 0]), [5]);
    }

    #[test]
    fn the_swings_of_a_steady_load_are_no_burst() {
        assert_eq!(ends(&[900, 500, 500, 900, 600, 600]), [0; 0]);
        assert_eq!(ends(&[1, 0, 0, 1, 0, 0]), [0; 0]);
    }
}
