//! An unbounded first-in, first-out queue that any thread may add to without a lock.
//!
//! A ring's overflow travels as one parcel, so that it costs one push rather than 129. Takers come
//! far less often than tasks do, so they share a lock, under which the oldest parcel lies open.
//!
//! The queue's length is a few counts, which is all that an idle M reads. A producer counts its tasks
//! after pushing them, so at least that many can always be taken.

use std::{fmt, vec};

use crossbeam_utils::CachePadded;

use super::{CAPACITY, Owner};
use crate::primitives::atomic::AtomicU64;
use crate::primitives::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::primitives::{Injector, Mutex};
use crate::task::Runnable;

enum Parcel {
    One(Runnable),
    Many(Box<[Runnable]>),
}

/// How many tasks have been added. The two kinds are kept apart for the statistics.
#[derive(Default)]
struct Pushed {
    singly: AtomicU64,
    together: AtomicU64,
}

/// Go's global run queue.
pub struct Global {
    parcels: Injector<Parcel>,
    pushed: CachePadded<Pushed>,
    /// Written under `open`'s lock. Elsewhere it is a hint, so loom is spared it.
    taken: std::sync::atomic::AtomicU64,
    open: Mutex<vec::IntoIter<Runnable>>,
}

/// A share is never smaller than one in this many. With a share for each of 64 Ps, a burst came out
/// a few tasks at a time, each time under the one lock. Stealing spreads it from there.
const MOST_SHARES: usize = 8;

/// How many of `queued` tasks one of `procs` empty Ps takes. Go's `globrunqgetbatch`.
fn batch_size(queued: usize, procs: usize) -> usize {
    let share = queued / procs.min(MOST_SHARES) + 1;
    queued.min(share).min(CAPACITY / 2)
}

impl Default for Global {
    fn default() -> Self {
        Self {
            parcels: Injector::new(),
            pushed: CachePadded::default(),
            taken: 0.into(),
            open: Mutex::default(),
        }
    }
}

impl Global {
    /// Adds one task.
    #[inline]
    pub fn push(&self, task: Runnable) {
        self.push_parcel(Parcel::One(task), &self.pushed.singly, 1);
    }

    /// Adds tasks, in order and with no others between them.
    pub fn push_all(&self, tasks: Vec<Runnable>) {
        let count = tasks.len();
        self.push_parcel(Parcel::Many(tasks.into()), &self.pushed.together, count);
    }

    #[inline]
    fn push_parcel(&self, parcel: Parcel, pushed: &AtomicU64, count: usize) {
        self.parcels.push(parcel);
        // ORDERING: Release, read by `len`: who counts a task can pop it.
        pushed.fetch_add(count as u64, Release);
    }

    /// How many times `push` has been called.
    pub fn single_pushes(&self) -> u64 {
        self.pushed.singly.load(Relaxed)
    }

    /// How many tasks wait.
    #[inline]
    pub fn len(&self) -> usize {
        // ORDERING: a stale `taken` only overstates the length; `take` rereads it under the lock.
        let taken = self.taken.load(Relaxed);
        // ORDERING: Acquire, see `push_parcel`.
        let pushed = self.pushed.singly.load(Acquire) + self.pushed.together.load(Acquire);
        pushed.saturating_sub(taken) as usize
    }

    /// Whether no task waits.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Takes the oldest task.
    #[inline]
    pub fn pop(&self) -> Option<Runnable> {
        self.take(|_| 1, |tasks| tasks.next())
    }

    /// Takes a batch. Returns its oldest task and its size; the others go to the back of `ring`.
    #[inline]
    pub fn pop_batch(&self, procs: usize, ring: &Owner) -> Option<(Runnable, usize)> {
        let size = |queued| batch_size(queued, procs).min(ring.room() + 1);
        self.take(size, |tasks| {
            let size = tasks.left;
            let first = tasks.next()?;
            ring.extend(tasks);
            Some((first, size))
        })
    }

    #[inline]
    fn take<R>(
        &self,
        size: impl FnOnce(usize) -> usize,
        receive: impl FnOnce(&mut Taking<'_>) -> Option<R>,
    ) -> Option<R> {
        if self.is_empty() {
            return None;
        }
        let mut open = self.open.lock();
        let queued = self.len();
        let size = size(queued).min(queued);
        // Not in place: that would write, for each task, the line that every P reads `taken` from.
        let mut tasks = Taking {
            open: std::mem::take(&mut *open),
            parcels: &self.parcels,
            left: size,
        };
        let received = receive(&mut tasks);
        let taken = self.taken.load(Relaxed) + (size - tasks.left) as u64;
        self.taken.store(taken, Relaxed);
        *open = tasks.open;
        received
    }
}

/// The next `left` tasks of the queue.
struct Taking<'a> {
    open: vec::IntoIter<Runnable>,
    parcels: &'a Injector<Parcel>,
    left: usize,
}

impl Iterator for Taking<'_> {
    type Item = Runnable;

    #[inline]
    fn next(&mut self) -> Option<Runnable> {
        self.left = self.left.checked_sub(1)?;
        loop {
            if let Some(task) = self.open.next() {
                return Some(task);
            }
            match self.parcels.pop().expect("a counted task is in the queue") {
                Parcel::One(task) => return Some(task),
                Parcel::Many(tasks) => self.open = tasks.into_vec().into_iter(),
            }
        }
    }
}

impl fmt::Debug for Global {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Global").field("len", &self.len()).finish()
    }
}
