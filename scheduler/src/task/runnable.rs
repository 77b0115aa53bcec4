//! The right to run a task, and what a turn does with it.

use std::fmt;
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::state::{AfterDone, AfterPending, Turn};
use super::{Delivery, Header, Id, LiveList, cell, waker};
use crate::insight::{Stamp, Weight, sample_wake};
use crate::machine::Held;
use crate::shared::Origin;
use crate::{TaskInfo, context};

/// A task that is queued or running: the `ACTIVE` bit as a value. Dropping it cancels the task.
pub struct Runnable(NonNull<Header>);

/// Why a task wants another turn at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Again {
    Yielded,
    /// By another thread, during its poll.
    Woken,
}

// SAFETY: `cell::new` takes only futures and outputs that are `Send`.
unsafe impl Send for Runnable {}

impl Runnable {
    /// # Safety
    /// The caller must hold `ACTIVE` of an unfinished task, and gives it up.
    #[inline]
    pub(crate) unsafe fn from_raw(task: NonNull<Header>) -> Self {
        Self(task)
    }

    #[inline]
    pub(crate) fn into_raw(self) -> NonNull<Header> {
        ManuallyDrop::new(self).0
    }

    #[inline]
    pub(super) fn as_raw(&self) -> NonNull<Header> {
        self.0
    }

    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: [kept] by `ACTIVE`.
        unsafe { self.0.as_ref() }
    }

    /// The task's id.
    #[inline]
    pub fn id(&self) -> Id {
        self.header().id
    }

    #[inline]
    pub(crate) fn site(&self) -> &'static Location<'static> {
        self.header().site
    }

    #[inline]
    pub(crate) fn info(&self) -> TaskInfo {
        let home = self.header().state.is_named().then(|| self.home());
        TaskInfo {
            id: self.id(),
            name: home.flatten().and_then(|home| home.name_of(self.id())),
            spawned_at: self.site(),
        }
    }

    /// Has the wait for the task's next turn timed.
    pub(crate) fn stamp(&self, stamp: Stamp) {
        // SAFETY: [active-owns-stage]
        (self.header().stamp).with_mut(|own| unsafe { *own = Some(stamp) });
        self.header().state.notify();
    }

    /// The live list that the task has joined.
    #[inline]
    pub(super) fn home(&self) -> Option<&LiveList> {
        // SAFETY: [active-owns-stage] for the field. A list outlives its unfinished tasks.
        (self.header().home).with(|home| unsafe { (*home).map(|list| list.as_ref()) })
    }

    /// Gives the task one turn, on a thread that is inside no other task. If it parks for the
    /// first time it joins `live`. It is returned if it wants another turn at once.
    #[inline(always)]
    #[must_use]
    pub(crate) fn run(self, live: &LiveList) -> Option<(Self, Again)> {
        match self.header().state.begin_turn() {
            Turn::Poll => {}
            Turn::Notified => self.read_stamp(),
            Turn::Cancel => return None,
        }
        // Nothing below unwinds; this only spares the compiler the clean-up paths.
        let task = ManuallyDrop::new(self);
        // SAFETY: the count is put right below, `poll` catches every panic, and `Ready` leads to
        // `finish`.
        let polled = context::with(|context| unsafe { context.polling(task.0, || task.poll()) });
        let (task, (polled, deferred)) = (ManuallyDrop::into_inner(task), polled);
        if polled.is_pending() && !deferred.self_woken {
            let woken = task.park(live, deferred.uncounted);
            return woken.map(|task| (task, Again::Woken));
        }
        task.header().state.count(deferred.uncounted);
        if polled.is_pending() {
            return Some((task, Again::Yielded));
        }
        // SAFETY: the poll has stored the result.
        unsafe { task.finish() };
        None
    }

    #[inline(always)]
    fn read_stamp(&self) {
        #[cold]
        fn report(stamp: Stamp) {
            context::with_held(|held| held.map(|held| held.stamped_task_runs(stamp)));
        }
        // SAFETY: [active-owns-stage]
        if let Some(stamp) = self.header().stamp.with_mut(|own| unsafe { (*own).take() }) {
            report(stamp);
        }
    }

    /// Runs a task whose first poll finishes it, anywhere.
    pub(super) fn run_once(self, tell: impl FnMut(Delivery)) {
        if let Turn::Poll | Turn::Notified = self.header().state.begin_turn()
            // SAFETY: `Ready` leads to `finish`.
            && self.nested(|| unsafe { self.poll() }).is_ready()
        {
            // SAFETY: the poll has stored the result.
            unsafe { self.finish_telling(tell) };
        }
    }

    /// Runs `body`, which catches every panic, as this task.
    fn nested<R>(&self, body: impl FnOnce() -> R) -> R {
        // SAFETY: the count is put right below.
        let (result, deferred) = context::with(|cx| unsafe { cx.nested(Some(self.0), body) });
        self.header().state.count(deferred.uncounted);
        result
    }

    /// # Safety
    /// After `Ready` the future is gone: the task must be neither polled nor dropped, but finished.
    #[inline(always)]
    unsafe fn poll(&self) -> Poll<()> {
        let waker = waker::borrowed(self);
        // SAFETY: [active-owns-stage], and [runnable-has-future].
        unsafe { (self.header().vtable.poll)(self.0, &mut Context::from_waker(&waker)) }
    }

    #[inline]
    fn park(self, live: &LiveList, uncounted: isize) -> Option<Self> {
        // [registered-first] A closed list refuses the task, and dropping it then cancels it.
        if self.home().is_none() && live.insert(&self, None).is_err() {
            self.header().state.count(uncounted);
            return None;
        }
        match self.header().state.park(uncounted) {
            AfterPending::Parked => {
                self.into_raw();
                None
            }
            AfterPending::Requeue => Some(self),
            AfterPending::Cancel => None,
        }
    }

    /// Lists the task under `name` before its first turn. After shutdown this cancels it.
    pub(crate) fn named(self, live: &LiveList, name: Arc<str>) -> Option<Self> {
        self.header().state.set_named();
        live.insert(&self, Some(name)).ok().map(|()| self)
    }

    /// Queues a task that has just been woken, on its own scheduler.
    #[inline]
    pub(super) fn schedule(self) {
        self.schedule_with(|held, task| held.push_woken(task));
    }

    /// The same, with `push_local` to place it if this thread holds one of that scheduler's Ps.
    #[inline]
    pub(super) fn schedule_with(self, push_local: impl FnOnce(&Held<'_>, Self)) {
        context::with_held(|held| {
            let home = self.home().expect("a parked task is listed").scheduler();
            match held {
                Some(held) if held.serves(home.as_ptr()) => push_local(held, self),
                _ => {
                    // Once queued, the task may finish and the scheduler stop during the push.
                    let shared = home.upgrade().expect("a scheduler outlives its tasks");
                    sample_wake(&self, Weight::ONE);
                    shared.push_global(Origin::Wake, self);
                }
            }
        });
    }

    /// Publishes the result.
    ///
    /// # Safety
    /// It must have replaced the future in the stage.
    #[inline]
    unsafe fn finish(self) {
        // SAFETY: the caller's promise.
        unsafe { self.finish_telling(|_| ()) }
    }

    /// # Safety
    /// As for [`finish`](Self::finish).
    #[inline(always)]
    unsafe fn finish_telling(self, mut tell: impl FnMut(Delivery)) {
        let this = ManuallyDrop::new(self);
        if let Some(live) = this.home() {
            live.remove(&this);
        }
        let task = this.0;
        // SAFETY: [kept] by `ACTIVE`. The header is not used after that is released.
        let header = unsafe { task.as_ref() };
        if header.state.is_unobserved() {
            // SAFETY: nobody else can reach the task, now or later.
            unsafe {
                (header.vtable.drop_output)(task);
                cell::free(task);
            }
            return;
        }
        tell(Delivery::Begins);
        let joiner = match header.state.complete() {
            AfterDone::Nothing => return,
            // SAFETY: [waker-bit]
            AfterDone::WakeJoiner => header.join_waker.with_mut(|slot| unsafe { (*slot).take() }),
            AfterDone::DropOutput => {
                tell(Delivery::Fails);
                // SAFETY: [handle-owns-output] there is no handle.
                unsafe { (header.vtable.drop_output)(task) };
                None
            }
        };
        // SAFETY: the duty is this task's.
        unsafe { waker::discharge(task, header.state.release_active()) };
        if let Some(joiner) = joiner {
            waker::wake_joiner(joiner);
        }
    }
}

impl Drop for Runnable {
    #[inline(never)]
    fn drop(&mut self) {
        let (task, cancel) = (self.0, self.header().vtable.cancel);
        // SAFETY: [active-owns-stage], and [runnable-has-future] until `cancel` stores the result.
        unsafe {
            self.nested(|| cancel(task));
            Self(task).finish();
        }
    }
}

impl fmt::Debug for Runnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Runnable").field(&self.id()).finish()
    }
}
