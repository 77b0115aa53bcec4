//! A task's layout, and the few functions that know its future's type.

use std::alloc::Layout;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll, Waker};

use super::state::State;
use super::{Id, JoinError, JoinHandle, LiveList, Runnable, contain_panic, memory};
use crate::insight::Stamp;
use crate::primitives::UnsafeCell;

/// The part of a task that is the same for every future. See the [module's rules](super).
pub(crate) struct Header {
    pub(super) state: State,
    pub(super) vtable: &'static Vtable,
    pub(crate) id: Id,
    pub(crate) site: &'static Location<'static>,
    /// The live list that the task has joined, if any.
    pub(super) home: UnsafeCell<Option<NonNull<LiveList>>>,
    /// Its place in that list.
    pub(super) place: UnsafeCell<u32>,
    /// When it was woken, if that wake is being timed.
    pub(super) stamp: UnsafeCell<Option<Stamp>>,
    pub(super) join_waker: UnsafeCell<Option<Waker>>,
}

/// Each function needs the right to the stage, and none unwinds but `take_output`.
pub(super) struct Vtable {
    /// Polls the future. On `Ready` the stage holds the output, or the panic.
    pub(super) poll: unsafe fn(NonNull<Header>, &mut Context<'_>) -> Poll<()>,
    /// Replaces the future with the reason that it did not finish.
    pub(super) cancel: unsafe fn(NonNull<Header>),
    /// Moves the output, if it is still there, into an `Option<Result<Output, JoinError>>`.
    pub(super) take_output: unsafe fn(NonNull<Header>, NonNull<()>),
    pub(super) drop_output: unsafe fn(NonNull<Header>),
    layout: Layout,
}

#[repr(C)] // so that a pointer to the cell is a pointer to its header
struct Cell<F: Future> {
    header: Header,
    stage: UnsafeCell<Stage<F>>,
}

enum Stage<F: Future> {
    Running(F),
    Finished(Result<F::Output, JoinError>),
    Empty,
}

/// Allocates a task. Nothing runs until somebody runs the `Runnable`.
#[inline(always)]
pub(super) fn new<F>(
    future: F,
    site: &'static Location<'static>,
) -> (Runnable, JoinHandle<F::Output>)
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    let cell = memory::allocate(Layout::new::<Cell<F>>()).cast::<Cell<F>>();
    let header = Header {
        state: State::new(),
        vtable: &Cell::<F>::VTABLE,
        id: Id::next(),
        site,
        home: UnsafeCell::new(None),
        place: UnsafeCell::new(0),
        stamp: UnsafeCell::new(None),
        join_waker: UnsafeCell::new(None),
    };
    // SAFETY: the block fits a `Cell<F>`, and both fields are written before any is read. The new
    // state has `ACTIVE` and `HANDLE` set, once each, and the output's type is `F::Output`.
    unsafe {
        let fields = cell.as_ptr();
        (&raw mut (*fields).header).write(header);
        (&raw mut (*fields).stage).write(UnsafeCell::new(Stage::Running(future)));
        (
            Runnable::from_raw(cell.cast()),
            JoinHandle::from_raw(cell.cast()),
        )
    }
}

/// Frees a finished task.
///
/// # Safety
/// The caller must be the last who can reach it. Its stage is then empty, so needs no drop.
#[inline]
pub(super) unsafe fn free(task: NonNull<Header>) {
    // SAFETY: the caller owns the task, whose block came from `allocate` with this layout.
    unsafe {
        let layout = task.as_ref().vtable.layout;
        task.drop_in_place();
        memory::release(task.cast(), layout);
    }
}

impl<F: Future> Cell<F> {
    const VTABLE: Vtable = Vtable {
        poll: Self::poll,
        cancel: Self::cancel,
        take_output: Self::take_output,
        drop_output: Self::drop_output,
        layout: Layout::new::<Self>(),
    };

    /// # Safety
    /// `task` must be a `Cell<F>` whose stage is the caller's, and `use_stage` must not move a
    /// future out of it.
    #[inline(always)]
    unsafe fn with_stage<R>(
        task: NonNull<Header>,
        use_stage: impl FnOnce(&mut Stage<F>, Id) -> R,
    ) -> R {
        // SAFETY: the caller vouches for the type.
        let cell = unsafe { task.cast::<Self>().as_ref() };
        // SAFETY: and for the sole right to the stage.
        (cell.stage).with_mut(|stage| use_stage(unsafe { &mut *stage }, cell.header.id))
    }

    unsafe fn poll(task: NonNull<Header>, cx: &mut Context<'_>) -> Poll<()> {
        let poll = |stage: &mut Stage<F>, id| {
            let Stage::Running(future) = stage else {
                unreachable!("a finished task was polled");
            };
            // SAFETY: the future stays in the cell until `finish` drops it there.
            let future = unsafe { Pin::new_unchecked(future) };
            let result = match catch_unwind(AssertUnwindSafe(|| future.poll(cx))) {
                Ok(Poll::Pending) => return Poll::Pending,
                Ok(Poll::Ready(output)) => Ok(output),
                Err(payload) => Err(JoinError::panic(id, payload)),
            };
            stage.finish(id, result);
            Poll::Ready(())
        };
        // SAFETY: see `Vtable`.
        unsafe { Self::with_stage(task, poll) }
    }

    unsafe fn cancel(task: NonNull<Header>) {
        let cancel = |stage: &mut Stage<F>, id| stage.finish(id, Err(JoinError::cancelled(id)));
        // SAFETY: see `Vtable`.
        unsafe { Self::with_stage(task, cancel) }
    }

    unsafe fn take_output(task: NonNull<Header>, into: NonNull<()>) {
        let take = |stage: &mut Stage<F>, _| {
            // Only a finished task is asked, so no future moves here.
            if let Stage::Finished(result) = std::mem::replace(stage, Stage::Empty) {
                // SAFETY: the caller passes an empty `Option` of this type.
                unsafe { into.cast().write(Some(result)) };
            }
        };
        // SAFETY: see `Vtable`.
        unsafe { Self::with_stage(task, take) }
    }

    unsafe fn drop_output(task: NonNull<Header>) {
        let clear = |stage: &mut Stage<F>, _| contain_panic(|| *stage = Stage::Empty);
        // SAFETY: see `Vtable`.
        unsafe { Self::with_stage(task, clear) }
    }
}

impl<F: Future> Stage<F> {
    /// Drops the future in place and stores `result`, or the destructor's panic if that is the
    /// first.
    #[inline(always)]
    fn finish(&mut self, id: Id, mut result: Result<F::Output, JoinError>) {
        // An assignment stores its value even when the old one's destructor panics.
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| *self = Self::Empty)) {
            let mut unreported = Err(JoinError::panic(id, payload));
            if !result.as_ref().is_err_and(JoinError::is_panic) {
                std::mem::swap(&mut result, &mut unreported);
            }
            contain_panic(|| drop(unreported));
        }
        *self = Self::Finished(result);
    }
}
