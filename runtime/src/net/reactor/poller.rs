//! How many Ms share one [`Selector`]: Go's `netpoll` and `netpollBreak`.
//!
//! Work is done in two steps. Whoever holds the selector *collects*: it records each event in its
//! socket's [`Readiness`] and moves the wakers into one queue. Any M then *dispatches*. It takes the
//! wakers of our own tasks in runs, since every P shares the queue's lock. Any other waker may
//! block, so it ends its run: nothing that an M has taken waits behind it.
//!
//! Only the holder of the selector adds to the queue. So an M in [`Poller::wait`], which holds the
//! selector and has seen the queue empty, never sleeps on a woken task. Holding the selector also
//! keeps others from consuming the event that interrupts it.
//!
//! Lock order: `selector`, `sockets`, `woken`, then a socket's waiters. No waker is called, cloned
//! or dropped under any of them.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use crossbeam_utils::CachePadded;
use gmp_scheduler::is_task_waker;
use gmp_scheduler::primitives::Mutex;
use gmp_scheduler::primitives::atomic::Ordering::{AcqRel, Relaxed};
use gmp_scheduler::primitives::atomic::{AtomicBool, AtomicU8};
use slab::Slab;

use super::readiness::{Readiness, orphaned};
use crate::net::ready::Ready;

/// The kernel's queue of events.
pub(crate) trait Selector {
    /// Takes some events, waiting at most `limit` for the first or for an interrupt.
    fn select(&mut self, limit: Option<Duration>) -> impl Iterator<Item = (Token, Ready)>;
}

/// Names a socket in events: its slot in the low bits, and above them a serial number, so that a
/// late event for a closed socket is not taken for the slot's next one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token(pub(crate) usize);

impl Token {
    /// 2^20 sockets on a 32-bit system, Linux's default ceiling, and 2^40 on a 64-bit one.
    const SLOTS: usize = 1 << (usize::BITS / 8 * 5);

    /// A token that no socket has.
    pub(crate) const NONE: Self = Self(usize::MAX);

    fn slot(self) -> usize {
        self.0 % Self::SLOTS
    }
}

/// What the caller of [`Poller::interrupt`] owes.
#[must_use]
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Interrupt {
    /// An M is in the selector, or about to be: post an event to it.
    PostEvent,
    /// The next wait will return by itself, or an event is already on its way.
    Noted,
}

/// What one look at the selector came to. Events need not wake anybody.
#[derive(PartialEq, Eq)]
enum Found {
    Nothing,
    Events,
}

/// Values of [`Poller::waiter`].
const ABSENT: u8 = 0;
const WAITING: u8 = 1;
const INTERRUPTED: u8 = 2;

/// The least that a dispatch takes, so that a P with a full ring still serves the network.
const MIN_DISPATCH: usize = 4;

/// The most wakers taken at once.
const RUN: usize = 32;

/// The capacity below which the table of sockets is not worth shrinking.
const KEPT_SLOTS: usize = 1024;

/// A selector, its sockets, and the wakers collected from them.
#[derive(Debug)]
pub(crate) struct Poller<S> {
    selector: Mutex<S>,
    waiter: AtomicU8,
    sockets: Mutex<Sockets>,
    /// Whether `sockets` has any. Written under its lock, and read by every busy P.
    any_sockets: CachePadded<AtomicBool>,
    woken: Mutex<VecDeque<Waker>>,
    /// Whether `woken` has any. Written under its lock.
    any_woken: AtomicBool,
}

#[derive(Debug, Default)]
struct Sockets {
    slots: Slab<(Token, Arc<Readiness>)>,
    serial: usize,
    shut_down: bool,
}

impl<S: Selector> Poller<S> {
    pub(crate) fn new(selector: S) -> Self {
        Self {
            selector: Mutex::new(selector),
            waiter: AtomicU8::new(ABSENT),
            sockets: Mutex::default(),
            any_sockets: CachePadded::new(AtomicBool::new(false)),
            woken: Mutex::default(),
            any_woken: AtomicBool::new(false),
        }
    }

    /// Starts to deliver the events of the returned token to `readiness`.
    pub(crate) fn insert(&self, readiness: &Arc<Readiness>) -> io::Result<Token> {
        let mut sockets = self.sockets.lock();
        if sockets.shut_down {
            return Err(orphaned());
        }
        let slot = sockets.slots.vacant_key();
        if slot >= Token::NONE.slot() {
            return Err(io::Error::other("the runtime has too many sockets"));
        }
        sockets.serial = sockets.serial.wrapping_add(Token::SLOTS);
        let token = Token(sockets.serial | slot);
        sockets.slots.insert((token, Arc::clone(readiness)));
        if sockets.slots.len() == 1 {
            // ORDERING: see `is_expecting`.
            self.any_sockets.store(true, Relaxed);
        }
        Ok(token)
    }

    /// Undoes `insert`.
    pub(crate) fn remove(&self, token: Token) {
        let mut sockets = self.sockets.lock();
        let _may_own_wakers = sockets.slots.try_remove(token.slot());
        let left = sockets.slots.len();
        if left == 0 {
            // ORDERING: see `is_expecting`.
            self.any_sockets.store(false, Relaxed);
        }
        // Shrinking reads the whole table, so it is tried only each time that the count halves.
        if (left + 1).is_power_of_two() && sockets.slots.capacity() > KEPT_SLOTS.max(8 * left) {
            sockets.slots.shrink_to_fit();
        }
        drop(sockets);
    }

    /// Whether a dispatch could ever wake a task.
    pub(crate) fn is_expecting(&self) -> bool {
        // ORDERING: hints. A stale one may skip a dispatch, but `wait` relies on neither.
        self.any_sockets.load(Relaxed) || self.any_woken.load(Relaxed)
    }

    /// Blocks until there may be something to dispatch, or an interrupt, or the end of `limit`.
    pub(crate) fn wait(&self, limit: Option<Duration>) {
        let mut selector = self.selector.lock();
        // ORDERING: only a holder of the selector sets the flag, so `false` is never stale here.
        if self.any_woken.load(Relaxed) {
            return;
        }
        // ORDERING: every access that matters is a swap, so they form one order. Either this one
        // sees the interrupt, or `interrupt` sees WAITING and posts an event.
        if self.waiter.swap(WAITING, AcqRel) != INTERRUPTED {
            self.collect(&mut selector, limit);
        }
        // ORDERING: Acquire, from the swap in `interrupt`: this may absorb a late interrupt, and
        // the caller must then see whatever that interrupt was about.
        self.waiter.swap(ABSENT, AcqRel);
    }

    /// Collects without blocking, and says whether there is something to dispatch.
    pub(crate) fn has_events(&self) -> bool {
        let mut selector = self.selector.lock();
        while self.any_sockets.load(Relaxed) && !self.any_woken.load(Relaxed) {
            if self.collect(&mut selector, Some(Duration::ZERO)) == Found::Nothing {
                break;
            }
        }
        self.any_woken.load(Relaxed)
    }

    /// Ends the current `wait`, or else the next.
    pub(crate) fn interrupt(&self) -> Interrupt {
        // ORDERING: Release, to the swaps in `wait`.
        match self.waiter.swap(INTERRUPTED, AcqRel) {
            WAITING => Interrupt::PostEvent,
            _ => Interrupt::Noted,
        }
    }

    /// Calls about `room` collected wakers, first collecting if there are none and nobody else is.
    pub(crate) fn dispatch(&self, room: usize) {
        // ORDERING: hints, as in `is_expecting`. The last one spares the lock's cache line.
        if !self.any_woken.load(Relaxed)
            && self.any_sockets.load(Relaxed)
            && self.waiter.load(Relaxed) != WAITING
            && let Some(mut selector) = self.selector.try_lock()
        {
            self.collect(&mut selector, Some(Duration::ZERO));
        }
        self.wake(room.max(MIN_DISPATCH));
    }

    /// Fails the operations of every socket from now on, and wakes those that wait.
    pub(crate) fn shutdown(&self) {
        let mut sockets = self.sockets.lock();
        sockets.shut_down = true;
        let slots = std::mem::take(&mut sockets.slots);
        self.any_sockets.store(false, Relaxed);
        drop(sockets);

        let mut waiting = VecDeque::new();
        for (_, (_, readiness)) in slots {
            readiness.orphan(&mut waiting);
        }
        waiting.into_iter().for_each(wake);
        // A collector that found a socket held `sockets` until its wakers were in the queue.
        self.wake(usize::MAX);
    }

    fn collect(&self, selector: &mut S, limit: Option<Duration>) -> Found {
        let mut events = selector.select(limit).peekable();
        if events.peek().is_none() {
            return Found::Nothing;
        }
        let sockets = self.sockets.lock();
        let mut shared = self.woken.lock();
        // Not in place, where each push would write the line that other Ps read `any_woken` from.
        let mut woken = std::mem::take(&mut *shared);
        for (token, ready) in events {
            if let Some((current, readiness)) = sockets.slots.get(token.slot())
                && *current == token
            {
                readiness.set(ready, &mut woken);
            }
        }
        // ORDERING: `wait` reads it under `selector`, and `shutdown` after `sockets`.
        self.any_woken.store(!woken.is_empty(), Relaxed);
        *shared = woken;
        Found::Events
    }

    fn wake(&self, mut most: usize) {
        // ORDERING: see `collect`. To anybody else it is a hint.
        while most > 0 && self.any_woken.load(Relaxed) {
            let mut run = [const { None }; RUN];
            let mut woken = self.woken.lock();
            let foreign = (woken.iter().take(RUN)).position(|waker| !is_task_waker(waker));
            let count = foreign.map_or(RUN, |foreign| foreign + 1);
            let count = count.min(most).min(woken.len());
            for (place, waker) in run.iter_mut().zip(woken.drain(..count)) {
                *place = Some(waker);
            }
            self.any_woken.store(!woken.is_empty(), Relaxed);
            drop(woken);
            run.iter_mut().map_while(Option::take).for_each(wake);
            most -= count;
        }
    }
}

/// A waker that panics has been reported by the panic hook, and is no concern of other sockets.
pub(super) fn wake(waker: Waker) {
    gmp_scheduler::contain_panic(|| waker.wake());
}
