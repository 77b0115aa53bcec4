//! A P's run queue: a ring of 256 tasks and the `runnext` slot. Go's `runq`.
//!
//! Only the [`Owner`] adds tasks. It and any thief take them by reading slots and then moving the
//! head past them with a compare-and-swap; whoever wins that owns what they read. A thief may read
//! a slot while the owner reuses it, so slots are atomic, and its compare-and-swap then fails.
//! Indices have 64 bits and are never reset, so no thief sleeps long enough to meet its own again.
//!
//! ORDERING, two pairs:
//! - **\[published\]** `tail` and `next` are written with `Release` and read by thieves with
//!   `Acquire`: who sees a task there sees its slot and its cell.
//! - **\[consumed\]** `head` is moved with `Release` and read with `Acquire`: the owner overwrites a
//!   slot only after its taker has read it, and no thief sees a head beyond its tail.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use crate::primitives::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::primitives::atomic::{AtomicPtr, AtomicU64};
use crate::primitives::{AHEAD, prefetch};
use crate::primitives::{MODEL, spin_loop};
use crate::task::{Header, Runnable};

/// How many tasks a ring holds, `runnext` aside.
pub const CAPACITY: usize = if MODEL { 4 } else { 256 };
const FULL: u64 = CAPACITY as u64;

/// The side of a run queue that any thread may use.
#[repr(C, align(128))]
pub struct Ring {
    head: AtomicU64,
    tail: AtomicU64,
    next: AtomicPtr<Header>,
    slots: [AtomicPtr<Header>; CAPACITY],
}

/// The right to add to a ring. There is one per ring, and one thread uses it at a time.
#[derive(Debug)]
pub struct Owner {
    ring: Arc<Ring>,
    not_sync: PhantomData<Cell<()>>,
}

/// What a push to the back of the ring did.
#[must_use]
#[derive(Debug)]
pub enum Pushed {
    /// The ring was empty before, so no thief has yet been told of it.
    First,
    /// The task waits behind others.
    Behind,
    /// The ring was full. Its older half, then the task, belong in the global queue.
    Overflow(Vec<Runnable>),
}

/// A look at a ring, which may be stale at once.
#[derive(Clone, Copy, Debug)]
pub struct Glance {
    head: u64,
    tail: u64,
    /// Whether `runnext` held a task.
    pub has_next: bool,
}

impl Glance {
    /// How many tasks were in the ring.
    #[inline]
    pub fn in_ring(self) -> usize {
        distance(self.head, self.tail)
    }

    /// How many tasks were in the ring and `runnext`.
    pub fn queued(self) -> usize {
        self.in_ring() + usize::from(self.has_next)
    }

    /// Grows by one, and may wrap, with each task that is added to the ring.
    pub fn end(self) -> u64 {
        self.tail
    }

    /// Whether a task that was in the ring at `earlier` still is.
    pub fn still_holds(self, earlier: Self) -> bool {
        self.head.wrapping_sub(earlier.head) < earlier.in_ring() as u64
    }
}

/// A head that was read well before its tail may be more than a ring behind it.
#[inline]
fn distance(head: u64, tail: u64) -> usize {
    tail.wrapping_sub(head).min(FULL) as usize
}

/// # Safety
/// The caller must have taken `task` out of a ring.
#[inline]
unsafe fn claimed(task: *mut Header) -> Option<Runnable> {
    // SAFETY: it went in as a `Runnable`, and comes out once.
    NonNull::new(task).map(|task| unsafe { Runnable::from_raw(task) })
}

impl Ring {
    #[inline]
    fn slot(&self, index: u64) -> &AtomicPtr<Header> {
        &self.slots[(index % FULL) as usize]
    }

    /// Tries to take the `count` tasks from `head` on, whose slots the caller has read.
    #[inline]
    fn claim(&self, head: u64, count: u64) -> bool {
        let moved = head.wrapping_add(count);
        // ORDERING: [consumed]
        (self.head.compare_exchange(head, moved, Release, Relaxed)).is_ok()
    }

    /// Looks at the ring.
    #[inline]
    pub fn glance(&self) -> Glance {
        let (head, tail) = self.ends();
        let has_next = !self.next.load(Relaxed).is_null();
        Glance {
            head,
            tail,
            has_next,
        }
    }

    /// How many tasks are in the ring, `runnext` aside.
    #[inline]
    pub fn waiting(&self) -> usize {
        let (head, tail) = self.ends();
        distance(head, tail)
    }

    #[inline]
    fn ends(&self) -> (u64, u64) {
        // ORDERING: [consumed], then [published].
        (self.head.load(Acquire), self.tail.load(Acquire))
    }

    /// Takes the oldest task of the ring.
    #[inline]
    pub fn pop(&self) -> Option<Runnable> {
        loop {
            let (head, tail) = self.ends();
            if head == tail {
                return None;
            }
            if tail.wrapping_sub(head) > AHEAD as u64 {
                prefetch(self.slot(head.wrapping_add(AHEAD as u64)).load(Relaxed));
            }
            let task = self.slot(head).load(Relaxed);
            if self.claim(head, 1) {
                // SAFETY: the head did not move between the read and the claim.
                return unsafe { claimed(task) };
            }
        }
    }

    /// Takes the task in `runnext`.
    #[inline]
    pub fn pop_next(&self) -> Option<Runnable> {
        // Not a swap: an empty slot is never written, which `push_next` relies on under loom.
        let take = |task: *mut Header| (!task.is_null()).then_some(ptr::null_mut());
        // ORDERING: [published]
        let task = self.next.fetch_update(Acquire, Relaxed, take).ok()?;
        // SAFETY: the update took it out.
        unsafe { claimed(task) }
    }

    /// Takes `runnext` and then the ring, oldest first, up to as many as they can hold.
    pub fn drain(&self) -> impl Iterator<Item = Runnable> {
        let ring = std::iter::from_fn(|| self.pop()).take(CAPACITY);
        self.pop_next().into_iter().chain(ring)
    }
}

impl fmt::Debug for Ring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.glance().fmt(f)
    }
}

impl Default for Owner {
    fn default() -> Self {
        // The indices wrap within the first lap, so every test and model crosses that edge.
        let start = 0u64.wrapping_sub(FULL / 2);
        let ring = Arc::new(Ring {
            head: AtomicU64::new(start),
            tail: AtomicU64::new(start),
            next: AtomicPtr::default(),
            slots: std::array::from_fn(|_| AtomicPtr::default()),
        });
        let not_sync = PhantomData;
        Self { ring, not_sync }
    }
}

impl Owner {
    /// The side for takers.
    #[inline]
    pub fn ring(&self) -> &Arc<Ring> {
        &self.ring
    }

    /// Puts `task` in `runnext`, and returns the task that it displaced.
    #[inline]
    #[must_use]
    pub fn push_next(&self, task: Runnable) -> Option<Runnable> {
        let (next, task) = (&self.ring.next, task.into_raw().as_ptr());
        // Nobody else fills the slot, so an empty one stays empty. ORDERING: [published]
        if next.load(Relaxed).is_null() {
            next.store(task, Release);
            return None;
        }
        // SAFETY: the swap takes it out.
        unsafe { claimed(next.swap(task, Release)) }
    }

    /// Puts `task` at the back of the ring. Go's `runqput`.
    #[inline]
    pub fn push(&self, task: Runnable) -> Pushed {
        let ring = &*self.ring;
        let tail = ring.tail.load(Relaxed);
        // ORDERING: [consumed]
        let head = ring.head.load(Acquire);
        if tail.wrapping_sub(head) == FULL {
            return self.push_full(task, head);
        }
        ring.slot(tail).store(task.into_raw().as_ptr(), Relaxed);
        // ORDERING: [published]
        ring.tail.store(tail.wrapping_add(1), Release);
        if head == tail {
            Pushed::First
        } else {
            Pushed::Behind
        }
    }

    /// Go's `runqputslow`.
    #[inline(never)]
    fn push_full(&self, task: Runnable, head: u64) -> Pushed {
        if !self.ring.claim(head, FULL / 2) {
            // A thief has made room.
            return self.push(task);
        }
        let mut spill = Vec::with_capacity(CAPACITY / 2 + 1);
        spill.extend((0..FULL / 2).filter_map(|offset| {
            // SAFETY: claimed above, and only this thread could have overwritten it since.
            unsafe { claimed(self.ring.slot(head.wrapping_add(offset)).load(Relaxed)) }
        }));
        spill.push(task);
        Pushed::Overflow(spill)
    }

    /// How many more tasks fit without an overflow.
    #[inline]
    pub fn room(&self) -> usize {
        CAPACITY - self.ring.waiting()
    }

    /// Moves tasks to the back of the ring while they fit.
    #[inline]
    pub fn extend(&self, tasks: impl Iterator<Item = Runnable>) {
        let mut tail = self.ring.tail.load(Relaxed);
        // ORDERING: [consumed], inside `room`.
        for (place, task) in tasks.take(self.room()).enumerate() {
            let task = task.into_raw().as_ptr();
            if place < AHEAD {
                prefetch(task);
            }
            self.ring.slot(tail).store(task, Relaxed);
            tail = tail.wrapping_add(1);
        }
        // ORDERING: [published]
        self.ring.tail.store(tail, Release);
    }

    /// Takes the older half of `victim`'s ring, as far as there is room. Returns the last task
    /// taken, and how many there were; the others are now in this ring. Go's `runqsteal`.
    pub fn steal_half(&self, victim: &Ring) -> Option<(Runnable, usize)> {
        let room = self.room() as u64;
        let own_tail = self.ring.tail.load(Relaxed);
        loop {
            let (head, tail) = victim.ends();
            let queued = tail.wrapping_sub(head);
            if queued > FULL {
                // The head moved on between the two reads.
                spin_loop();
                continue;
            }
            let kept = queued.div_ceil(2).checked_sub(1)?.min(room);
            for offset in 0..kept {
                let task = victim.slot(head.wrapping_add(offset)).load(Relaxed);
                let own_slot = self.ring.slot(own_tail.wrapping_add(offset));
                own_slot.store(task, Relaxed);
            }
            let last = victim.slot(head.wrapping_add(kept)).load(Relaxed);
            if victim.claim(head, kept + 1) {
                // ORDERING: [published]
                self.ring.tail.store(own_tail.wrapping_add(kept), Release);
                // SAFETY: the head did not move between the reads and the claim.
                return unsafe { claimed(last) }.map(|last| (last, kept as usize + 1));
            }
        }
    }
}
