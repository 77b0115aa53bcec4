//! Locked state that futures wait on, with every call to a waker kept outside the lock.
//!
//! Cloning, waking and dropping a waker all run foreign code, which may block, panic or come back
//! to the same channel. So a section only moves wakers about: it takes a clone made beforehand from
//! its [`Caller`], and leaves those to be woken or dropped in [`Wakes`].
//!
//! A waker that panics when woken is reported by the panic hook and goes no further. It is another
//! future's, and unwinding would lose the value that the section has just received.

use std::mem;
use std::task::{Context, Poll, Waker};

use gmp_scheduler::contain_panic;

use crate::lock::Lock;

/// State of type `S`, changed one short section at a time.
pub(in super::super) struct Monitor<S>(Lock<S>);

impl<S> Monitor<S> {
    pub fn new(state: S) -> Self {
        Self(Lock::new(state))
    }

    /// Reads the state.
    #[inline]
    pub fn read<R>(&self, section: impl FnOnce(&S) -> R) -> R {
        section(&self.0.lock())
    }

    /// Changes the state, then wakes those whom the change called.
    #[inline(always)]
    pub fn update<R>(&self, section: impl FnOnce(&mut S, &mut Wakes) -> R) -> R {
        let mut wakes = Wakes::default();
        let result = section(&mut self.0.lock_patiently(), &mut wakes);
        wakes.deliver();
        result
    }

    /// Like [`update`](Self::update), for a section that may put its caller in a line.
    ///
    /// If it does so when `expect_to_wait` was false, it finds no clone of the waker and is run
    /// once more. A wrong guess either way costs time only.
    #[inline(always)]
    pub fn poll<R>(
        &self,
        cx: &Context<'_>,
        expect_to_wait: bool,
        mut section: impl FnMut(&mut S, &mut Caller<'_>, &mut Wakes) -> Poll<R>,
    ) -> Poll<R> {
        let clone = expect_to_wait.then(|| cx.waker().clone());
        self.attempt(cx, clone, &mut section)
            .unwrap_or_else(|| self.retry(cx, section))
    }

    #[cold]
    #[inline(never)]
    fn retry<R>(
        &self,
        cx: &Context<'_>,
        mut section: impl FnMut(&mut S, &mut Caller<'_>, &mut Wakes) -> Poll<R>,
    ) -> Poll<R> {
        self.attempt(cx, Some(cx.waker().clone()), &mut section)
            .expect("a section keeps at most one waker")
    }

    /// `None` if the section needed a `clone` and had none.
    #[inline(always)]
    fn attempt<R>(
        &self,
        cx: &Context<'_>,
        clone: Option<Waker>,
        section: &mut impl FnMut(&mut S, &mut Caller<'_>, &mut Wakes) -> Poll<R>,
    ) -> Option<Poll<R>> {
        let mut caller = Caller {
            waker: cx.waker(),
            clone,
            needs_clone: false,
        };
        let polled = self.update(
            #[inline(always)]
            |state, wakes| (*section)(state, &mut caller, wakes),
        );
        (!caller.needs_clone).then_some(polled)
    }
}

/// The waker of the future that is being polled.
pub(in super::super) struct Caller<'a> {
    waker: &'a Waker,
    /// A clone for the section to keep; afterwards, the waker that it replaced.
    clone: Option<Waker>,
    needs_clone: bool,
}

impl Caller<'_> {
    /// A waker to keep. After `None` the section must return `Pending`, and will be run again.
    #[inline]
    pub(super) fn take(&mut self) -> Option<Waker> {
        self.needs_clone = self.clone.is_none();
        self.clone.take()
    }

    /// Makes `kept` wake this caller, now or when the section is run again.
    #[inline(always)]
    pub(super) fn refresh(&mut self, kept: &mut Waker) {
        if !kept.will_wake(self.waker)
            && let Some(clone) = self.take()
        {
            self.clone = Some(mem::replace(kept, clone));
        }
    }
}

/// What a section owes once the lock is released. Most owe one wake or nothing.
#[derive(Default)]
pub(in super::super) struct Wakes {
    first: Option<Waker>,
    more: Option<Box<More>>,
    /// The waker of a future that left its line. A section acts for one future only.
    unwanted: Option<Waker>,
}

#[derive(Default)]
struct More(Vec<Waker>);

impl Wakes {
    #[inline]
    pub(super) fn wake(&mut self, waker: Waker) {
        match self.first {
            None => self.first = Some(waker),
            Some(_) => self.more = Some(More::push(self.more.take(), waker)),
        }
    }

    #[inline]
    pub(super) fn discard(&mut self, waker: Option<Waker>) {
        debug_assert!(self.unwanted.is_none());
        self.unwanted = waker;
    }

    #[inline(always)]
    fn deliver(self) {
        if let Some(first) = self.first {
            contain_panic(|| first.wake());
        }
        if let Some(more) = self.more {
            more.wake();
        }
    }
}

impl More {
    #[cold]
    fn push(more: Option<Box<Self>>, waker: Waker) -> Box<Self> {
        let mut more = more.unwrap_or_default();
        more.0.push(waker);
        more
    }

    #[cold]
    fn wake(self) {
        for waker in self.0 {
            contain_panic(|| waker.wake());
        }
    }
}
