//! The loop behind every operation: wait for readiness, try, and forget the readiness if the
//! operation would block. It comes in the three forms of the public API: `async`, `poll_*` and
//! `try_*`.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
#[cfg(unix)]
use std::os::fd::AsRawFd;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use gmp_scheduler::budget;
use mio::event::Source;

use super::Reactor;
use super::poller::{Token, wake};
use super::readiness::{Direction, Observation, Readiness};
use crate::net::watched::Socket;
use crate::net::{Interest, Ready};
use crate::runtime::Handle;

/// A descriptor's place in a [`Reactor`].
#[derive(Debug)]
pub(crate) struct Registration {
    readiness: Arc<Readiness>,
    pub(super) reactor: Reactor,
    pub(super) token: Token,
}

/// Who wrote an operation, which decides how much its `WouldBlock` proves.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Author {
    /// The kernel said so, so that direction is not closed either, whatever an event suggested
    /// (an ICMP error on a UDP socket looks like a closed write half).
    Ours,
    /// A closure may say so for reasons of its own. A close is reported once, and must not be lost.
    User,
}

impl Author {
    #[inline]
    pub(crate) fn disproves(self, states: Ready) -> Ready {
        match self {
            Self::Ours => states,
            Self::User => states - Ready::CLOSED,
        }
    }
}

impl Registration {
    /// Has the current runtime watch `socket`, which is taken to be `ready` already.
    pub(in crate::net) fn new<S: Socket>(socket: &mut S, ready: Ready) -> io::Result<Self> {
        let this = Self::vacant(ready)?;
        #[cfg(unix)]
        this.reactor.0.loans.cancel(socket.as_fd().as_raw_fd());
        this.register(socket, S::INTEREST)?;
        Ok(this)
    }

    /// A place in the current runtime's reactor, of which the kernel knows nothing yet.
    pub(super) fn vacant(ready: Ready) -> io::Result<Self> {
        let reactor = Handle::with_current(|handle| handle.driver().reactor().clone());
        let readiness = Arc::new(Readiness::new(ready));
        Ok(Self {
            token: reactor.0.poller.insert(&readiness)?,
            reactor,
            readiness,
        })
    }

    pub(super) fn register(&self, source: &mut dyn Source, interest: Interest) -> io::Result<()> {
        let token = mio::Token(self.token.0);
        source.register(&self.reactor.0.registry, token, to_mio(interest))
    }

    /// Tells the kernel to stop watching. Closing is not enough if the descriptor has a duplicate.
    pub(crate) fn deregister(&self, source: &mut dyn Source) -> io::Result<()> {
        source.deregister(&self.reactor.0.registry)
    }

    /// Fails if the runtime has shut down.
    #[cfg(unix)]
    pub(crate) fn ensure_watched(&self) -> io::Result<()> {
        let _ready_or_not = self.readiness.check(Interest::ERROR)?;
        Ok(())
    }

    /// Forgets `used_up`, unless an edge has come since `seen`.
    #[inline]
    pub(crate) fn clear(&self, seen: Observation, used_up: Ready) {
        self.readiness.clear(seen, used_up);
    }

    /// Forgets `states` until the next edge, or for `pause` at most.
    pub(crate) fn snooze(&self, seen: Observation, states: Ready, pause: Duration) {
        /// Acts when dropped, in case the task's runtime is not the socket's and ends first.
        struct Restore(Arc<Readiness>, Ready);

        impl Drop for Restore {
            fn drop(&mut self) {
                let mut woken = VecDeque::new();
                self.0.set(self.1, &mut woken);
                woken.into_iter().for_each(wake);
            }
        }

        self.clear(seen, states);
        let restore = Restore(Arc::clone(&self.readiness), states);
        crate::spawn(async move {
            crate::time::sleep(pause).await;
            drop(restore);
        });
    }

    /// Waits for `interest`, beside any number of other tasks.
    pub(crate) fn ready(
        &self,
        interest: Interest,
    ) -> impl Future<Output = io::Result<Observation>> + Unpin {
        let mut wait = self.readiness.wait(interest);
        poll_fn(move |cx| charge(Pin::new(&mut wait).poll(cx), cx))
    }

    /// Waits for `side`, in place of whoever polled it before.
    #[inline]
    pub(crate) fn poll_ready(
        &self,
        cx: &mut Context<'_>,
        side: Direction,
    ) -> Poll<io::Result<Observation>> {
        charge(self.readiness.poll(cx, side), cx)
    }

    /// Repeats `operation`, each time that `interest` is ready, until it does not block.
    pub(crate) fn io<R>(
        &self,
        interest: Interest,
        author: Author,
        mut operation: impl FnMut(Observation) -> io::Result<R>,
    ) -> impl Future<Output = io::Result<R>> {
        let mut ready = self.ready(interest);
        poll_fn(move |cx| {
            self.repeat(interest, author, &mut operation, || {
                Pin::new(&mut ready).poll(cx)
            })
        })
    }

    /// [`io`](Self::io) for a `poll_*` method.
    #[inline]
    pub(crate) fn poll_io<R>(
        &self,
        cx: &mut Context<'_>,
        side: Direction,
        operation: impl FnMut(Observation) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.repeat(side.interest(), Author::Ours, operation, || {
            self.poll_ready(cx, side)
        })
    }

    /// Runs `operation` once if `interest` is ready, and otherwise fails with `WouldBlock`.
    #[inline]
    pub(crate) fn try_io<R>(
        &self,
        interest: Interest,
        author: Author,
        operation: impl FnOnce(Observation) -> io::Result<R>,
    ) -> io::Result<R> {
        match self.readiness.check(interest)? {
            Poll::Ready(seen) => self.attempt(seen, interest, author, operation),
            Poll::Pending => Err(io::ErrorKind::WouldBlock.into()),
        }
    }

    #[inline]
    fn repeat<R>(
        &self,
        interest: Interest,
        author: Author,
        mut operation: impl FnMut(Observation) -> io::Result<R>,
        mut poll_ready: impl FnMut() -> Poll<io::Result<Observation>>,
    ) -> Poll<io::Result<R>> {
        loop {
            let seen = ready!(poll_ready())?;
            let result = self.attempt(seen, interest, author, &mut operation);
            if !would_block(&result) {
                return Poll::Ready(result);
            }
        }
    }

    #[inline]
    fn attempt<R>(
        &self,
        seen: Observation,
        interest: Interest,
        author: Author,
        operation: impl FnOnce(Observation) -> io::Result<R>,
    ) -> io::Result<R> {
        let result = operation(seen);
        if would_block(&result) {
            self.clear(seen, author.disproves(interest.satisfied_by()));
        }
        result
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.reactor.0.poller.remove(self.token);
    }
}

/// Whether an operation failed only because it was too early.
#[inline]
pub(crate) fn would_block<R>(result: &io::Result<R>) -> bool {
    matches!(result, Err(error) if error.kind() == io::ErrorKind::WouldBlock)
}

/// Spends the task's budget on a ready socket. A pending one is free, or else a task that watches
/// more idle sockets than its budget would never get to sleep.
#[inline]
fn charge<T>(found: Poll<T>, cx: &mut Context<'_>) -> Poll<T> {
    let found = ready!(found);
    budget::spend(cx).map(|()| found)
}

fn to_mio(interest: Interest) -> mio::Interest {
    let wanted = [
        (interest.is_readable(), mio::Interest::READABLE),
        (interest.is_writable(), mio::Interest::WRITABLE),
        #[cfg(any(target_os = "linux", target_os = "android"))]
        (interest.is_priority(), mio::Interest::PRIORITY),
    ];
    let wanted = wanted.into_iter().filter_map(|(on, it)| on.then_some(it));
    // Errors are always reported, but mio has no way to ask for them alone.
    let wanted = wanted.reduce(mio::Interest::add);
    wanted.unwrap_or(mio::Interest::READABLE)
}
