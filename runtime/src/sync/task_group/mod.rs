//! Go's `errgroup`: tasks that succeed together or fail together.

mod shared;

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;

use gmp_scheduler::budget;

use super::{CancellationToken, TryAcquireError};
use shared::{OnCancel, Shared};

/// Runs fallible tasks, at most so many at a time. The first error or panic cancels the rest.
///
/// A cancelled task is dropped at its next `.await`, and one that has not started never does.
/// Dropping the group cancels its tasks too, without waiting for them.
///
/// ```
/// # gmp::block_on(async {
/// let group = gmp::sync::TaskGroup::with_limit(2);
/// for text in ["1", "2", "3"] {
///     group.spawn(async move { text.parse::<u32>() }).await;
/// }
/// assert_eq!(group.wait().await, Ok(vec![1, 2, 3]));
/// # });
/// ```
pub struct TaskGroup<T, E>(Arc<Shared<T, E>>);

impl<T: Send + 'static, E: Send + 'static> TaskGroup<T, E> {
    /// A group that runs any number of tasks at once.
    pub fn new() -> Self {
        Self::with_limit(usize::MAX)
    }

    /// A group that runs at most `limit` tasks at once.
    ///
    /// # Panics
    ///
    /// If `limit` is 0, since no task could ever run.
    #[track_caller]
    pub fn with_limit(limit: usize) -> Self {
        assert!(limit > 0, "the limit of a task group must be at least 1");
        Self(Arc::new(Shared::new(limit)))
    }

    /// Waits until the group is under its limit, then starts `task`: Go's `Go`.
    ///
    /// If the group is cancelled, before or during the wait, `task` is dropped instead. Members
    /// that add members use a [`spawner`](Self::spawner).
    pub async fn spawn<F>(&self, task: F)
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        self.spawn_in_turn(task, OnCancel::Drop).await;
    }

    /// Like [`spawn`](Self::spawn), but once started the task is never dropped half way. As in Go,
    /// it can watch the [`token`](Self::token) and stop in good order.
    pub async fn spawn_graceful<F>(&self, task: F)
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        self.spawn_in_turn(task, OnCancel::Finish).await;
    }

    /// Starts `task` if that needs no wait: Go's `TryGo`. At the limit, or if the group is
    /// cancelled, the error holds the task.
    #[track_caller]
    pub fn try_spawn<F>(&self, task: F) -> Result<(), TrySpawnError<F>>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        match self.0.try_free_slot() {
            Ok(slot) => {
                self.0.start(task, Some(slot), OnCancel::Drop);
                Ok(())
            }
            Err(TryAcquireError::NoPermits) => Err(TrySpawnError::Full(task)),
            Err(TryAcquireError::Closed) => Err(TrySpawnError::Cancelled(task)),
        }
    }

    async fn spawn_in_turn<F>(&self, task: F, on_cancel: OnCancel)
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        poll_fn(budget::spend).await;
        if let Some(slot) = self.0.free_slot().await {
            self.0.start(task, Some(slot), on_cancel);
        }
    }

    /// A handle with which members can add more members.
    pub fn spawner(&self) -> Spawner<T, E> {
        Spawner(self.0.clone())
    }

    /// A token that is cancelled at the first failure, or when `wait` returns or the group is
    /// dropped. Cancelling it does not affect the group.
    pub fn token(&self) -> CancellationToken {
        self.0.token()
    }

    /// Whether a task has failed, so that there is no point in adding more.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until every task has finished or been dropped. Returns their values in the order they
    /// were added, or the first error.
    ///
    /// # Panics
    ///
    /// If a task panicked, that panic resumes here. Also if a task's runtime shut down before the
    /// task finished.
    pub async fn wait(self) -> Result<Vec<T>, E> {
        self.0.wait().await
    }
}

impl<T: Send + 'static, E: Send + 'static> Default for TaskGroup<T, E> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, E> Drop for TaskGroup<T, E> {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl<T, E> fmt::Debug for TaskGroup<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.debug("TaskGroup", f)
    }
}

/// Adds tasks to a [`TaskGroup`] from its own members, as a crawler or a tree walk does.
pub struct Spawner<T, E>(Arc<Shared<T, E>>);

impl<T: Send + 'static, E: Send + 'static> Spawner<T, E> {
    /// Adds `task`, which starts once the group is under its limit. If the group is cancelled or
    /// has ended by then, the task is dropped instead.
    ///
    /// This does not wait: members that filled the limit and all waited for a slot would deadlock.
    #[track_caller]
    pub fn spawn<F>(&self, task: F)
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        self.0.start(task, None, OnCancel::Drop);
    }
}

impl<T, E> Clone for Spawner<T, E> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T, E> fmt::Debug for Spawner<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.debug("Spawner", f)
    }
}

/// Why [`TaskGroup::try_spawn`] did not start a task. It holds the task.
#[derive(thiserror::Error)]
pub enum TrySpawnError<F> {
    /// As many tasks are running as the limit allows.
    #[error("the task group is at its limit")]
    Full(F),
    /// A task of the group has failed.
    #[error("the task group is cancelled")]
    Cancelled(F),
}

impl<F> TrySpawnError<F> {
    /// The task that was not started.
    pub fn into_inner(self) -> F {
        let (Self::Full(task) | Self::Cancelled(task)) = self;
        task
    }
}

impl<F> fmt::Debug for TrySpawnError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full(_) => "Full(..)",
            Self::Cancelled(_) => "Cancelled(..)",
        })
    }
}
