//! A task's layout, and the few functions that know its future's type.
//!
//! A future is moved once, into its cell. From then on no value of its type, or of one that holds it,
//! is made anywhere, so it may be larger than the stack of any thread that polls, cancels or joins it.
//! Nor is there ever a reference to a whole cell: the stage is reached from the pointer that the
//! allocator gave, so nothing disturbs the references that a future has into itself.

use std::alloc::Layout;
use std::mem::ManuallyDrop;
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
    /// Stands for the stage, so that loom sees each use of that.
    stage_access: UnsafeCell<()>,
}

/// Each function needs the right to the stage, and none unwinds. The first two need the future to
/// be there, and the others need it to be gone.
pub(super) struct Vtable {
    /// Polls the future. On `Ready` it has been replaced with its output, or its panic.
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
    stage: Stage<F>,
}

/// The future, and after it the result until that is taken.
#[repr(C)] // so that a pointer to the stage is a pointer to either
union Stage<F: Future> {
    future: ManuallyDrop<F>,
    result: ManuallyDrop<Option<Outcome<F>>>,
}

type Outcome<F> = Result<<F as Future>::Output, JoinError>;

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
        stage_access: UnsafeCell::new(()),
    };
    // SAFETY: the block fits a `Cell<F>`, and both fields are written before any is read. The new
    // state has `ACTIVE` and `HANDLE` set, once each, and the output's type is `F::Output`.
    unsafe {
        let fields = cell.as_ptr();
        (&raw mut (*fields).header).write(header);
        (&raw mut (*fields).stage).cast::<F>().write(future);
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

    /// Runs `use_stage` with the stage as the future and as the result, of which it holds one.
    ///
    /// # Safety
    /// `task` must be a `Cell<F>` whose stage is the caller's.
    #[inline(always)]
    unsafe fn with_stage<R>(
        task: NonNull<Header>,
        use_stage: impl FnOnce(*mut F, *mut Option<Outcome<F>>) -> R,
    ) -> R {
        // SAFETY: the caller vouches for the type.
        let (header, stage) = unsafe {
            (
                task.as_ref(),
                &raw mut (*task.cast::<Self>().as_ptr()).stage,
            )
        };
        (header.stage_access).with_mut(|_| use_stage(stage.cast(), stage.cast()))
    }

    unsafe fn poll(task: NonNull<Header>, cx: &mut Context<'_>) -> Poll<()> {
        // SAFETY: see `Vtable`. The future stays in the cell until `finish` drops it there.
        unsafe {
            let polled = Self::with_stage(task, |future, _| {
                let future = Pin::new_unchecked(&mut *future);
                catch_unwind(AssertUnwindSafe(|| future.poll(cx)))
            });
            let result = match polled {
                Ok(Poll::Pending) => return Poll::Pending,
                Ok(Poll::Ready(output)) => Ok(output),
                Err(payload) => Err(JoinError::panic(task.as_ref().id, payload)),
            };
            Self::finish(task, result);
        }
        Poll::Ready(())
    }

    unsafe fn cancel(task: NonNull<Header>) {
        // SAFETY: see `Vtable`.
        unsafe { Self::finish(task, Err(JoinError::cancelled(task.as_ref().id))) }
    }

    /// Drops the future in place and stores `result`, or the destructor's panic if that is the
    /// first.
    ///
    /// # Safety
    /// As for `with_stage`, and the future must be there.
    #[inline(always)]
    unsafe fn finish(task: NonNull<Header>, mut result: Outcome<F>) {
        // SAFETY: the caller's promise. A value whose destructor has panicked counts as dropped.
        unsafe {
            Self::with_stage(task, |future, slot| {
                if let Err(payload) = catch_unwind(AssertUnwindSafe(|| future.drop_in_place())) {
                    let mut unreported = Err(JoinError::panic(task.as_ref().id, payload));
                    if !result.as_ref().is_err_and(JoinError::is_panic) {
                        std::mem::swap(&mut result, &mut unreported);
                    }
                    contain_panic(|| drop(unreported));
                }
                slot.write(Some(result));
            });
        }
    }

    unsafe fn take_output(task: NonNull<Header>, into: NonNull<()>) {
        // SAFETY: see `Vtable`. The caller passes an empty `Option` of this type.
        unsafe { Self::with_stage(task, |_, slot| into.cast().write((*slot).take())) }
    }

    unsafe fn drop_output(task: NonNull<Header>) {
        // SAFETY: see `Vtable`. An assignment stores its value even if the old one's drop panics.
        unsafe { Self::with_stage(task, |_, slot| contain_panic(|| *slot = None)) }
    }
}
