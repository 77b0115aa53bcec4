//! Starting tasks, and telling them apart.

use std::io;
use std::panic::Location;

use gmp_scheduler::NewTask;

use super::{Id, JoinHandle};
use crate::runtime::Handle;

/// Starts a task on the [current runtime](crate::runtime). It runs whether or not the handle is
/// awaited.
///
/// ```
/// # #[gmp::main] async fn main() {
/// let task = gmp::spawn(async { 6 * 7 });
/// assert_eq!(task.await.unwrap(), 42);
/// # }
/// ```
///
/// The future moves between threads and may outlive its caller, so it must be `Send`:
///
/// ```compile_fail,E0277
/// let local = std::rc::Rc::new(1);
/// gmp::spawn(std::future::ready(local));
/// ```
///
/// and borrow nothing:
///
/// ```compile_fail,E0373
/// let local = 1;
/// gmp::spawn(async { local + 1 });
/// ```
///
/// # Panics
/// If the default runtime is needed and cannot start, as when `GMP_MAXPROCS` is invalid.
#[track_caller]
#[inline]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    let (task, handle) = gmp_scheduler::task(future, Location::caller());
    spawn_on_current(task);
    handle
}

fn spawn_on_current(task: NewTask) {
    Handle::with_current(|runtime| runtime.scheduler().spawn(task));
}

/// The id of the task that is running.
///
/// # Panics
/// Outside a task. The future of a `block_on` is not one.
#[track_caller]
pub fn id() -> Id {
    try_id().expect("gmp::task::id was called outside a task")
}

/// The id of the task that is running, if any.
pub fn try_id() -> Option<Id> {
    gmp_scheduler::current_task()
}

/// Spawns a task with a name, which reports about it then give.
///
/// ```
/// # #[gmp::main] async fn main() -> std::io::Result<()> {
/// let task = gmp::task::Builder::new().name("janitor").spawn(async {})?;
/// # Ok(task.await?) }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Builder<'a> {
    name: Option<&'a str>,
}

impl<'a> Builder<'a> {
    /// A task with no name.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the task. Any text will do.
    #[must_use]
    pub fn name(&self, name: &'a str) -> Self {
        Self { name: Some(name) }
    }

    /// Starts the task on the current runtime. This never fails; the `Result` is tokio's signature.
    #[track_caller]
    pub fn spawn<F>(self, future: F) -> io::Result<JoinHandle<F::Output>>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        let (task, handle) = gmp_scheduler::task(future, Location::caller());
        Handle::with_current(|runtime| self.start(task, runtime));
        Ok(handle)
    }

    /// Starts the task on `runtime`.
    #[track_caller]
    pub fn spawn_on<F>(self, future: F, runtime: &Handle) -> io::Result<JoinHandle<F::Output>>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        let (task, handle) = gmp_scheduler::task(future, Location::caller());
        self.start(task, runtime);
        Ok(handle)
    }

    fn start(self, task: NewTask, runtime: &Handle) {
        match self.name {
            Some(name) => runtime.scheduler().spawn_named(task, name.into()),
            None => runtime.scheduler().spawn(task),
        }
    }
}
