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
    /// Each task knows its place here. A place that is in `vacant` holds a stale pointer: leaving
    /// does not touch this table, which is large and cold when it matters.
    places: Vec<NonNull<Header>>,
    vacant: Vec<u32>,
    /// This many of `vacant`, from the start, have had their stale pointer replaced by [`ERASED`].
    erased: usize,
    names: FxHashMap<Id, Arc<str>>,
    closed: bool,
}

const ERASED: NonNull<Header> = NonNull::dangling();

/// How many places a visitor deals with each time that it has the lock: some tens of microseconds.
const VISIT_STEP: usize = 512;

// SAFETY: the pointers lead only to headers, which any thread may use.
unsafe impl Send for Tasks {}

/// The scheduler is shutting down.
pub(super) struct Closed;

/// Whether a table is so empty that its memory should go back. It has then lost seven eighths of its
/// entries since it last changed size, which pays for the work.
fn is_sparse(len: usize, capacity: usize) -> bool {
    capacity > 8 * len.max(2048)
}

/// # Safety
/// The caller must hold the lock of the list that `task` is in.
#[inline]
unsafe fn set_place(task: NonNull<Header>, place: usize) {
    let place = u32::try_from(place).expect("a P has fewer than 2^32 tasks");
    // SAFETY: a listed task is [kept], and [list-owns-place].
    unsafe { task.as_ref().place.with_mut(|own| *own = place) }
}

impl Tasks {
    /// Squeezes out the vacant places, and returns the tasks.
    fn compact(&mut self) -> &[NonNull<Header>] {
        let mut listed = vec![true; self.places.len()];
        for place in std::mem::take(&mut self.vacant) {
            listed[place as usize] = false;
        }
        self.erased = 0;
        let mut listed = listed.into_iter();
        self.places.retain(|_| listed.next() == Some(true));
        self.places.shrink_to_fit();
        for (place, &task) in self.places.iter().enumerate() {
            // SAFETY: `&mut self` is the lock, and the stale pointers are gone.
            unsafe { set_place(task, place) };
        }
        &self.places
    }

    /// Erases some stale pointers, and says whether none is left.
    fn erase_stale(&mut self) -> bool {
        for &place in self.vacant[self.erased..].iter().take(8 * VISIT_STEP) {
            self.places[place as usize] = ERASED;
            self.erased += 1;
        }
        self.erased == self.vacant.len()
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
        let place = (tasks.vacant.pop()).map_or(tasks.places.len(), |place| place as usize);
        tasks.erased = tasks.erased.min(tasks.vacant.len());
        match tasks.places.get_mut(place) {
            Some(stale) => *stale = task.as_raw(),
            None => tasks.places.push(task.as_raw()),
        }
        // SAFETY: it is in this list now, and [active-owns-stage] for `home`.
        unsafe {
            set_place(task.as_raw(), place);
            (task.header().home).with_mut(|home| *home = Some(NonNull::from(self)));
        }
        Ok(())
    }

    /// Takes out a task whose home is this list, as it finishes.
    pub(super) fn remove(&self, task: &Runnable) {
        let mut tasks = self.tasks.lock();
        // SAFETY: [list-owns-place]
        (tasks.vacant).push(task.header().place.with(|place| unsafe { *place }));
        if is_sparse(tasks.places.len() - tasks.vacant.len(), tasks.places.len()) {
            tasks.compact();
        }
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
        let counted = |&task| unsafe { TaskRef::new(task) };
        tasks.compact().iter().map(counted).collect()
    }

    /// See [`Scheduler::visit_tasks`](crate::Scheduler::visit_tasks). It goes from the last place
    /// to the first, because `compact` only ever moves a task that way.
    pub(crate) fn visit(&self, mut visit: impl FnMut(TaskInfo, bool)) {
        let mut found = Vec::with_capacity(VISIT_STEP);
        let mut end = usize::MAX;
        while end > 0 {
            let mut tasks = self.tasks.lock();
            if tasks.erase_stale() {
                end = end.min(tasks.places.len());
                let step = end.saturating_sub(VISIT_STEP)..end;
                end = step.start;
                for task in tasks.places[step].iter().filter(|&&task| task != ERASED) {
                    // SAFETY: no pointer is stale, and a listed task is [kept].
                    let task = unsafe { task.as_ref() };
                    let name = task.state.is_named().then(|| tasks.names.get(&task.id));
                    let info = TaskInfo {
                        id: task.id,
                        name: name.flatten().cloned(),
                        spawned_at: task.site,
                    };
                    found.push((info, task.state.is_parked()));
                }
            }
            drop(tasks);
            (found.drain(..)).for_each(|(task, parked)| visit(task, parked));
        }
    }

    pub(crate) fn name_of(&self, task: Id) -> Option<Arc<str>> {
        self.tasks.lock().names.get(&task).cloned()
    }
}
