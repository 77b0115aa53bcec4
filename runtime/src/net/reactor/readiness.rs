//! One socket's readiness, and the tasks that wait for it. Go's `pollDesc`.
//!
//! The kernel reports each change once (it is edge-triggered), so readiness is remembered here
//! until an operation finds it used up. Two races could lose an edge, and with it a task.
//!
//! **An edge against a task going to sleep.**
//! ```text
//! Poller: P1 set the state,              P2 under the lock, take the wakers.
//! Task:   T1 under the lock, read the state, and leave a waker only if it is not ready.
//! ```
//! If P2 has the lock first, T1 sees P1. If T1 has, P2 finds the waker.
//!
//! **An edge against a task forgetting readiness.** An operation that would block proves only that
//! the edges seen *before* it are used up. So the state word counts edges, and [`Readiness::clear`]
//! does nothing if one has come since the [`Observation`] that it is given.
//!
//! The word publishes no memory, as the data is the kernel's. Its accesses are all relaxed.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use gmp_scheduler::primitives::Mutex;
use gmp_scheduler::primitives::atomic::{AtomicUsize, Ordering::Relaxed};
use slab::Slab;

use crate::net::ready::{Interest, Ready};

/// In the state word, above the bits of [`Ready`]: the runtime has shut down.
const ORPHANED: usize = 1 << 7;
/// The rest of the word counts edges, and wraps.
const EDGE: usize = 1 << 8;

/// The error of every operation on a socket that has outlived its runtime.
#[cold]
pub(crate) fn orphaned() -> io::Error {
    io::Error::other("the runtime that this I/O resource belongs to has shut down")
}

/// What a socket is ready for, and who waits for more.
#[derive(Debug)]
pub(crate) struct Readiness {
    state: AtomicUsize,
    waiters: Mutex<Waiters>,
}

#[derive(Debug, Default)]
struct Waiters {
    /// The last caller of a `poll_*` method in each [`Direction`]. Such a caller has no way to
    /// withdraw, so keeping all of them would leak.
    pollers: [Option<Waker>; 2],
    /// One entry for each [`Wait`] that has returned `Pending` and is not yet dropped.
    futures: Slab<(Interest, Option<Waker>)>,
}

/// One of the two places where a `poll_*` method leaves its waker.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Direction {
    Read,
    Write,
}

impl Direction {
    #[inline]
    pub(crate) fn interest(self) -> Interest {
        match self {
            Self::Read => Interest::READABLE,
            Self::Write => Interest::WRITABLE,
        }
    }
}

/// The state word as it was before an operation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation(usize);

impl Observation {
    /// Every state that was set, whatever the interest.
    #[inline]
    pub(crate) fn ready(self) -> Ready {
        Ready::from_bits(self.0)
    }
}

impl Readiness {
    pub(crate) fn new(ready: Ready) -> Self {
        Self {
            state: AtomicUsize::new(ready.bits()),
            waiters: Mutex::default(),
        }
    }

    /// Records an edge, and moves the wakers that it satisfies to `woken`.
    pub(crate) fn set(&self, ready: Ready, woken: &mut VecDeque<Waker>) {
        let add_edge = |state: usize| Some(state.wrapping_add(EDGE) | ready.bits());
        // ORDERING: P1. The lock in `take_wakers` orders it before a later T1.
        let _ = self.state.fetch_update(Relaxed, Relaxed, add_edge);
        self.take_wakers(ready, woken);
    }

    /// Fails every present and future wait.
    pub(crate) fn orphan(&self, woken: &mut VecDeque<Waker>) {
        // ORDERING: P1, as in `set`.
        self.state.fetch_or(ORPHANED, Relaxed);
        self.take_wakers(Ready::ALL, woken);
    }

    /// P2.
    fn take_wakers(&self, ready: Ready, woken: &mut VecDeque<Waker>) {
        let mut take = |interest: Interest, waker: &mut Option<Waker>| {
            if ready.intersects(interest.satisfied_by())
                && let Some(waker) = waker.take()
            {
                woken.push_back(waker);
            }
        };
        let waiters = &mut *self.waiters.lock();
        for side in [Direction::Read, Direction::Write] {
            take(side.interest(), &mut waiters.pollers[side as usize]);
        }
        for (_, (interest, waker)) in &mut waiters.futures {
            take(*interest, waker);
        }
    }

    /// Forgets `used_up`, unless an edge has come since `seen`.
    #[inline]
    pub(crate) fn clear(&self, seen: Observation, used_up: Ready) {
        // ORDERING: none needed: every change to the word is a read-modify-write.
        let _ = self.state.fetch_update(Relaxed, Relaxed, |state| {
            (state / EDGE == seen.0 / EDGE).then_some(state & !used_up.bits())
        });
    }

    /// The state now, if it satisfies `interest`. Leaves no waker.
    #[inline]
    pub(crate) fn check(&self, interest: Interest) -> Poll<io::Result<Observation>> {
        // ORDERING: a stale value costs one system call, or is read again under the lock (T1).
        let state = self.state.load(Relaxed);
        if state & ORPHANED != 0 {
            Poll::Ready(Err(orphaned()))
        } else if state & interest.satisfied_by().bits() != 0 {
            Poll::Ready(Ok(Observation(state)))
        } else {
            Poll::Pending
        }
    }

    /// Waits for `side`, in place of whoever polled that side before.
    #[inline]
    pub(crate) fn poll(&self, cx: &Context<'_>, side: Direction) -> Poll<io::Result<Observation>> {
        self.check_or_leave(cx, side.interest(), |waiters| {
            &mut waiters.pollers[side as usize]
        })
    }

    /// Waits for `interest`, beside any number of others.
    pub(crate) fn wait(&self, interest: Interest) -> Wait<'_> {
        Wait {
            readiness: self,
            interest,
            key: None,
        }
    }

    #[inline]
    fn check_or_leave(
        &self,
        cx: &Context<'_>,
        interest: Interest,
        place: impl FnOnce(&mut Waiters) -> &mut Option<Waker>,
    ) -> Poll<io::Result<Observation>> {
        if let ready @ Poll::Ready(_) = self.check(interest) {
            return ready;
        }
        // Cloning and dropping a waker run foreign code, so both happen outside the lock.
        let mut waker = Some(cx.waker().clone());
        let mut waiters = self.waiters.lock();
        let found = self.check(interest); // T1
        if found.is_pending() {
            std::mem::swap(place(&mut waiters), &mut waker);
        }
        drop(waiters);
        found
    }
}

/// The future of [`Readiness::wait`]. It may be polled again after it has finished.
#[derive(Debug)]
pub(crate) struct Wait<'a> {
    readiness: &'a Readiness,
    interest: Interest,
    key: Option<usize>,
}

impl Future for Wait<'_> {
    type Output = io::Result<Observation>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let (interest, key) = (this.interest, &mut this.key);
        this.readiness.check_or_leave(cx, interest, |waiters| {
            let key = key.get_or_insert_with(|| waiters.futures.insert((interest, None)));
            &mut waiters.futures[*key].1
        })
    }
}

impl Drop for Wait<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(key) = self.key {
            // Bound to a name, so that the waker is dropped after the lock is released.
            let _entry = self.readiness.waiters.lock().futures.remove(key);
        }
    }
}
