//! What happens around a user's closure.
//!
//! A job lives in one of the scheduler's task cells, which knows only how to run it and resolve its
//! handle. But a pool must have its say before the handle resolves: to give the reason that a job
//! will not run, and to call its hooks. So the closure is wrapped by [`wrap`], and whoever runs the
//! cell leaves word for the wrapper in a thread-local, which the wrapper takes before any user's
//! code runs.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use gmp_scheduler::{Delivery, Job, contain_panic};

use super::Context;
use super::error::{JobError, Panic};
use super::shared::Shared;
use crate::runtime::Handle;

thread_local! {
    static TURN: Cell<Option<Rc<Turn>>> = const { Cell::new(None) };
    /// Has no destructor, so that a job can be turned away even while its thread is exiting.
    static EXCUSE: Cell<Option<ManuallyDrop<JobError>>> = const { Cell::new(None) };
}

/// Drops the closure of a job made by [`wrap`], and resolves its handle with `excuse`.
pub(super) fn turn_away(job: Job, excuse: JobError) {
    EXCUSE.set(Some(ManuallyDrop::new(excuse)));
    job.run();
}

/// What a job takes with it from the code that submitted it.
#[derive(Clone)]
pub(super) struct Origin {
    context: Context,
    /// Set if the pool's threads are not in the submitter's runtime already.
    runtime: Option<Handle>,
}

impl Origin {
    #[inline]
    pub(super) fn here(pool: &Shared) -> Self {
        Self {
            context: Context::current(),
            runtime: Handle::try_with_current(|runtime| unless_home(pool, runtime)).flatten(),
        }
    }

    /// For a job that belongs to `runtime`, whether or not the caller is inside it.
    pub(super) fn inside(pool: &Shared, runtime: &Handle) -> Self {
        Self {
            context: Context::current(),
            runtime: unless_home(pool, runtime),
        }
    }

    pub(super) fn context(&self) -> Context {
        self.context.clone()
    }
}

#[inline]
fn unless_home(pool: &Shared, runtime: &Handle) -> Option<Handle> {
    let is_home = pool.home.as_ref().is_some_and(|home| home.is(runtime));
    (!is_home).then(|| runtime.clone())
}

/// The body of a job's cell. Run with neither a [`Turn`] nor an excuse, it just calls `work`.
#[inline]
pub(super) fn wrap<T>(
    origin: Origin,
    work: impl FnOnce() -> T,
) -> impl FnOnce() -> Result<T, JobError> {
    move || {
        if let Some(excuse) = EXCUSE.take() {
            return Err(ManuallyDrop::into_inner(excuse));
        }
        let turn = TURN.try_with(Cell::take).ok().flatten();
        let Origin { context, runtime } = origin;
        let _inside = runtime.as_ref().map(Handle::enter);
        context.run(|| {
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                if let Some(turn) = &turn {
                    turn.begin();
                }
                work()
            }));
            let outcome = outcome.map_err(Panic::new);
            if let Some(turn) = &turn {
                turn.end(outcome.as_ref().err());
            }
            outcome.map_err(JobError::Panicked)
        })
    }
}

/// The part that a pool's thread plays in each of its jobs.
pub(super) struct Turn {
    pool: Arc<Shared>,
    /// When the job began, if the pool sizes its queue by that.
    began: Cell<Option<Instant>>,
}

impl Turn {
    pub(super) fn new(pool: Arc<Shared>) -> Self {
        let began = Cell::new(None);
        Self { pool, began }
    }

    /// Runs a job made by [`wrap`], and counts it as finished: before its handle resolves, so that
    /// whoever has a result also finds the room that it made, but after the destructors of what it
    /// leaves behind, which may block or use the pool.
    #[inline]
    pub(super) fn give(self: &Rc<Self>, job: Job) {
        let (engine, mut told) = (&self.pool.engine, None);
        TURN.set(Some(Rc::clone(self)));
        job.run_telling(|delivery| match told.insert(delivery) {
            Delivery::Begins => engine.finish(),
            Delivery::Fails => engine.detain(&self.pool),
        });
        match told {
            None => engine.finish(),
            Some(Delivery::Begins) => {}
            Some(Delivery::Fails) => engine.release(),
        }
    }

    #[inline]
    fn begin(&self) {
        if self.pool.sizer.is_some() {
            self.began.set(Some(Instant::now()));
        }
        if let Some(hook) = &self.pool.config.hooks.before_job {
            hook();
        }
    }

    #[inline]
    fn end(&self, panic: Option<&Panic>) {
        let pool = &self.pool;
        if panic.is_some() {
            pool.panicked.add(1);
        }
        if let Some(hook) = &pool.config.hooks.after_job {
            contain_panic(|| hook(panic));
        }
        if let (Some(sizer), Some(began)) = (&pool.sizer, self.began.get()) {
            sizer.record(pool, began.elapsed());
        }
    }
}
