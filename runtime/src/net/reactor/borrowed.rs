//! Watching a descriptor that the user can close or replace behind our back.
//!
//! The kernel is told to stop watching by number, and a closed descriptor's number goes to the next
//! one opened. So the reactor remembers who borrowed each number. Whoever registers that number next
//! cancels the loan, and only a loan that still stands is deregistered. A number that nobody has
//! registered since is unknown to this poller, and to deregister it does nothing.
//!
//! Turned down: watching a duplicate. It would double the descriptors used, and closing it would
//! release the process's `fcntl` locks on the file.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, RawFd};

use gmp_scheduler::primitives::Mutex;
use mio::unix::SourceFd;

use super::Registration;
use super::poller::Token;
use crate::net::{Interest, Ready};

/// Locked across a borrower's system calls, so that the kernel's list and this one agree.
#[derive(Debug, Default)]
pub(super) struct Loans(Mutex<BTreeMap<RawFd, Token>>);

impl Loans {
    /// To be called before a socket of our own is registered under `number`.
    pub(super) fn cancel(&self, number: RawFd) {
        self.0.lock().remove(&number);
    }
}

/// A registration that ends by itself.
pub(crate) struct Borrowed {
    number: RawFd,
    registration: Registration,
}

impl Borrowed {
    pub(crate) fn new(number: RawFd, interest: Interest) -> io::Result<Self> {
        let registration = Registration::vacant(Ready::EMPTY)?;
        let mut loans = registration.reactor.0.loans.0.lock();
        registration.register(&mut SourceFd(&number), interest)?;
        loans.insert(number, registration.token);
        drop(loans);
        Ok(Self {
            number,
            registration,
        })
    }

    #[inline]
    pub(crate) fn registration(&self) -> &Registration {
        &self.registration
    }

    /// The registration, unless `owner` now has a descriptor that no event will ever come for.
    #[inline]
    pub(crate) fn of(&self, owner: &impl AsRawFd) -> io::Result<&Registration> {
        match owner.as_raw_fd() {
            now if now == self.number => Ok(&self.registration),
            now => Err(replaced(self.number, now)),
        }
    }
}

#[cold]
fn replaced(watched: RawFd, now: RawFd) -> io::Error {
    let problem =
        format!("descriptor {watched} was replaced by {now}: make a new `AsyncFd` for it");
    io::Error::new(io::ErrorKind::InvalidInput, problem)
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        let mut loans = self.registration.reactor.0.loans.0.lock();
        if loans.get(&self.number) == Some(&self.registration.token) {
            loans.remove(&self.number);
            // It fails only if the descriptor was closed, and the reactor ignores its late events.
            let _ = self.registration.deregister(&mut SourceFd(&self.number));
        }
    }
}
