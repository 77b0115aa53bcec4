//! A task's state word, and every change that is made to it.
//!
//! | `ACTIVE` | `DONE` | The task is |
//! |---|---|---|
//! | set | clear | Queued or running. One bit covers both, so starting a poll writes nothing |
//! | clear | clear | Parked: the next wake or abort takes `ACTIVE` |
//! | set | set | Finished, and its M is still waking the joiner or dropping the output |
//! | clear | set | Finished |
//!
//! A running task's clones of its own waker are counted by its thread, and added to the word when the
//! poll ends, in the step that parks it. Another thread may drop one before that, so while `ACTIVE`
//! is set the count may be a little off, even below zero. Nothing is freed in that time.
//!
//! ORDERING: every change is one `AcqRel` read-modify-write and every read is `Acquire`, so each
//! pairs with all the changes before it. That hands the future from the M that parked it to the
//! waker and on to the next M, a waker's writes to the poll that it causes, the output to the
//! `JoinHandle`, and everybody's last use to whoever frees the task.

use crate::primitives::atomic::AtomicUsize;
use crate::primitives::atomic::Ordering::{AcqRel, Acquire, Relaxed};

const ACTIVE: usize = 1 << 0;
/// Woken while `ACTIVE`: it must be polled again before it parks.
const NOTIFIED: usize = 1 << 1;
const CANCELLED: usize = 1 << 2;
const DONE: usize = 1 << 3;
const HANDLE: usize = 1 << 4;
const JOIN_WAKER: usize = 1 << 5;
/// Its live list has a name for it.
const NAMED: usize = 1 << 6;
/// One counted reference. The count takes all the remaining bits.
const REF: usize = 1 << 7;

/// The bits that keep a finished task allocated.
const OWNERS: usize = ACTIVE | HANDLE | !(REF - 1);

pub(super) struct State(AtomicUsize);

/// What the holder of `ACTIVE` must do at the start of its turn.
#[must_use]
pub(super) enum Turn {
    Poll,
    /// Poll too, but it was notified, as a task with a stamp always is.
    Notified,
    Cancel,
}

/// What the holder of `ACTIVE` owes after `Pending`.
#[must_use]
pub(super) enum AfterPending {
    /// Nothing: `ACTIVE` is gone, and the task may be too.
    Parked,
    Requeue,
    Cancel,
}

/// What the holder of `ACTIVE` owes after storing the output.
#[must_use]
pub(super) enum AfterDone {
    /// Nothing: `ACTIVE` is gone, and the task may be too.
    Nothing,
    /// Take the join waker, release `ACTIVE`, and wake it.
    WakeJoiner,
    /// Drop the output and release `ACTIVE`.
    DropOutput,
}

/// What the caller owes after waking, aborting or letting go of a task.
#[must_use]
pub(super) enum Duty {
    Nothing,
    /// The caller now holds `ACTIVE`.
    Run,
    Free,
}

/// The task finished before the change could be made.
pub(super) struct Finished;

impl State {
    /// A task with a `Runnable` and a `JoinHandle`.
    #[inline]
    pub(super) fn new() -> Self {
        Self(AtomicUsize::new(ACTIVE | HANDLE))
    }

    #[inline]
    fn load(&self) -> usize {
        self.0.load(Acquire)
    }

    /// Applies `change`, and returns the state before it.
    #[inline]
    fn update(&self, change: impl Fn(usize) -> usize) -> usize {
        let changed = self.try_update(|state| Some(change(state)));
        changed.unwrap_or_else(|state| state)
    }

    #[inline]
    fn try_update(&self, change: impl Fn(usize) -> Option<usize>) -> Result<usize, usize> {
        self.0.fetch_update(AcqRel, Acquire, change)
    }

    #[inline]
    fn update_unfinished(&self, change: impl Fn(usize) -> usize) -> Result<(), Finished> {
        let changed = self.try_update(|state| (state & DONE == 0).then(|| change(state)));
        changed.map(drop).map_err(|_| Finished)
    }

    #[inline]
    pub(super) fn is_done(&self) -> bool {
        self.load() & DONE != 0
    }

    pub(super) fn is_parked(&self) -> bool {
        self.load() & (ACTIVE | DONE) == 0
    }

    #[inline]
    pub(super) fn is_named(&self) -> bool {
        self.load() & NAMED != 0
    }

    pub(super) fn set_named(&self) {
        self.0.fetch_or(NAMED, AcqRel);
    }

    /// For the holder of `ACTIVE`, between turns: makes the next one begin as `Notified`.
    pub(super) fn notify(&self) {
        self.0.fetch_or(NOTIFIED, AcqRel);
    }

    #[inline]
    pub(super) fn begin_turn(&self) -> Turn {
        let state = self.load();
        if state & (NOTIFIED | CANCELLED) == 0 {
            return Turn::Poll;
        }
        // The poll that follows answers every wake so far.
        match self.0.fetch_and(!NOTIFIED, AcqRel) & CANCELLED {
            0 => Turn::Notified,
            _ => Turn::Cancel,
        }
    }

    /// Ends a poll that gave `Pending`, adding the references that it left `uncounted`.
    #[inline]
    pub(super) fn park(&self, uncounted: isize) -> AfterPending {
        let before = self.update(|state| match state & (NOTIFIED | CANCELLED) {
            0 => state.wrapping_add(refs(uncounted)) & !ACTIVE,
            _ => state.wrapping_add(refs(uncounted)),
        });
        refuse_overflow(before);
        match before & (NOTIFIED | CANCELLED) {
            0 => AfterPending::Parked,
            NOTIFIED => AfterPending::Requeue,
            _ => AfterPending::Cancel,
        }
    }

    /// Adds the references that a poll left `uncounted`, where it does not end in `park`.
    #[inline]
    pub(super) fn count(&self, uncounted: isize) {
        if uncounted != 0 {
            refuse_overflow(self.0.fetch_add(refs(uncounted), AcqRel));
        }
    }

    /// Whether the holder of `ACTIVE` is the only one left who can reach an unlisted task.
    #[inline]
    pub(super) fn is_unobserved(&self) -> bool {
        self.load() & OWNERS == ACTIVE
    }

    #[inline]
    pub(super) fn complete(&self) -> AfterDone {
        let before = self.update(|state| match state & (HANDLE | JOIN_WAKER) {
            HANDLE => (state | DONE) & !ACTIVE,
            _ => state | DONE,
        });
        match before & (HANDLE | JOIN_WAKER) {
            0 => AfterDone::DropOutput,
            HANDLE => AfterDone::Nothing,
            _ => AfterDone::WakeJoiner,
        }
    }

    /// Wakes the task.
    #[inline]
    pub(super) fn wake(&self) -> Duty {
        // Writes even if `NOTIFIED` is set already: the next poll must see this waker's writes too.
        run_if_parked(self.update(woken))
    }

    /// Wakes the task and gives up one reference, in one step.
    #[inline]
    pub(super) fn wake_and_drop_ref(&self) -> Duty {
        let before = self.update(|state| woken(state).wrapping_sub(REF));
        match before & DONE {
            0 => run_if_parked(before),
            _ => free_if_last(before, REF),
        }
    }

    pub(super) fn abort(&self) -> Duty {
        run_if_parked(self.update(|state| woken(state) | CANCELLED))
    }

    #[inline]
    pub(super) fn add_ref(&self) {
        // ORDERING: Relaxed, as in `Arc::clone`: the caller's own pointer keeps the task.
        refuse_overflow(self.0.fetch_add(REF, Relaxed));
    }

    #[inline]
    pub(super) fn drop_ref(&self) -> Duty {
        free_if_last(self.0.fetch_sub(REF, AcqRel), REF)
    }

    /// Releases `ACTIVE` of a finished task.
    #[inline]
    pub(super) fn release_active(&self) -> Duty {
        free_if_last(self.0.fetch_sub(ACTIVE, AcqRel), ACTIVE)
    }

    /// Releases `HANDLE` of a finished task.
    #[inline]
    pub(super) fn release_handle(&self) -> Duty {
        if self.load() & OWNERS == HANDLE {
            return Duty::Free;
        }
        free_if_last(self.0.fetch_sub(HANDLE, AcqRel), HANDLE)
    }

    /// Releases `HANDLE` of an unfinished task. The join waker must have been taken back.
    #[inline]
    pub(super) fn detach(&self) -> Result<(), Finished> {
        self.update_unfinished(|state| state & !HANDLE)
    }

    /// Gives the `JoinHandle` the join waker's slot.
    #[inline]
    pub(super) fn claim_join_waker(&self) -> Result<(), Finished> {
        match self.load() & (DONE | JOIN_WAKER) {
            0 => Ok(()),
            JOIN_WAKER => self.update_unfinished(|state| state & !JOIN_WAKER),
            _ => Err(Finished),
        }
    }

    /// Gives the slot, now filled, to whoever finishes the task.
    #[inline]
    pub(super) fn publish_join_waker(&self) -> Result<(), Finished> {
        self.update_unfinished(|state| state | JOIN_WAKER)
    }
}

#[inline]
fn refs(count: isize) -> usize {
    (count * REF.cast_signed()).cast_unsigned()
}

/// Forgotten wakers could otherwise wrap the count, and free a task that is in use.
#[inline]
fn refuse_overflow(state: usize) {
    if state.cast_signed() > isize::MAX / 2 {
        std::process::abort();
    }
}

#[inline]
fn woken(state: usize) -> usize {
    match state & (ACTIVE | DONE) {
        0 => state | ACTIVE,
        _ => state | NOTIFIED,
    }
}

#[inline]
fn run_if_parked(before: usize) -> Duty {
    match before & (ACTIVE | DONE) {
        0 => Duty::Run,
        _ => Duty::Nothing,
    }
}

#[inline]
fn free_if_last(before: usize, owner: usize) -> Duty {
    if before & (OWNERS | DONE) == owner | DONE {
        Duty::Free
    } else {
        Duty::Nothing
    }
}
