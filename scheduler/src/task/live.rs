//! The tasks that shutdown could not otherwise find: those that have parked, and named ones.
//!
//! Each P has a list, so its lock is contended only by tasks that finish on another P. A task that
//! never parks is always in a queue or on an M, and joins no list; that is most of why a spawn is
//! cheap.
//!
//! A task points at its list without counting the reference. The scheduler, which owns the lists,
//! is kept until shutdown has [closed](LiveList::close) them all and seen each task finish.

use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;

use super::places::{Places, is_sparse};
use super::{Header, Id, Runnable, TaskRef};
use crate::TaskInfo;
use crate::primitives::Mutex;
use crate::shared::Shared;

#[repr(align(128))] // apart from the next P's
pub(crate) struct LiveList {
    scheduler: Weak<Shared>,
    tasks: Mutex<Tasks>,
}

#[derive(Default)]
struct Tasks {
    /// Each task knows its place here.
    places: Places<NonNull<Header>>,
    names: FxHashMap<Id, Arc<str>>,
    closed: bool,
}

/// How many pages a visitor reads each time that it has the lock: some tens of microseconds.
const VISIT_STEP: usize = 8;

// SAFETY: the pointers lead only to headers, which any thread may use.
unsafe impl Send for Tasks {}

/// The scheduler is shutting down.
pub(super) struct Closed;

impl LiveList {
    pub(crate) fn new(scheduler: Weak<Shared>) -> Self {
        let tasks = Mutex::default();
        Self { scheduler, tasks }
    }

    #[inline]
    pub(super) fn scheduler(&self) -> &Weak<Shared> {
        &self.scheduler
    }

    /// Adds a task that is in no list.
    pub(super) fn insert(&self, task: &Runnable, name: Option<Arc<str>>) -> Result<(), Closed> {
        debug_assert!(task.home().is_none());
        let mut tasks = self.tasks.lock();
        if tasks.closed {
            return Err(Closed);
        }
        if let Some(name) = name {
            tasks.names.insert(task.id(), name);
        }
        let place = tasks.places.insert(task.as_raw());
        // SAFETY: [list-owns-place], and [active-owns-stage] for `home`.
        unsafe {
            task.header().place.with_mut(|own| *own = place);
            (task.header().home).with_mut(|home| *home = Some(NonNull::from(self)));
        }
        Ok(())
    }

    /// Takes out a task whose home is this list, as it finishes.
    pub(super) fn remove(&self, task: &Runnable) {
        let mut tasks = self.tasks.lock();
        // SAFETY: [list-owns-place]
        (tasks.places).remove(task.header().place.with(|place| unsafe { *place }));
        let names = &mut tasks.names;
        if !names.is_empty()
            && names.remove(&task.id()).is_some()
            && is_sparse(names.len(), names.capacity())
        {
            names.shrink_to_fit();
        }
    }

    /// Refuses new tasks from now on, and returns the present ones.
    pub(crate) fn close(&self) -> Vec<TaskRef> {
        let mut tasks = self.tasks.lock();
        tasks.closed = true;
        // SAFETY: a listed task is [kept].
        let counted = |task| unsafe { TaskRef::new(task) };
        tasks.places.on_pages(0, usize::MAX).map(counted).collect()
    }

    /// See [`Scheduler::visit_tasks`](crate::Scheduler::visit_tasks).
    pub(crate) fn visit(&self, mut visit: impl FnMut(TaskInfo, bool)) {
        let mut found = Vec::new();
        let pages = self.tasks.lock().places.pages();
        for first in (0..pages).step_by(VISIT_STEP) {
            let tasks = self.tasks.lock();
            for task in tasks.places.on_pages(first, VISIT_STEP) {
                // SAFETY: a listed task is [kept].
                let task = unsafe { task.as_ref() };
                let name = task.state.is_named().then(|| tasks.names.get(&task.id));
                let info = TaskInfo {
                    id: task.id,
                    name: name.flatten().cloned(),
                    spawned_at: task.site,
                };
                found.push((info, task.state.is_parked()));
            }
            drop(tasks);
            (found.drain(..)).for_each(|(task, parked)| visit(task, parked));
        }
    }

    pub(crate) fn name_of(&self, task: Id) -> Option<Arc<str>> {
        self.tasks.lock().names.get(&task).cloned()
    }
}
