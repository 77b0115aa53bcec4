//! A runtime's clock: the system's, until a test pauses it.
//!
//! A paused clock jumps to the next deadline when nothing is running. The scheduler knows about
//! tasks. Everything else that runs, a `block_on` future or a blocking job, keeps a [`ClockHold`].
//!
//! Work passes between the two with an overlap: a task takes the hold of a job before it stops, and
//! a job wakes its task before it lets go. So "nothing is running" is true only if there was no
//! hold *while* the scheduler was idle, which [`Clock::jump`] establishes by reading the holds on
//! both sides of the question. The jump is made under the lock that every reading of a paused
//! clock takes, so work that arrives from outside sees either the old time and is waited for, or
//! the new time.
//!
//! Only the M that waits in the poller jumps. Whatever may be the last to stop rings its alarm.

use std::sync::Arc;

use crossbeam_utils::CachePadded;
use gmp_scheduler::primitives::Mutex;
use gmp_scheduler::primitives::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use gmp_scheduler::primitives::atomic::{AtomicBool, AtomicU64, fence};

use super::alarm::Alarm;
use super::wheel::{NEVER, Tick};

/// The low half of [`Clock::holds`] counts the holds that exist, and the high half those taken.
const TAKEN: u64 = 1 << 32;

/// The latest time that a clock can show.
const END: Tick = NEVER - 1;

#[derive(Debug)]
pub(crate) struct Clock {
    /// Whether it has ever been paused. Until then nobody takes the lock.
    altered: AtomicBool,
    mode: Mutex<Mode>,
    holds: CachePadded<AtomicU64>,
    alarm: Arc<Alarm>,
    system: fn() -> Tick,
}

#[derive(Clone, Copy, Debug)]
enum Mode {
    /// It showed `from` when the system's clock showed `since`.
    Running {
        from: Tick,
        since: Tick,
    },
    Paused {
        at: Tick,
    },
}

/// The clock was already as the caller wanted it, or not as the caller needed it.
#[derive(Debug)]
pub(crate) struct WrongMode;

impl Clock {
    pub(crate) fn new(system: fn() -> Tick, alarm: Arc<Alarm>) -> Self {
        Self {
            altered: AtomicBool::new(false),
            mode: Mutex::new(Mode::Running { from: 0, since: 0 }),
            holds: CachePadded::new(AtomicU64::new(0)),
            alarm,
            system,
        }
    }

    /// Whether this clock has ever differed from the system's.
    #[inline]
    pub(crate) fn is_altered(&self) -> bool {
        // ORDERING: it publishes nothing; see `now` and `release` for the two races with `pause`.
        self.altered.load(Relaxed)
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.is_altered() && matches!(*self.mode.lock(), Mode::Paused { .. })
    }

    #[inline]
    pub(crate) fn now(&self) -> Tick {
        // In this order, and `pause` in the other, so that nobody has seen a later time than the
        // one at which the clock stops.
        let system = (self.system)();
        if self.is_altered() {
            return self.read(*self.mode.lock());
        }
        system
    }

    fn read(&self, mode: Mode) -> Tick {
        match mode {
            Mode::Paused { at } => at,
            Mode::Running { from, since } => {
                let run = (self.system)().saturating_sub(since);
                from.saturating_add(run).min(END)
            }
        }
    }

    pub(crate) fn pause(&self) -> Result<(), WrongMode> {
        self.change(|mode| {
            self.altered.store(true, Relaxed);
            // ORDERING: the partner of the fence in `release`.
            fence(SeqCst);
            let at = self.read(mode);
            matches!(mode, Mode::Running { .. }).then_some(Mode::Paused { at })
        })
    }

    pub(crate) fn resume(&self) -> Result<(), WrongMode> {
        self.change_paused(|from| {
            let since = (self.system)();
            Mode::Running { from, since }
        })
    }

    pub(crate) fn advance(&self, by: Tick) -> Result<(), WrongMode> {
        self.change_paused(|at| {
            let at = at.saturating_add(by).min(END);
            Mode::Paused { at }
        })
    }

    fn change_paused(&self, change: impl FnOnce(Tick) -> Mode) -> Result<(), WrongMode> {
        self.change(|mode| match mode {
            Mode::Paused { at } => Some(change(at)),
            Mode::Running { .. } => None,
        })
    }

    fn change(&self, change: impl FnOnce(Mode) -> Option<Mode>) -> Result<(), WrongMode> {
        let mut mode = self.mode.lock();
        *mode = change(*mode).ok_or(WrongMode)?;
        drop(mode);
        // The waiting M chose how long to sleep by the old clock.
        self.alarm.ring();
        Ok(())
    }

    /// Moves a paused clock to `next_deadline`, if `is_idle` and nothing holds it.
    pub(crate) fn jump(
        &self,
        is_idle: impl FnOnce() -> bool,
        next_deadline: impl FnOnce() -> Tick,
    ) {
        let mut mode = self.mode.lock();
        let Mode::Paused { at } = &mut *mode else {
            return;
        };
        // ORDERING: Acquire, from the decrement in `release`, to see the tasks that a holder woke
        // and the timers that it armed. `is_idle` likewise shows us the holds that tasks took.
        let before = self.holds.load(Acquire);
        if before.is_multiple_of(TAKEN) && is_idle() && self.holds.load(Acquire) == before {
            let deadline = next_deadline();
            if deadline != NEVER {
                *at = deadline.max(*at);
            }
        }
    }

    /// Asks the waiting M to try a [`jump`](Self::jump), unless it would be refused for a hold.
    pub(crate) fn suggest_jump(&self) {
        // Under the lock, so that of this and a `jump` that follows the last release, one sees both
        // that release and the idle scheduler.
        let mode = self.mode.lock();
        let free = self.holds.load(Relaxed).is_multiple_of(TAKEN);
        let paused = matches!(*mode, Mode::Paused { .. });
        drop(mode);
        if paused && free {
            self.alarm.ring();
        }
    }

    /// Keeps the clock from jumping. Holds are counted even while it runs, for it may be paused.
    pub(crate) fn hold(self: &Arc<Self>) -> ClockHold {
        self.acquire();
        ClockHold(Some(Arc::clone(self)))
    }

    /// Takes a hold that has no guard.
    pub(crate) fn acquire(&self) {
        // ORDERING: published by whatever the taker does to stop running.
        self.holds.fetch_add(TAKEN + 1, Relaxed);
    }

    /// Gives up a hold that the caller has.
    pub(crate) fn release(&self) {
        // ORDERING: at least Release, read by the Acquire in `jump`.
        if self.holds.fetch_sub(1, SeqCst) % TAKEN == 1 {
            // ORDERING: the partner of the fence in `pause`. Either we see that the clock is
            // altered, or the M that `pause` wakes sees this release.
            fence(SeqCst);
            if self.is_altered() {
                self.suggest_jump();
            }
        }
    }
}

/// Work outside the scheduler that a paused clock waits for. The default holds nothing.
#[derive(Debug, Default)]
#[must_use]
pub(crate) struct ClockHold(Option<Arc<Clock>>);

impl ClockHold {
    pub(super) fn clock(&self) -> Option<&Arc<Clock>> {
        self.0.as_ref()
    }
}

impl Clone for ClockHold {
    /// Another hold on the same clock.
    fn clone(&self) -> Self {
        self.0.as_ref().map(Clock::hold).unwrap_or_default()
    }
}

impl Drop for ClockHold {
    fn drop(&mut self) {
        if let Some(clock) = &self.0 {
            clock.release();
        }
    }
}
