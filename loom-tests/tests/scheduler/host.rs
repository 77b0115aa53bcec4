//! A scheduler on loom's threads, and the things that the models' tasks wait on.

use std::future::poll_fn;
use std::io;
use std::ops::Deref;
use std::panic::Location;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex as HiddenMutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use gmp_scheduler::primitives::{Condvar, Mutex};
use gmp_scheduler::{
    Config, Driver, Host, JoinError, JoinHandle, Observer, Os, Reach, Role, Scheduler, Stall,
    Stopped, Thread,
};

#[derive(Clone)]
pub struct Runtime {
    scheduler: Arc<Scheduler>,
    pub events: Arc<Events>,
}

impl Runtime {
    /// A scheduler with no Ms, whose tasks run only in `internals::turn`.
    pub fn manual() -> Self {
        let config = Config {
            sysmon: false,
            keep_alive: Duration::ZERO,
            ..Config::default()
        };
        let events = Arc::<Events>::default();
        let host = Host {
            driver: events.clone(),
            os: Arc::new(LoomOs),
            observer: Arc::new(LoomOs),
        };
        let scheduler = Arc::new(Scheduler::new(config, host));
        Self { scheduler, events }
    }

    /// A scheduler whose first spinner is yet to give up. The interleavings start here.
    pub fn spinning(procs: usize) -> Self {
        Self::prepare(procs, |_| {}).0
    }

    /// A scheduler whose Ms are all asleep.
    pub fn start(procs: usize) -> Self {
        Self::prepare(procs, Self::settle).0
    }

    /// Starts a scheduler and runs `prepare`, in one order only.
    pub fn prepare<T>(procs: usize, prepare: impl FnOnce(&Self) -> T) -> (Self, T) {
        loom::stop_exploring();
        let runtime = Self::manual();
        runtime.scheduler.start(procs).unwrap();
        let prepared = prepare(&runtime);
        loom::explore();
        (runtime, prepared)
    }

    /// A scheduler with one M about to run `body` in a task, and the others asleep.
    pub fn about_to<F: Future<Output: Send> + Send + 'static>(
        procs: usize,
        body: impl FnOnce(Self) -> F + Send + 'static,
    ) -> (Self, JoinHandle<F::Output>) {
        Self::prepare(procs, |runtime| {
            let (go, inner) = (Gate::default(), runtime.clone());
            let wait = go.clone();
            let task = runtime.spawn(async move {
                wait.pass();
                body(inner).await
            });
            runtime.settle();
            go.open();
            task
        })
    }

    /// Lets the other threads run until they block.
    pub fn settle(&self) {
        (0..loom::MAX_THREADS).for_each(|_| loom::thread::yield_now());
    }

    pub fn spawn<T: Send + 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let (task, handle) = gmp_scheduler::task(future, Location::caller());
        self.scheduler.spawn(task);
        handle
    }

    pub fn shut_down(&self) {
        assert_eq!(self.scheduler.shutdown(None), Stopped::Fully);
    }

    /// Shuts down in one order only, for models that are about something else.
    pub fn finish(self) {
        loom::skip_branch();
        self.shut_down();
    }
}

impl Deref for Runtime {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.scheduler
    }
}

pub fn join<T>(mut task: JoinHandle<T>) -> Result<T, JoinError> {
    let finished = Gate::default();
    let waker = Waker::from(Arc::new(finished.clone()));
    loop {
        match Pin::new(&mut task).poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => return result,
            Poll::Pending => finished.pass(),
        }
    }
}

pub fn thread<T: Send + 'static>(
    body: impl FnOnce() -> T + Send + 'static,
) -> loom::thread::JoinHandle<T> {
    let builder = loom::thread::Builder::new().stack_size(1 << 14);
    builder.spawn(body).unwrap()
}

struct LoomOs;

impl Os for LoomOs {
    fn spawn(&self, _: Role, body: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>> {
        Ok(Box::new(LoomThread(thread(body))))
    }
}

impl Observer for LoomOs {
    fn stalled(&self, _: &Stall) {
        unreachable!("there is no sysmon");
    }
}

struct LoomThread(loom::thread::JoinHandle<()>);

impl Thread for LoomThread {
    fn is_finished(&self) -> bool {
        false
    }

    fn join(self: Box<Self>) {
        self.0.join().unwrap();
    }
}

/// A driver. Polling it orders nothing, as with a real one that has no events.
#[derive(Default)]
pub struct Events {
    due: HiddenMutex<Vec<Waker>>,
    interrupted: Mutex<bool>,
    changed: Condvar,
}

impl Events {
    /// An event for `waker` happens.
    pub fn fire(&self, waker: Waker) {
        let _waiting = self.interrupted.lock();
        self.due.lock().unwrap().push(waker);
        self.changed.notify_one();
    }
}

impl Driver for Events {
    fn poll(&self, _: usize, _: Reach, _: usize) {
        let due = std::mem::take(&mut *self.due.lock().unwrap());
        if !due.is_empty() {
            drop(self.interrupted.lock());
        }
        due.into_iter().for_each(Waker::wake);
    }

    fn wait(&self) {
        let mut interrupted = self.interrupted.lock();
        while !std::mem::take(&mut *interrupted) && self.due.lock().unwrap().is_empty() {
            interrupted = self.changed.wait(interrupted);
        }
    }

    fn interrupt(&self) {
        *self.interrupted.lock() = true;
        self.changed.notify_one();
    }

    fn is_expecting(&self) -> bool {
        true
    }

    fn shutdown(&self) {}
}

/// Blocks one thread until another opens it.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock() = true;
        self.0.1.notify_one();
    }

    pub fn pass(&self) {
        let mut open = self.0.0.lock();
        while !*open {
            open = self.0.1.wait(open);
        }
    }
}

pub struct OpenOnDrop(pub Gate);

impl Drop for OpenOnDrop {
    fn drop(&mut self) {
        self.0.open();
    }
}

impl Wake for Gate {
    fn wake(self: Arc<Self>) {
        self.open();
    }
}

/// A count that loom cannot see, so that it adds no ordering of its own.
#[derive(Clone, Default)]
pub struct Count(Arc<AtomicUsize>);

impl Count {
    pub fn bump(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// A value that adds one when it is dropped.
    pub fn token(&self) -> Token {
        Token(self.clone())
    }
}

pub struct Token(Count);

impl Drop for Token {
    fn drop(&mut self) {
        self.0.bump();
    }
}

/// Where a task leaves its waker.
#[derive(Clone, Default)]
pub struct WakerSlot {
    waker: Arc<HiddenMutex<Option<Waker>>>,
    filled: Gate,
}

impl WakerSlot {
    /// Is pending once, having left its waker here.
    pub fn suspend(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut slot = Some(self.clone());
        poll_fn(move |cx| {
            let Some(slot) = slot.take() else {
                return Poll::Ready(());
            };
            let waker = cx.waker().clone();
            *slot.waker.lock().unwrap() = Some(waker);
            slot.filled.open();
            Poll::Pending
        })
    }

    /// Waits for the waker. Its task may still be inside the poll that left it.
    pub fn take(&self) -> Waker {
        self.filled.pass();
        self.waker.lock().unwrap().take().unwrap()
    }
}

pub async fn yield_now() {
    let mut yielded = false;
    let once = |cx: &mut Context<'_>| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    };
    poll_fn(once).await;
}
