//! The guards through which the user of an [`AsyncFd`] says that readiness is used up.

use std::io;
use std::os::fd::AsRawFd;

use super::AsyncFd;
use crate::net::reactor::{Author, Observation, would_block};
use crate::net::{Interest, Ready};

/// The operation given to a guard's `try_io` would have blocked. Wait for readiness again.
#[derive(Debug, thiserror::Error)]
#[error("the operation would block")]
pub struct TryIoError(());

macro_rules! guard {
    ($(#[$doc:meta])* $guard:ident $($mut:ident)?) => {
        $(#[$doc])*
        ///
        /// Dropping it leaves the descriptor ready, so the next wait ends at once.
        #[derive(Debug)]
        #[must_use = "call `try_io`, `clear_ready` or `retain_ready`"]
        pub struct $guard<'a, T: AsRawFd> {
            async_fd: &'a $($mut)? AsyncFd<T>,
            seen: Observation,
            ready: Ready,
        }

        impl<'a, T: AsRawFd> $guard<'a, T> {
            pub(super) fn new(
                async_fd: &'a $($mut)? AsyncFd<T>,
                seen: Observation,
                interest: Interest,
            ) -> Self {
                let ready = seen.ready() & interest.satisfied_by();
                Self { async_fd, seen, ready }
            }

            /// What the descriptor was ready for, less what has been cleared through this guard.
            pub fn ready(&self) -> Ready {
                self.ready
            }

            /// Says that an operation has blocked, so that the next wait is for a new event.
            ///
            /// An event that came after this guard was made is kept, and so is a close.
            pub fn clear_ready(&mut self) {
                self.clear_ready_matching(Ready::ALL);
            }

            /// [`clear_ready`](Self::clear_ready) for some states only: after a wait for several
            /// interests, clear just the one that blocked.
            pub fn clear_ready_matching(&mut self, ready: Ready) {
                let used_up = Author::User.disproves(self.ready & ready);
                self.async_fd.watch.registration().clear(self.seen, used_up);
                self.ready = self.ready - ready;
            }

            /// Does nothing, and shows the reader that the readiness is kept on purpose.
            pub fn retain_ready(&mut self) {}

            fn clear_if_blocked<R>(
                &mut self,
                result: io::Result<R>,
            ) -> Result<io::Result<R>, TryIoError> {
                if would_block(&result) {
                    self.clear_ready();
                    return Err(TryIoError(()));
                }
                Ok(result)
            }
        }
    };
}

guard! {
    /// Says that an [`AsyncFd`] was ready.
    AsyncFdReadyGuard
}

guard! {
    /// Says that an [`AsyncFd`] was ready, and gives mutable access to it.
    AsyncFdReadyMutGuard mut
}

impl<'a, T: AsRawFd> AsyncFdReadyGuard<'a, T> {
    /// Runs `call`, and [clears](Self::clear_ready) the readiness if it would block.
    pub fn try_io<R>(
        &mut self,
        call: impl FnOnce(&'a AsyncFd<T>) -> io::Result<R>,
    ) -> Result<io::Result<R>, TryIoError> {
        self.clear_if_blocked(call(self.async_fd))
    }

    /// The `AsyncFd`.
    pub fn get_ref(&self) -> &'a AsyncFd<T> {
        self.async_fd
    }

    /// The value that holds the descriptor.
    pub fn get_inner(&self) -> &'a T {
        self.async_fd.get_ref()
    }
}

impl<T: AsRawFd> AsyncFdReadyMutGuard<'_, T> {
    /// Runs `call`, and [clears](Self::clear_ready) the readiness if it would block.
    pub fn try_io<R>(
        &mut self,
        call: impl FnOnce(&mut AsyncFd<T>) -> io::Result<R>,
    ) -> Result<io::Result<R>, TryIoError> {
        let result = call(self.async_fd);
        self.clear_if_blocked(result)
    }

    /// The `AsyncFd`.
    pub fn get_ref(&self) -> &AsyncFd<T> {
        self.async_fd
    }

    /// The `AsyncFd`.
    pub fn get_mut(&mut self) -> &mut AsyncFd<T> {
        self.async_fd
    }

    /// The value that holds the descriptor.
    pub fn get_inner(&self) -> &T {
        self.async_fd.get_ref()
    }

    /// The value that holds the descriptor.
    pub fn get_inner_mut(&mut self) -> &mut T {
        self.async_fd.get_mut()
    }
}
