//! Keeps the M that waits in the poller from sleeping past a timer that is armed meanwhile.
//!
//! Each shard publishes a floor, a time before which none of its timers is due.
//!
//! ```text
//! Sleeper: S1 set the alarm to NEVER,  S2 fence, S3 read every floor, S4 set it to the least.
//! Armer:   A1 lower the shard's floor, A2 fence, A3 read the alarm; ring if it is set too late.
//! ```
//!
//! If A2 comes first, S3 sees the new floor. If S2 does, A3 sees S1 or S4, and rings unless the
//! sleeper will be up in time. A timer that does not lower its shard's floor skips all this,
//! because whoever published that floor has answered for an earlier time.
//! Model: `an_m_going_to_sleep_never_misses_an_earlier_timer`.

use std::fmt;

use gmp_scheduler::primitives::atomic::Ordering::{Relaxed, SeqCst};
use gmp_scheduler::primitives::atomic::{AtomicU64, fence};

use super::wheel::{NEVER, Tick};

/// The setting while no M is waiting. No deadline is earlier.
const AWAKE: Tick = 0;

/// When the waiting M will wake, and the means to wake it sooner.
pub(crate) struct Alarm {
    set_for: AtomicU64,
    interrupt: Box<dyn Fn() + Send + Sync>,
}

impl Alarm {
    /// `interrupt` must end the current sleep, or the next one if none is in progress.
    pub(crate) fn new(interrupt: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            set_for: AtomicU64::new(AWAKE),
            interrupt: Box::new(interrupt),
        }
    }

    /// Calls `sleep` with the time that `wake_by` works out from the floors.
    /// One thread at a time may do this.
    pub(crate) fn sleep<R>(
        &self,
        wake_by: impl FnOnce() -> Tick,
        sleep: impl FnOnce(Tick) -> R,
    ) -> R {
        self.set_for.store(NEVER, Relaxed);
        // ORDERING: S2, the partner of A2 in `is_set_after`.
        fence(SeqCst);
        let until = wake_by();
        self.set_for.store(until, Relaxed);
        let woken = sleep(until);
        self.set_for.store(AWAKE, Relaxed);
        woken
    }

    /// Whether the caller, who has just lowered a floor to `deadline`, must [`ring`](Self::ring).
    pub(crate) fn is_set_after(&self, deadline: Tick) -> bool {
        // ORDERING: A2, the partner of S2 in `sleep`.
        fence(SeqCst);
        deadline < self.set_for.load(Relaxed)
    }

    /// Wakes the sleeper.
    pub(crate) fn ring(&self) {
        (self.interrupt)();
    }
}

impl fmt::Debug for Alarm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Alarm")
            .field("set_for", &self.set_for)
            .finish_non_exhaustive()
    }
}
