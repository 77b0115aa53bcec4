//! What the current thread is doing: which task it polls, and which P it holds.
//!
//! The thread-local has no destructor, so all of this works inside other thread-locals'.

use std::cell::Cell;
use std::ptr::NonNull;

use crate::budget::Budget;
use crate::machine::Held;
use crate::task::{Header, Id, IdBlock};

pub(crate) struct Context {
    /// The task being polled or cancelled, which stays allocated for as long as it is set here.
    task: Cell<Option<NonNull<Header>>>,
    /// Whether `task` has woken itself in this poll.
    self_woken: Cell<bool>,
    /// Clones of `task`'s waker made in this poll, less those dropped, that its count lacks so far.
    uncounted: Cell<isize>,
    pub(crate) budget: Cell<Budget>,
    held: Cell<Option<NonNull<Held<'static>>>>,
    pub(crate) ids: IdBlock,
}

/// What a task did to its own waker in one poll, which has yet to reach its state word.
#[must_use]
pub(crate) struct Deferred {
    pub(crate) self_woken: bool,
    pub(crate) uncounted: isize,
}

#[cfg(not(loom))]
thread_local!(static CONTEXT: Context = const { Context::new() });
#[cfg(loom)]
loom::thread_local!(static CONTEXT: Context = Context::new());

#[inline(always)]
pub(crate) fn with<R>(use_context: impl FnOnce(&Context) -> R) -> R {
    CONTEXT.with(use_context)
}

impl Context {
    const fn new() -> Self {
        Self {
            task: Cell::new(None),
            self_woken: Cell::new(false),
            uncounted: Cell::new(0),
            budget: Cell::new(Budget::UNLIMITED),
            held: Cell::new(None),
            ids: IdBlock::EMPTY,
        }
    }

    /// Runs one poll of `task`, on a thread that is inside no other.
    ///
    /// # Safety
    /// The caller must hold `task`'s `ACTIVE` bit until it has added `uncounted` to the task's
    /// count, and `poll` must not unwind.
    #[inline(always)]
    pub(crate) unsafe fn polling<R>(
        &self,
        task: NonNull<Header>,
        poll: impl FnOnce() -> R,
    ) -> (R, Deferred) {
        self.task.set(Some(task));
        self.self_woken.set(false);
        self.uncounted.set(0);
        self.budget.set(Budget::FULL);
        let result = poll();
        self.task.set(None);
        (result, self.deferred())
    }

    /// The same, for a thread that may be in the middle of anything, which is put back afterwards.
    /// There is no budget.
    ///
    /// # Safety
    /// As for `polling`, if there is a task.
    pub(crate) unsafe fn nested<R>(
        &self,
        task: Option<NonNull<Header>>,
        body: impl FnOnce() -> R,
    ) -> (R, Deferred) {
        let _task = Restore::replace(&self.task, task);
        let _self_woken = Restore::replace(&self.self_woken, false);
        let _uncounted = Restore::replace(&self.uncounted, 0);
        let _budget = Restore::replace(&self.budget, Budget::UNLIMITED);
        (body(), self.deferred())
    }

    #[inline(always)]
    fn deferred(&self) -> Deferred {
        Deferred {
            self_woken: self.self_woken.get(),
            uncounted: self.uncounted.get(),
        }
    }

    /// Notes a change to `task`'s count of references if this thread is polling it, and says whether
    /// it did.
    #[inline]
    pub(crate) fn absorb_refs(&self, task: NonNull<Header>, change: isize) -> bool {
        let uncounted = self.uncounted.get() + change;
        // The bound keeps the count in the state word far from wrapping.
        let absorbed = self.task.get() == Some(task) && uncounted.abs() <= 1024;
        if absorbed {
            self.uncounted.set(uncounted);
        }
        absorbed
    }

    /// Takes a wake of `task` on the spot if this thread is polling it, and says whether it did.
    #[inline]
    pub(crate) fn absorb_wake(&self, task: NonNull<Header>) -> bool {
        let running_here = self.task.get() == Some(task);
        if running_here {
            self.self_woken.set(true);
        }
        running_here
    }

    /// Makes `held` reachable from the tasks that `work` runs.
    pub(crate) fn holding<R>(&self, held: &Held<'_>, work: impl FnOnce() -> R) -> R {
        let _held = Restore::replace(&self.held, Some(NonNull::from(held).cast()));
        work()
    }
}

/// Runs `use_held` with the P that this thread holds, or held when its current poll began.
#[inline(always)]
pub(crate) fn with_held<R>(use_held: impl FnOnce(Option<&Held<'_>>) -> R) -> R {
    let held = with(|context| context.held.get());
    // SAFETY: only `holding` sets the pointer, from a borrow that outlasts its call, and this call
    // is nested in that one. `use_held` accepts any lifetimes, so it can keep nothing.
    use_held(held.map(|held| unsafe { held.as_ref() }))
}

/// The id of the task that this thread is polling or dropping.
pub fn current_task() -> Option<Id> {
    let task = with(|context| context.task.get())?;
    // SAFETY: whoever set `task` keeps it allocated until they unset it.
    Some(unsafe { task.as_ref() }.id)
}

/// The number of the P that this thread holds. A hint only: the P can be taken at any moment.
#[inline]
pub fn current_proc() -> Option<usize> {
    with_held(|held| held.map(|held| held.p.id))
}

/// Says what the current task is working on. Until this poll ends, stall reports and dumps give
/// that as the task's name.
pub fn name_poll(name: &str) {
    with_held(|held| held.map(|held| held.p.lease.name_poll(name)));
}

/// Runs `body`, which polls futures of its own, outside the current task and its budget.
pub fn outside_task<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: there is no task to keep allocated.
    with(|context| unsafe { context.nested(None, body) }.0)
}

/// Puts a cell's old value back when dropped.
pub(crate) struct Restore<'a, T: Copy>(&'a Cell<T>, T);

impl<'a, T: Copy> Restore<'a, T> {
    #[inline]
    pub(crate) fn replace(cell: &'a Cell<T>, value: T) -> Self {
        Self(cell, cell.replace(value))
    }
}

impl<T: Copy> Drop for Restore<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}
