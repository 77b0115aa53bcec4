//! Asynchronous reads and writes of a device that can only block: a file or a standard stream.
//!
//! A pool thread cannot borrow the caller's buffer, since the caller may give up at any moment.
//! So each direction has a buffer of its own: an [`Inbox`] keeps what was read until somebody takes
//! it, and an [`Outbox`] keeps what was written until the device has it.
//!
//! A read or a write spends the task's budget only once it can go ahead. If waiting cost budget, a
//! task that waits on many files would never get to sleep.

mod inbox;
mod outbox;
mod write;

use std::task::{Context, Poll, Waker};
use std::{io, mem};

use gmp_scheduler::contain_panic;
use gmp_scheduler::primitives::MutexGuard;

pub(crate) use inbox::Inbox;
pub(crate) use outbox::Outbox;
pub(crate) use write::write_through_outbox;

use crate::task::JoinError;

/// The most that one read or write moves, unless the user says otherwise. It is tokio's figure.
pub(crate) const MAX_BUFFER: usize = 2 * 1024 * 1024;

/// Runs `call` on the blocking pool.
pub(crate) async fn unblock<T: Send + 'static>(
    call: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let joined = crate::task::spawn_blocking(call).await;
    joined.map_err(unfinished)?
}

/// The error for a job that never ran. Ours panic only to say that no thread would start.
pub(crate) fn unfinished(error: JoinError) -> io::Error {
    match error.is_panic() {
        true => io::Error::other(error.to_string()),
        false => never_ran(),
    }
}

fn never_ran() -> io::Error {
    io::Error::other("the I/O was not started: the runtime has shut down, or has no thread for it")
}

/// Who is waiting. After `io::split`, the two may be different tasks.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Side {
    Reader,
    Writer,
}

/// The waker of each [`Side`].
#[derive(Debug, Default)]
struct Waiters([Option<Waker>; 2]);

impl Waiters {
    fn take(&mut self) -> Self {
        mem::take(self)
    }

    /// Call it with no lock held. A waker's panic stops here, or it would strand a delivery.
    fn wake(self) {
        for waker in self.0.into_iter().flatten() {
            contain_panic(|| waker.wake());
        }
    }
}

/// State behind a lock, with the [`Waiters`] for its next change.
trait Watched: Sized {
    fn waiters(&mut self) -> &mut Waiters;
}

/// Returns the locked state if it is `ready`, and otherwise has `side` woken at its next change.
/// Wakers are cloned and dropped outside the lock.
fn poll_until<'a, S: Watched>(
    lock: impl Fn() -> MutexGuard<'a, S>,
    cx: &Context<'_>,
    side: Side,
    ready: impl Fn(&S) -> bool,
) -> Poll<MutexGuard<'a, S>> {
    loop {
        let state = lock();
        if ready(&state) {
            return Poll::Ready(state);
        }
        drop(state);
        let mut waker = Some(cx.waker().clone());
        let mut state = lock();
        let waiting = !ready(&state);
        if waiting {
            mem::swap(&mut waker, &mut state.waiters().0[side as usize]);
        }
        drop(state);
        if waiting {
            return Poll::Pending;
        }
    }
}
