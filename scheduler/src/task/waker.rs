//! Counted references to a task, and the `Waker` that is one.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::state::Duty;
use super::{Header, Runnable, cell, contain_panic};
use crate::context;

/// One counted reference. It gives access to the state word and to nothing that holds user data.
pub(crate) struct TaskRef(NonNull<Header>);

// SAFETY: it reaches the future only by becoming a `Runnable`, which is `Send`.
unsafe impl Send for TaskRef {}
// SAFETY: as above; all that `&self` touches is atomic or constant.
unsafe impl Sync for TaskRef {}

impl TaskRef {
    /// # Safety
    /// Something must keep `task` allocated during the call.
    #[inline]
    pub(super) unsafe fn new(task: NonNull<Header>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { task.as_ref() }.state.add_ref();
        Self(task)
    }

    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: [kept] by this reference.
        unsafe { self.0.as_ref() }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.header().state.is_done()
    }

    /// Marks the task cancelled. If it was parked, the caller gets to see that through.
    pub(crate) fn abort(&self) -> Option<Runnable> {
        match self.header().state.abort() {
            // SAFETY: `Run` hands over `ACTIVE`.
            Duty::Run => Some(unsafe { Runnable::from_raw(self.0) }),
            Duty::Nothing | Duty::Free => None,
        }
    }
}

impl Clone for TaskRef {
    fn clone(&self) -> Self {
        // SAFETY: [kept] by `self`.
        unsafe { Self::new(self.0) }
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the duty is this task's.
        unsafe { discharge(self.0, self.header().state.drop_ref()) }
    }
}

/// # Safety
/// `duty` must have just come from `task`'s state word.
#[inline]
pub(super) unsafe fn discharge(task: NonNull<Header>, duty: Duty) {
    match duty {
        Duty::Nothing => {}
        // SAFETY: `Run` hands over `ACTIVE`.
        Duty::Run => unsafe { Runnable::from_raw(task) }.schedule(),
        // SAFETY: `Free` goes to the last owner only.
        Duty::Free => unsafe { cell::free(task) },
    }
}

/// The waker for one poll. It holds no reference of its own, so it must not outlive `task`.
#[inline(always)]
pub(super) fn borrowed(task: &Runnable) -> ManuallyDrop<Waker> {
    // SAFETY: the functions below keep `RawWaker`'s contract. A future only borrows this waker,
    // during a poll, and its clones count themselves.
    ManuallyDrop::new(unsafe { Waker::new(task.as_raw().as_ptr().cast(), &VTABLE) })
}

/// Whether this is a task's own waker, which never blocks.
#[inline]
pub fn is_task_waker(waker: &Waker) -> bool {
    std::ptr::eq(waker.vtable(), &VTABLE)
}

/// Wakes whoever awaits a task that has just finished.
#[inline]
pub(super) fn wake_joiner(joiner: Waker) {
    if !is_task_waker(&joiner) {
        return contain_panic(|| joiner.wake());
    }
    // SAFETY: the waker is ours, and gives up its reference here. `Run` hands over `ACTIVE`.
    unsafe {
        let task = task_of(ManuallyDrop::new(joiner).data());
        match task.header().state.wake_and_drop_ref() {
            Duty::Run => {
                Runnable::from_raw(task.0).schedule_with(|held, task| held.push_joiner(task))
            }
            duty => discharge(task.0, duty),
        }
    }
}

// A static, so that it has one address and `Waker::will_wake` recognises clones.
static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, drop_waker);

/// # Safety
/// `data` must be a live waker's. The result stands for that waker's reference.
#[inline(always)]
unsafe fn task_of(data: *const ()) -> ManuallyDrop<TaskRef> {
    // SAFETY: a waker's data is its task's header.
    ManuallyDrop::new(TaskRef(unsafe {
        NonNull::new_unchecked(data.cast_mut().cast())
    }))
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: `Waker` passes its own data.
    let task = unsafe { task_of(data) };
    if !context::with(|context| context.absorb_refs(task.0, 1)) {
        task.header().state.add_ref();
    }
    RawWaker::new(data, &VTABLE)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: `Waker` passes its own data, and gives up its reference.
    unsafe {
        let task = task_of(data);
        if context::with(|context| context.absorb_wake(task.0)) {
            drop_waker(data);
        } else {
            discharge(task.0, task.header().state.wake_and_drop_ref());
        }
    }
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: `Waker` passes its own data.
    unsafe {
        let task = task_of(data);
        if !context::with(|context| context.absorb_wake(task.0)) {
            discharge(task.0, task.header().state.wake());
        }
    }
}

unsafe fn drop_waker(data: *const ()) {
    // SAFETY: `Waker` passes its own data, and gives up its reference.
    let task = unsafe { task_of(data) };
    if !context::with(|context| context.absorb_refs(task.0, -1)) {
        drop(ManuallyDrop::into_inner(task));
    }
}
