//! The tasks that shutdown could not otherwise find: those that have parked, and named ones.
//!
//! Each P has a list, so its lock is contended only by tasks that finish on another P. A task that
//! never parks is always in a queue or on an M, and joins no list; that is most of why a spawn is
//! cheap.
//!
//! A task points at its list without counting the reference. The scheduler, which owns the lists,
//! is kept until shutdown has [closed](LiveList::close) them all and seen each task finish.

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use super::{Header, Id, Runnable, TaskRef};
use crate::primitives::Mutex;
use crate::shared::Shared;

#[repr(align(128))] // apart from the next P's
pub(crate) struct LiveList {
    scheduler: Weak<Shared>,
    tasks: Mutex<Tasks>,
}

#[derive(Default)]
struct Tasks {
    newest: Link,
    len: usize,
    names: HashMap<Id, Arc<str>>,
    closed: bool,
}

// SAFETY: the pointers lead only to headers, which any thread may use.
unsafe impl Send for Tasks {}

type Link = Option<NonNull<Header>>;

#[derive(Clone, Copy, Default)]
pub(super) struct Links {
    newer: Link,
    older: Link,
}

/// The scheduler is shutting down.
pub(super) struct Closed;

impl Tasks {
    /// # Safety
    /// `task` must be in this list, or joining it.
    #[inline]
    unsafe fn with_links<R>(
        &mut self,
        task: NonNull<Header>,
        f: impl FnOnce(&mut Links) -> R,
    ) -> R {
        // SAFETY: a listed task is [kept], and [list-owns-links].
        unsafe { task.as_ref().links.with_mut(|links| f(&mut *links)) }
    }

    fn for_each(&mut self, mut visit: impl FnMut(NonNull<Header>)) {
        let mut next = self.newest;
        while let Some(task) = next {
            visit(task);
            // SAFETY: it was reached through the list.
            next = unsafe { self.with_links(task, |links| links.older) };
        }
    }
}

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
        let new = task.as_raw();
        let older = tasks.newest.replace(new);
        tasks.len += 1;
        // SAFETY: both tasks are in the list now, and [active-owns-stage] for `home`.
        unsafe {
            tasks.with_links(new, |links| links.older = older);
            if let Some(older) = older {
                tasks.with_links(older, |links| links.newer = Some(new));
            }
            (task.header().home).with_mut(|home| *home = Some(NonNull::from(self)));
        }
        Ok(())
    }

    /// Takes out a task whose home is this list, as it finishes.
    pub(super) fn remove(&self, task: &Runnable) {
        let mut tasks = self.tasks.lock();
        // SAFETY: the task is in this list, and so are its neighbours.
        unsafe {
            let Links { newer, older } = tasks.with_links(task.as_raw(), |links| *links);
            match newer {
                Some(newer) => tasks.with_links(newer, |links| links.older = older),
                None => tasks.newest = older,
            }
            if let Some(older) = older {
                tasks.with_links(older, |links| links.newer = newer);
            }
        }
        tasks.len -= 1;
        if !tasks.names.is_empty() {
            tasks.names.remove(&task.id());
            let named = tasks.names.len();
            if tasks.names.capacity() > 8 * named.max(8) {
                tasks.names.shrink_to(2 * named);
            }
        }
    }

    /// Refuses new tasks from now on, and returns the present ones.
    pub(crate) fn close(&self) -> Vec<TaskRef> {
        let mut tasks = self.tasks.lock();
        tasks.closed = true;
        let mut all = Vec::with_capacity(tasks.len);
        // SAFETY: a listed task is [kept].
        tasks.for_each(|task| all.push(unsafe { TaskRef::new(task) }));
        all
    }

    pub(crate) fn name_of(&self, task: Id) -> Option<Arc<str>> {
        self.tasks.lock().names.get(&task).cloned()
    }
}
