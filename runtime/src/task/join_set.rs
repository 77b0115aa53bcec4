//! A set of tasks, awaited in the order that they finish.

use std::collections::VecDeque;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

use gmp_scheduler::budget;
use gmp_scheduler::primitives::Mutex;
use slab::Slab;

use super::{AbortHandle, Id, JoinError, JoinHandle};
use crate::runtime::Handle;

/// Tasks whose outputs come out in the order that they finish. Dropping the set aborts them.
///
/// ```
/// # #[gmp::main] async fn main() {
/// let mut squares = gmp::task::JoinSet::new();
/// for n in 1..=3 {
///     squares.spawn(async move { n * n });
/// }
/// let mut sum = 0;
/// while let Some(square) = squares.join_next().await {
///     sum += square.unwrap();
/// }
/// assert_eq!(sum, 14);
/// # }
/// ```
pub struct JoinSet<T> {
    tasks: Slab<JoinHandle<T>>,
    /// Finished tasks' places, already taken from `inbox`.
    finished: VecDeque<usize>,
    inbox: Arc<Mutex<Inbox>>,
}

#[derive(Default)]
struct Inbox {
    finished: VecDeque<usize>,
    waiter: Option<Waker>,
}

/// The join waker of one task, which is woken exactly once.
struct Notice {
    place: usize,
    inbox: Arc<Mutex<Inbox>>,
}

impl Wake for Notice {
    fn wake(self: Arc<Self>) {
        let mut inbox = self.inbox.lock();
        inbox.finished.push_back(self.place);
        let waiter = inbox.waiter.take();
        drop(inbox);
        waiter.into_iter().for_each(Waker::wake);
    }
}

impl<T> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self {
            tasks: Slab::new(),
            finished: VecDeque::new(),
            inbox: Arc::default(),
        }
    }

    /// How many tasks have not been joined.
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    /// Whether every task has been joined.
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Starts a task on the current runtime, as a member of the set.
    #[track_caller]
    pub fn spawn<F>(&mut self, future: F) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send + 'static,
    {
        self.insert(super::spawn(future))
    }

    /// Starts a task on `runtime`, as a member of the set.
    #[track_caller]
    pub fn spawn_on<F>(&mut self, future: F, runtime: &Handle) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send + 'static,
    {
        self.insert(runtime.spawn(future))
    }

    /// Runs `work` on the current runtime's blocking pool, as a member of the set.
    #[track_caller]
    pub fn spawn_blocking<F>(&mut self, work: F) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.insert(super::spawn_blocking(work))
    }

    /// Runs `work` on the blocking pool of `runtime`, as a member of the set.
    #[track_caller]
    pub fn spawn_blocking_on<F>(&mut self, work: F, runtime: &Handle) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.insert(runtime.spawn_blocking(work))
    }

    /// Adds a task that has been spawned already, such as a named one.
    pub fn insert(&mut self, mut task: JoinHandle<T>) -> AbortHandle {
        let (place, inbox) = (self.tasks.vacant_key(), self.inbox.clone());
        let notice = Waker::from(Arc::new(Notice { place, inbox }));
        let finished = task.poll_finished(&mut Context::from_waker(&notice));
        let abort = task.abort_handle();
        self.tasks.insert(task);
        // Last, since it calls the waiter's waker, which may panic.
        if finished.is_ready() {
            notice.wake();
        }
        abort
    }

    /// Waits for the next task to finish, or gives `None` if the set is empty. Cancel safe.
    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        poll_fn(|cx| self.poll_join_next(cx)).await
    }

    /// Like [`join_next`](Self::join_next), with the task's id.
    pub async fn join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        poll_fn(|cx| self.poll_join_next_with_id(cx)).await
    }

    /// Joins a task that has finished, if there is one.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        without_id(self.try_join_next_with_id())
    }

    /// Like [`try_join_next`](Self::try_join_next), with the task's id.
    pub fn try_join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        self.collect_finished(None);
        self.pop_finished()
    }

    /// [`join_next`](Self::join_next), for use inside a `poll`.
    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.poll_join_next_with_id(cx).map(without_id)
    }

    /// [`join_next_with_id`](Self::join_next_with_id), for use inside a `poll`.
    pub fn poll_join_next_with_id(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(Id, T), JoinError>>> {
        if self.is_empty() {
            return Poll::Ready(None);
        }
        self.collect_finished(Some(cx.waker()));
        if self.finished.is_empty() {
            return Poll::Pending;
        }
        ready!(budget::spend(cx));
        Poll::Ready(self.pop_finished())
    }

    /// If no task has finished, leaves `waiter` for the next that does.
    fn collect_finished(&mut self, waiter: Option<&Waker>) {
        if self.finished.is_empty() {
            // Declared first, so dropped after the lock is released.
            let mut waiter = waiter.cloned();
            let mut inbox = self.inbox.lock();
            std::mem::swap(&mut self.finished, &mut inbox.finished);
            if self.finished.is_empty() && waiter.is_some() {
                std::mem::swap(&mut inbox.waiter, &mut waiter);
            }
        }
    }

    fn pop_finished(&mut self) -> Option<Result<(Id, T), JoinError>> {
        let mut task = self.tasks.remove(self.finished.pop_front()?);
        let cx = &mut Context::from_waker(Waker::noop());
        match budget::unconstrained(|| Pin::new(&mut task).poll(cx)) {
            Poll::Ready(result) => Some(result.map(|output| (task.id(), output))),
            Poll::Pending => unreachable!("a task gives notice only once it has finished"),
        }
    }

    /// Waits for every task, and gives their outputs in the order that they finished.
    ///
    /// # Panics
    /// If a task panics or is cancelled. The others are then aborted.
    pub async fn join_all(mut self) -> Vec<T> {
        let mut outputs = Vec::with_capacity(self.len());
        while let Some(joined) = self.join_next().await {
            match joined.map_err(JoinError::try_into_panic) {
                Ok(output) => outputs.push(output),
                Err(Ok(panic)) => std::panic::resume_unwind(panic),
                Err(Err(cancelled)) => panic!("{cancelled}"),
            }
        }
        outputs
    }

    /// Aborts every task. They stay in the set until they are joined.
    pub fn abort_all(&mut self) {
        self.tasks.iter().for_each(|(_, task)| task.abort());
    }

    /// Aborts every task and waits for them all to end, ignoring their results.
    pub async fn shutdown(&mut self) {
        self.abort_all();
        while self.join_next().await.is_some() {}
    }

    /// Empties the set, and lets its tasks run on.
    pub fn detach_all(&mut self) {
        self.tasks.clear();
        // Notices that are on their way go to the old inbox.
        *self = Self::new();
    }
}

fn without_id<T>(joined: Option<Result<(Id, T), JoinError>>) -> Option<Result<T, JoinError>> {
    joined.map(|result| result.map(|(_, output)| output))
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        self.abort_all();
    }
}

impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> Extend<F> for JoinSet<T> {
    #[track_caller]
    fn extend<I: IntoIterator<Item = F>>(&mut self, futures: I) {
        for future in futures {
            self.spawn(future);
        }
    }
}

impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> FromIterator<F> for JoinSet<T> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = F>>(futures: I) -> Self {
        let mut set = Self::new();
        set.extend(futures);
        set
    }
}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinSet").field("len", &self.len()).finish()
    }
}
