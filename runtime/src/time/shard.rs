//! Timers of one P, and the entry by which a future joins them.
//!
//! An [`Entry`] lives inside its future, so it needs no allocation, and the shard's wheel holds
//! only a pointer. Any thread may cancel or fire a timer, since tasks move and Ms get stuck, so the
//! wheel is behind a lock, which as a rule only its own P takes.
//!
//! | Entry state | Meaning | Left by |
//! |---|---|---|
//! | `IDLE` | In no wheel | The owner, by arming |
//! | A [`Place`] | Armed: in a wheel, holding a waker | Whoever holds that shard's lock |
//! | `FIRED` | In no wheel; its deadline came | The owner, by resetting |
//!
//! - **[armed-is-alive]** An entry is pinned and leaves its wheel before it is dropped, so a
//!   pointer found in a wheel is good for as long as the lock is held, or until the holder stores
//!   `IDLE` or `FIRED`. That store is the last touch: the owner may free the entry at once.
//! - **[waker-while-armed]** The waker cell is full exactly while the entry is armed. Whoever ends
//!   that state moves the waker out, by a read. Only the owner writes the cell: under the lock, or
//!   while the entry is not armed. So the owner may read it at any time.
//! - **[shards-are-immortal]** An owner that saw its entry armed goes on to take the lock, and by
//!   then the timer may have fired and the runtime be gone. A count of references would add two
//!   atomic operations to each timer, so shards are never freed, and later runtimes reuse them. The
//!   owner reads the state again under the lock.

use std::marker::PhantomPinned;
use std::mem::{self, MaybeUninit};
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::task::Waker;

use crossbeam_utils::CachePadded;
use gmp_scheduler::primitives::atomic::AtomicU64;
use gmp_scheduler::primitives::atomic::Ordering::{Acquire, Relaxed, Release};
use gmp_scheduler::primitives::{UnsafeCell, prefetch};

use super::alarm::Alarm;
use super::wheel::{NEVER, Place, Placed, Tick, Wheel};
use crate::lock::{Lock, Locked};

const IDLE: u64 = u64::MAX;
const FIRED: u64 = u64::MAX - 1;

/// The timers armed on one P.
#[derive(Debug)]
pub(crate) struct Shard {
    /// No timer here is due before this. Written under the lock, and left as it is by a
    /// cancellation, so that a stream of timeouts does not disturb the other Ps that read it.
    floor: CachePadded<AtomicU64>,
    inner: CachePadded<Lock<Inner>>,
}

#[derive(Debug)]
struct Inner {
    wheel: Wheel<Armed>,
    /// That of the runtime which uses this shard. With none, the shard is closed.
    alarm: Option<Arc<Alarm>>,
}

/// The shard's runtime has shut down.
#[derive(Debug)]
pub(crate) struct Closed;

/// What becomes of the timers that are still armed when their shard closes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Orphans {
    Fire,
    Disarm,
}

impl Shard {
    /// A closed shard, which is never freed.
    pub(crate) fn leak() -> &'static Self {
        let inner = Inner {
            wheel: Wheel::new(),
            alarm: None,
        };
        Box::leak(Box::new(Self {
            floor: CachePadded::new(AtomicU64::new(NEVER)),
            inner: CachePadded::new(Lock::new(inner)),
        }))
    }

    /// Starts accepting timers for the runtime that sleeps by `alarm`.
    pub(crate) fn open(&self, alarm: Arc<Alarm>) {
        self.inner.lock().alarm = Some(alarm);
    }

    /// Refuses new timers, frees the wheel, and returns the wakers of the timers that were in it.
    pub(crate) fn close(&self, orphans: Orphans) -> Vec<Waker> {
        let state = match orphans {
            Orphans::Fire => FIRED,
            Orphans::Disarm => IDLE,
        };
        let mut inner = self.inner.lock();
        inner.alarm = None;
        self.floor.store(NEVER, Relaxed);
        let timers = mem::replace(&mut inner.wheel, Wheel::new()).into_timers();
        timers.map(|timer| timer.release(state)).collect()
    }

    /// A time before which nothing here is due.
    #[inline]
    pub(crate) fn floor(&self) -> Tick {
        // ORDERING: a hint, except as S3 of the alarm's protocol, which brings its own fences.
        self.floor.load(Relaxed)
    }

    /// Raises the floor to the earliest deadline, and returns it.
    pub(crate) fn tighten(&self) -> Tick {
        let mut inner = self.inner.lock();
        inner.wheel.tighten();
        let floor = inner.wheel.floor();
        self.floor.store(floor, Relaxed);
        floor
    }

    /// Fires the earliest timer if it is due, and returns its waker for the caller to wake. It
    /// may give `None` although the floor has come, and must then be called again later.
    ///
    /// One at a time: in a batch, a waker that blocks would hold up the timers taken with it.
    pub(crate) fn fire_next(&self, now: Tick) -> Option<Waker> {
        if self.floor() > now {
            return None;
        }
        let mut inner = self.inner.lock();
        let due = inner.wheel.pop(now);
        self.floor.store(inner.wheel.floor(), Relaxed);
        due.map(|timer| timer.release(FIRED))
    }

    /// Puts `timer` in the wheel, unlocks, and sees that somebody is awake by its deadline.
    #[inline]
    fn insert(&self, mut inner: Locked<'_, Inner>, deadline: Tick, timer: Armed) {
        inner.wheel.insert(deadline, timer);
        if deadline < self.floor() {
            self.floor.store(deadline, Relaxed);
            let alarm = inner.alarm.as_ref();
            let late = alarm.filter(|alarm| alarm.is_set_after(deadline)).cloned();
            drop(inner);
            if let Some(alarm) = late {
                alarm.ring();
            }
        }
    }
}

/// The part of an entry that other threads reach.
#[derive(Debug)]
struct Node {
    state: AtomicU64,
    waker: UnsafeCell<MaybeUninit<Waker>>,
}

/// A wheel's pointer to an armed entry. It exists only under that wheel's lock.
#[derive(Debug)]
struct Armed(NonNull<Node>);

// SAFETY: the pointer is used by the rules above from any thread, and a `Waker` is `Send`.
unsafe impl Send for Armed {}

impl Armed {
    /// Ends the armed state of a timer that has been taken out of its wheel.
    #[inline]
    fn release(self, state: u64) -> Waker {
        // SAFETY: [armed-is-alive], up to the store below.
        let node = unsafe { self.0.as_ref() };
        // SAFETY: [waker-while-armed], and it is we who end that state.
        let waker = node
            .waker
            .with(|cell| unsafe { (*cell).assume_init_read() });
        // ORDERING: Release, read by the Acquire in `Entry::status`: an owner that sees this, and
        // so takes no lock, frees or rewrites the node after our last use of it.
        node.state.store(state, Release);
        waker
    }
}

impl Placed for Armed {
    #[inline]
    fn moved_to(&self, place: Place) {
        // SAFETY: [armed-is-alive].
        let node = unsafe { self.0.as_ref() };
        // ORDERING: which place it is matters only under the lock.
        node.state.store(place.0, Relaxed);
    }

    /// Starts to fetch the task. Timers fire one by one, so each would otherwise wait for its own.
    #[inline]
    fn is_near(&self) {
        // SAFETY: [armed-is-alive] and [waker-while-armed].
        let waker = unsafe { &self.0.as_ref().waker };
        // SAFETY: as above.
        prefetch(waker.with(|cell| unsafe { (*cell).assume_init_ref() }.data()));
    }
}

/// How far an entry has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Idle,
    Armed,
    Fired,
}

/// One timer. Dropping it cancels it.
#[derive(Debug)]
pub(crate) struct Entry {
    node: Node,
    /// Where it was last armed.
    shard: Option<&'static Shard>,
    _pinned: PhantomPinned,
}

// SAFETY: a shared reference reaches only the atomic state.
unsafe impl Sync for Entry {}

impl Entry {
    #[inline]
    pub(crate) fn new() -> Self {
        let node = Node {
            state: AtomicU64::new(IDLE),
            waker: UnsafeCell::new(MaybeUninit::uninit()),
        };
        Self {
            node,
            shard: None,
            _pinned: PhantomPinned,
        }
    }

    #[inline]
    pub(crate) fn status(&self) -> Status {
        // ORDERING: Acquire, reading the Release in `Armed::release`.
        match self.node.state.load(Acquire) {
            IDLE => Status::Idle,
            FIRED => Status::Fired,
            _ => Status::Armed,
        }
    }

    pub(crate) fn was_armed_in(&self, shard: &Shard) -> bool {
        self.shard.is_some_and(|last| ptr::eq(last, shard))
    }

    /// Has `shard` wake `waker` at `deadline`. The entry must not be armed.
    #[inline]
    pub(crate) fn arm(
        self: Pin<&mut Self>,
        shard: &'static Shard,
        deadline: Tick,
        waker: &Waker,
    ) -> Result<(), Closed> {
        assert!(self.status() != Status::Armed, "a timer is armed once");
        let waker = waker.clone();
        let inner = shard.inner.lock();
        if inner.alarm.is_none() {
            drop(inner);
            return Err(Closed);
        }
        // SAFETY: nothing is moved out of the entry.
        let this = unsafe { self.get_unchecked_mut() };
        this.shard = Some(shard);
        // SAFETY: [waker-while-armed]: we are the owner, and the entry is not armed.
        (this.node.waker).with_mut(|cell| unsafe { cell.write(MaybeUninit::new(waker)) });
        shard.insert(inner, deadline, Armed(NonNull::from(&this.node)));
        Ok(())
    }

    /// Returns the status. If that is `Armed`, it is `waker` that will be woken.
    #[inline]
    pub(crate) fn watch(self: Pin<&mut Self>, waker: &Waker) -> Status {
        let status = self.status();
        // SAFETY: [waker-while-armed]: the cell was full, and a move leaves its bits in place.
        // `will_wake` only compares them, and an address that `waker` holds has not been reused.
        let same =
            |cell: *const MaybeUninit<Waker>| unsafe { (*cell).assume_init_ref() }.will_wake(waker);
        if status != Status::Armed || self.node.waker.with(same) {
            return status;
        }
        self.replace_waker(waker.clone())
    }

    fn replace_waker(self: Pin<&mut Self>, mut waker: Waker) -> Status {
        let Some(_locked) = self.lock_if_armed() else {
            return self.status();
        };
        // SAFETY: [waker-while-armed]: we are the owner, and hold the lock. The old waker is
        // dropped with the argument, after the lock.
        (self.node.waker)
            .with_mut(|cell| mem::swap(unsafe { (*cell).assume_init_mut() }, &mut waker));
        Status::Armed
    }

    /// Gives an armed entry a new deadline, and makes any other idle.
    pub(crate) fn reset(self: Pin<&mut Self>, deadline: Tick) {
        match self.lock_if_armed() {
            Some((shard, mut inner, place)) => {
                let timer = inner.wheel.remove(place);
                shard.insert(inner, deadline, timer);
            }
            None => self.node.state.store(IDLE, Relaxed),
        }
    }

    /// Makes an armed entry idle, and returns its waker.
    pub(crate) fn cancel(self: Pin<&mut Self>) -> Option<Waker> {
        self.disarm()
    }

    #[inline]
    fn disarm(&self) -> Option<Waker> {
        let (_, mut inner, place) = self.lock_if_armed()?;
        Some(inner.wheel.remove(place).release(IDLE))
    }

    #[inline]
    fn lock_if_armed(&self) -> Option<(&'static Shard, Locked<'static, Inner>, Place)> {
        if self.status() != Status::Armed {
            return None;
        }
        let shard = self.shard?;
        let inner = shard.inner.lock();
        // It may have been fired, or moved, while we waited: [shards-are-immortal].
        match self.node.state.load(Relaxed) {
            IDLE | FIRED => None,
            place => Some((shard, inner, Place(place))),
        }
    }
}

impl Drop for Entry {
    #[inline]
    fn drop(&mut self) {
        self.disarm();
    }
}
