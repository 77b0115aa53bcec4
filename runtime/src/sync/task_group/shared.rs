//! What a task group's owner and members share, and the life of a member.
//!
//! Each member reports by itself, so a failure cancels the others whether or not the owner is
//! waiting. A member records its outcome, then gives up its slot, then leaves the wait group. So
//! nothing starts in a failed member's slot, and the owner sees every outcome.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::{fmt, mem, thread};

use gmp_scheduler::primitives::Mutex;

use crate::sync::{CancellationToken, OwnedSemaphorePermit, Semaphore, TryAcquireError, WaitGroup};

/// The right to run under the group's limit.
type Slot = OwnedSemaphorePermit;

pub(super) struct Shared<T, E> {
    /// Closed when the group is cancelled, just before `stop`.
    slots: Arc<Semaphore>,
    stop: CancellationToken,
    members: WaitGroup,
    outcome: Mutex<Outcome<T, E>>,
}

enum Outcome<T, E> {
    /// A value for each member, in the order they joined; `None` until it has finished.
    Going(Vec<Option<T>>),
    Failed(E),
    Panicked(Box<dyn Any + Send>),
    /// The owner has taken the outcome, or gone.
    Ended,
}

/// What a member that has started does when the group is cancelled.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnCancel {
    Drop,
    Finish,
}

impl<T: Send + 'static, E: Send + 'static> Shared<T, E> {
    /// Spawns a member. Without a `slot`, it first waits for one.
    #[track_caller]
    pub(super) fn start<F>(self: &Arc<Self>, task: F, slot: Option<Slot>, on_cancel: OnCancel)
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        // Counted before it has an index, for the check in `wait`.
        let membership = self.members.guard();
        let Some(index) = self.next_index() else {
            return;
        };
        let group = self.clone();
        crate::task::spawn(membership.outlive(async move {
            let _slot = match slot {
                None => group.free_slot().await,
                slot => slot,
            };
            let run = pin!(group.run(task, on_cancel));
            match catch_panic(run).await {
                Ok(None) => {}
                Ok(Some(Ok(value))) => group.succeed(index, value),
                Ok(Some(Err(error))) => group.fail(Outcome::Failed(error)),
                Err(payload) => group.fail(Outcome::Panicked(payload)),
            }
        }));
    }
}

impl<T, E> Shared<T, E> {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS))),
            stop: CancellationToken::new(),
            members: WaitGroup::new(),
            outcome: Mutex::new(Outcome::Going(Vec::new())),
        }
    }

    /// `None` if the group is cancelled.
    pub(super) async fn free_slot(&self) -> Option<Slot> {
        self.slots.clone().acquire_owned().await.ok()
    }

    pub(super) fn try_free_slot(&self) -> Result<Slot, TryAcquireError> {
        self.slots.clone().try_acquire_owned()
    }

    pub(super) fn token(&self) -> CancellationToken {
        self.stop.child_token()
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.slots.is_closed()
    }

    fn next_index(&self) -> Option<usize> {
        let Outcome::Going(values) = &mut *self.outcome.lock() else {
            return None;
        };
        values.push(None);
        Some(values.len() - 1)
    }

    /// Runs `task` as the whole of a spawned task. `None` if it was cancelled.
    async fn run<F: Future>(&self, task: F, on_cancel: OnCancel) -> Option<F::Output> {
        if self.is_cancelled() {
            return None;
        }
        if on_cancel == OnCancel::Finish {
            return Some(task.await);
        }
        let mut task = pin!(task);
        let mut stopped = pin!(self.stop.cancelled());
        // Polling the token takes locks that all members share. A task's waker never changes, so
        // once is enough, and a member that never waits need not do it at all.
        let mut listening = false;
        poll_fn(|cx| {
            if self.is_cancelled() {
                return Poll::Ready(None);
            }
            let polled = task.as_mut().poll(cx).map(Some);
            if polled.is_pending() && !mem::replace(&mut listening, true) {
                return stopped.as_mut().poll(cx).map(|()| None);
            }
            polled
        })
        .await
    }

    fn succeed(&self, index: usize, value: T) {
        if let Outcome::Going(values) = &mut *self.outcome.lock() {
            values[index] = Some(value);
        }
    }

    /// Keeps the first failure, except that a panic is never hidden behind an error.
    fn fail(&self, mut failure: Outcome<T, E>) {
        let mut outcome = self.outcome.lock();
        if let (Outcome::Going(_), _) | (Outcome::Failed(_), Outcome::Panicked(_)) =
            (&*outcome, &failure)
        {
            mem::swap(&mut *outcome, &mut failure);
        }
        drop(outcome);
        self.cancel();
    }

    fn cancel(&self) {
        self.slots.close();
        self.stop.cancel();
    }

    pub(super) async fn wait(&self) -> Result<Vec<T>, E> {
        let outcome = loop {
            self.members.wait().await;
            let mut outcome = self.outcome.lock();
            // A spawner outside the group may have added a member since.
            if self.members.count() == 0 {
                break mem::replace(&mut *outcome, Outcome::Ended);
            }
        };
        match outcome {
            Outcome::Going(values) => {
                let values = values.into_iter().collect::<Option<_>>();
                Ok(values.expect("a runtime shut down before a task of this group finished"))
            }
            Outcome::Failed(error) => Err(error),
            Outcome::Panicked(payload) => panic::resume_unwind(payload),
            Outcome::Ended => unreachable!("only the owner ends a group"),
        }
    }

    /// Cancels the members, and drops what they have reported.
    pub(super) fn end(&self) {
        let unclaimed = mem::replace(&mut *self.outcome.lock(), Outcome::Ended);
        self.cancel();
        drop(unclaimed);
    }

    pub(super) fn debug(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("tasks", &self.members.count())
            .field("cancelled", &self.is_cancelled())
            .finish()
    }
}

async fn catch_panic<F: Future>(mut future: Pin<&mut F>) -> thread::Result<F::Output> {
    poll_fn(|cx| {
        let polled = panic::catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(cx)));
        polled.map_or_else(|payload| Poll::Ready(Err(payload)), |polled| polled.map(Ok))
    })
    .await
}
