//! The handles that a task's owner keeps.

use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll, Waker, ready};

use super::state::Finished;
use super::{Header, Id, JoinError, TaskRef, contain_panic, waker};
use crate::budget;

/// Awaits a task's output. Dropping the handle detaches the task, which keeps running.
///
/// Awaiting `&mut JoinHandle` is cancel safe: the output stays in the task until it is returned.
pub struct JoinHandle<T> {
    task: NonNull<Header>,
    output: PhantomData<T>,
}

// SAFETY: the handle can move or drop the output, and nothing else of the user's.
unsafe impl<T: Send> Send for JoinHandle<T> {}
// SAFETY: `&self` touches only the state word and the id.
unsafe impl<T: Send> Sync for JoinHandle<T> {}
impl<T> Unpin for JoinHandle<T> {}
impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    /// # Safety
    /// The caller gives up `HANDLE` of a task whose output is a `T`.
    #[inline]
    pub(super) unsafe fn from_raw(task: NonNull<Header>) -> Self {
        let output = PhantomData;
        Self { task, output }
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: [kept] by `HANDLE`.
        unsafe { self.task.as_ref() }
    }

    /// Cancels the task: its future is dropped instead of being polled again.
    ///
    /// This does not wait. A task that finishes first, or in the poll that it is in, still gives
    /// its output; otherwise the handle gives an error that [is cancelled](JoinError::is_cancelled).
    pub fn abort(&self) {
        // SAFETY: the duty is this task's.
        unsafe { waker::discharge(self.task, self.header().state.abort()) }
    }

    /// A handle that can cancel the task but not await it.
    #[must_use]
    pub fn abort_handle(&self) -> AbortHandle {
        // SAFETY: [kept] by `HANDLE`.
        AbortHandle(unsafe { TaskRef::new(self.task) })
    }

    /// Whether the task has returned, panicked or been cancelled, and its future is dropped.
    pub fn is_finished(&self) -> bool {
        self.header().state.is_done()
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        self.header().id
    }

    /// Like polling the handle, but leaves the output in the task.
    #[inline]
    pub fn poll_finished(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        // SAFETY: this is the task's handle.
        if self.is_finished() || unsafe { register(self.header(), cx.waker()) }.is_err() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

/// Leaves `waker` for the end of the task.
///
/// # Safety
/// The caller must have the task's `JoinHandle` borrowed mutably.
unsafe fn register(header: &Header, waker: &Waker) -> Result<(), Finished> {
    // SAFETY: the caller's promise.
    let kept = unsafe { take_join_waker(header) }?.filter(|kept| kept.will_wake(waker));
    let waker = kept.unwrap_or_else(|| waker.clone());
    // SAFETY: [waker-bit] it has just been cleared.
    (header.join_waker).with_mut(|slot| unsafe { *slot = Some(waker) });
    header.state.publish_join_waker().inspect_err(|_| {
        // SAFETY: [waker-bit] it was not set after all.
        drop(header.join_waker.with_mut(|slot| unsafe { (*slot).take() }));
    })
}

/// # Safety
/// The caller must have the task's `JoinHandle` borrowed mutably.
#[inline]
unsafe fn take_join_waker(header: &Header) -> Result<Option<Waker>, Finished> {
    header.state.claim_join_waker()?;
    // SAFETY: [waker-bit] it is clear.
    Ok(header.join_waker.with_mut(|slot| unsafe { (*slot).take() }))
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.poll_finished(cx));
        ready!(budget::spend(cx));
        let mut output = None::<Self::Output>;
        // SAFETY: [handle-owns-output], whose type is `T`.
        unsafe { (self.header().vtable.take_output)(self.task, NonNull::from(&mut output).cast()) };
        Poll::Ready(output.expect("JoinHandle polled after completion"))
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is the handle's last use.
        unsafe { release(self.task) }
    }
}

/// # Safety
/// The caller gives up `HANDLE`.
#[inline]
unsafe fn release(task: NonNull<Header>) {
    // SAFETY: [kept] by `HANDLE`. The header is not used after that is released.
    let header = unsafe { task.as_ref() };
    // SAFETY: the handle is the caller's.
    if let Ok(joiner) = unsafe { take_join_waker(header) } {
        if let Some(joiner) = joiner {
            contain_panic(|| drop(joiner));
        }
        if header.state.detach().is_ok() {
            return;
        }
    }
    // SAFETY: it is done, so [handle-owns-output], and the duty is this task's.
    unsafe {
        (header.vtable.drop_output)(task);
        waker::discharge(task, header.state.release_handle());
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("id", &self.id())
            .finish()
    }
}

/// Cancels a task without being able to await it. Dropping it does nothing to the task.
#[derive(Clone)]
pub struct AbortHandle(TaskRef);

impl UnwindSafe for AbortHandle {}
impl RefUnwindSafe for AbortHandle {}

impl AbortHandle {
    /// The same as [`JoinHandle::abort`].
    pub fn abort(&self) {
        if let Some(task) = self.0.abort() {
            task.schedule();
        }
    }

    /// The same as [`JoinHandle::is_finished`].
    pub fn is_finished(&self) -> bool {
        self.0.is_done()
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        self.0.header().id
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortHandle")
            .field("id", &self.id())
            .finish()
    }
}
