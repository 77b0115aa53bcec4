//! Go's `sync.WaitGroup`, with a guard in place of `Add` and `Done`.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use gmp_scheduler::budget;

use super::wait::Tally;
use crate::park::block;
use crate::task::JoinHandle;

/// Waits for a collection of work to finish. Clones share one count.
///
/// Work counts for as long as it holds a [`WaitGuard`], so it is also done when it panics or is
/// cancelled. A group can be used again at any time.
///
/// ```
/// # gmp::block_on(async {
/// let group = gmp::sync::WaitGroup::new();
/// for n in 0..3 {
///     group.spawn(async move { println!("task {n}") });
/// }
/// let guard = group.guard();
/// std::thread::spawn(move || drop(guard));
///
/// group.wait().await;
/// assert_eq!(group.count(), 0);
/// # });
/// ```
#[derive(Clone, Default)]
pub struct WaitGroup(Arc<Tally>);

impl WaitGroup {
    /// A group with nothing to wait for.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one to the count, until the guard is dropped.
    pub fn guard(&self) -> WaitGuard {
        self.0.add_one();
        WaitGuard(self.clone())
    }

    /// Spawns a task that counts until its future has been dropped: Go's `WaitGroup.Go`.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        crate::task::spawn(self.guard().outlive(future))
    }

    /// How many guards there are.
    pub fn count(&self) -> usize {
        self.0.count()
    }

    /// Waits until the count is zero. Reaching zero releases everyone then waiting, even if more
    /// work is added before they run.
    pub async fn wait(&self) {
        let mut until_zero = self.0.until_zero();
        poll_fn(|cx| until_zero.poll(cx)).await;
        poll_fn(budget::spend).await;
    }

    /// Like [`wait`](Self::wait), but blocks the thread. Inside a task, other tasks go on running.
    pub fn blocking_wait(&self) {
        let mut until_zero = self.0.until_zero();
        block(|cx| until_zero.poll(cx));
    }
}

impl fmt::Debug for WaitGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("WaitGroup");
        fields.field("count", &self.count()).finish()
    }
}

/// One piece of unfinished work in a [`WaitGroup`]. A clone is one more.
#[derive(Debug)]
#[must_use = "the work counts as done when the guard is dropped"]
pub struct WaitGuard(WaitGroup);

impl WaitGuard {
    /// Wraps `future` so that this guard is dropped just after it.
    pub(super) fn outlive<F: Future>(self, future: F) -> impl Future<Output = F::Output> {
        Tracked {
            future,
            guard: self,
        }
    }
}

impl Clone for WaitGuard {
    fn clone(&self) -> Self {
        self.0.guard()
    }
}

impl Drop for WaitGuard {
    fn drop(&mut self) {
        self.0.0.remove_one();
    }
}

pin_project_lite::pin_project! {
    /// Fields are dropped in order, which an `async` block does not promise for its captures.
    struct Tracked<F> {
        #[pin]
        future: F,
        guard: WaitGuard,
    }
}

impl<F: Future> Future for Tracked<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().future.poll(cx)
    }
}
