//! The network poller. Each runtime has its own, and its Ms drive it: there is no I/O thread.
//!
//! A descriptor is registered once, edge-triggered, for as long as it lives. An operation then
//! touches only that descriptor's own [`readiness`], and makes no system call but its own.

#[cfg(unix)]
mod borrowed;
mod poller;
mod readiness;
mod registration;
mod selector;

use std::io;
use std::sync::Arc;
use std::time::Duration;

#[cfg(unix)]
pub(super) use self::borrowed::Borrowed;
use self::poller::{Interrupt, Poller, Token};
pub(super) use self::readiness::{Direction, Observation};
pub(super) use self::registration::{Author, Registration, would_block};
use self::selector::Mio;

/// A handle to a runtime's network poller.
#[derive(Clone, Debug)]
pub(crate) struct Reactor(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    poller: Poller<Mio>,
    registry: mio::Registry,
    interrupter: mio::Waker,
    #[cfg(unix)]
    loans: borrowed::Loans,
}

impl Reactor {
    pub(crate) fn new() -> io::Result<Self> {
        let poll = mio::Poll::new()?;
        let registry = poll.registry().try_clone()?;
        Ok(Self(Arc::new(Shared {
            interrupter: mio::Waker::new(&registry, mio::Token(Token::NONE.0))?,
            registry,
            #[cfg(unix)]
            loans: borrowed::Loans::default(),
            poller: Poller::new(Mio::new(poll)),
        })))
    }

    /// Blocks until there may be something to [`dispatch`](Self::dispatch), until
    /// [`interrupt`](Self::interrupt), or for `limit`, which is kept to within microseconds.
    ///
    /// It may return early, calls no waker, and takes one caller at a time.
    pub(crate) fn wait(&self, limit: Option<Duration>) {
        self.0.poller.wait(limit);
    }

    /// Ends the current `wait`, or else the next. A system call only if an M is blocked.
    pub(crate) fn interrupt(&self) {
        if self.0.poller.interrupt() == Interrupt::PostEvent {
            let posted = self.0.interrupter.wake();
            posted.expect("gmp cannot interrupt its network poller");
        }
    }

    /// Wakes about `room` tasks whose sockets are ready, without blocking.
    ///
    /// This costs a system call, unless `wait` has left something, another M is polling or
    /// waiting, or there are no sockets. A waker's panic is contained.
    pub(crate) fn dispatch(&self, room: usize) {
        self.0.poller.dispatch(room);
    }

    /// Whether a socket has woken a task, without blocking. Only for the M that is about to `wait`.
    pub(crate) fn has_events(&self) -> bool {
        self.0.poller.has_events()
    }

    /// Whether there is a socket, or a task that one has woken.
    pub(crate) fn is_expecting(&self) -> bool {
        self.0.poller.is_expecting()
    }

    /// Fails every present and future operation on this reactor's sockets.
    pub(crate) fn shutdown(&self) {
        self.0.poller.shutdown();
    }
}
