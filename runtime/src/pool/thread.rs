//! The life of a pool's thread.

use std::cell::Cell;
use std::io;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use gmp_scheduler::contain_panic;
use gmp_scheduler::primitives::Mutex;

use super::engine::Worker;
use super::meter::Pace;
use super::shared::{Entry, Shared, Tally};
use super::turn::Turn;
use crate::runtime::{Handle, WeakHandle};

thread_local! {
    /// The pool that this thread serves. It is only ever compared.
    static POOL: Cell<*const Shared> = const { Cell::new(ptr::null()) };
}

/// The threads that a pool has started and nobody has joined.
#[derive(Default)]
pub(super) struct Threads {
    started: Tally,
    unjoined: Mutex<Vec<JoinHandle<()>>>,
}

impl Threads {
    /// Frees what is left of the threads that have ended.
    fn reap(&self) {
        self.unjoined.lock().retain(|thread| !thread.is_finished());
    }

    /// Waits until every other thread is gone, with its thread-local values.
    pub(super) fn join(&self) {
        let unjoined = std::mem::take(&mut *self.unjoined.lock());
        let me = thread::current().id();
        for other in unjoined.into_iter().filter(|it| it.thread().id() != me) {
            drop(other.join());
        }
    }
}

pub(super) fn belongs_to(pool: &Shared) -> bool {
    ptr::eq(POOL.get(), pool)
}

pub(super) fn start(pool: &Arc<Shared>) -> io::Result<()> {
    let config = &pool.config;
    let name = config.name_thread(pool.threads.started.get() + 1);
    let served = Arc::clone(pool);
    // Not left to the thread: by then the runtime may be gone, and its jobs would use the default one.
    let home = pool.home.as_ref().and_then(WeakHandle::upgrade);
    let thread = crate::os::spawn_thread(&name, config.stack_size, move || {
        let _cells = gmp_scheduler::KeepCells::default();
        serve(&served, home);
    })?;
    pool.threads.started.add(1);
    pool.threads.unjoined.lock().push(thread);
    Ok(())
}

fn serve(pool: &Arc<Shared>, home: Option<Handle>) {
    POOL.set(Arc::as_ptr(pool));
    let inside = home.as_ref().map(Handle::enter);
    let hooks = &pool.config.hooks;
    if let Some(hook) = &hooks.thread_start {
        pool.engine.warm_up(pool, || contain_panic(&**hook));
    }

    let turn = Rc::new(Turn::new(Arc::clone(pool)));
    let mut worker = Worker::new();
    let mut pace = Pace::default();
    while let Some(Entry { job, extras }) = pool.engine.next(&mut worker, pool) {
        if let Some(stamp) = extras.as_ref().and_then(|extras| extras.stamp) {
            pool.meter.started(stamp);
        }
        let run = || {
            if pool.config.runs_bare_jobs {
                job.run();
                pool.engine.finish();
            } else {
                turn.give(job);
            }
        };
        let own_hold = extras.as_ref().and_then(|extras| extras.hold.as_ref());
        match own_hold.or(worker.guard()) {
            Some(hold) => hold.cover(run),
            None => run(),
        }
        drop(extras);
        if pace.is_due() {
            pool.meter.completed_up_to(pool.engine.finished());
        }
    }

    pool.meter.completed_up_to(pool.engine.finished());
    if let Some(hook) = &hooks.thread_stop {
        contain_panic(&**hook);
    }
    pool.threads.reap();
    drop(inside);
    drop(home);
    pool.end(pool.engine.exit());
    POOL.set(ptr::null());
}
