//! [`AsyncFd`]: readiness for a descriptor that is not one of our sockets.

mod guard;

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::task::{Context, Poll, ready};
use std::{fmt, io};

pub use self::guard::{AsyncFdReadyGuard, AsyncFdReadyMutGuard, TryIoError};
use super::Interest;
use super::reactor::{Author, Borrowed, Direction};

/// Lets tasks wait for any descriptor that the system can poll: a pipe, a terminal, an eventfd, or
/// the socket of a C library. Regular files cannot be polled.
///
/// The descriptor must be non-blocking, and stay open and the same for as long as it is in here.
/// Once its number has changed, waits fail with [`InvalidInput`](io::ErrorKind::InvalidInput).
///
/// Readiness is remembered until an operation fails with
/// [`WouldBlock`](io::ErrorKind::WouldBlock). [`async_io`](Self::async_io) sees to that. With
/// [`readable`](Self::readable) and its like, the guard that they return does.
///
/// ```
/// use std::io::{Read, Write};
/// use gmp::net::{AsyncFd, Interest};
///
/// # gmp::block_on(async {
/// let (ours, mut theirs) = std::os::unix::net::UnixStream::pair()?;
/// ours.set_nonblocking(true)?;
/// let ours = AsyncFd::new(ours)?;
///
/// theirs.write_all(b"hi")?;
/// let mut buf = [0; 8];
/// let len = ours.async_io(Interest::READABLE, |mut ours| ours.read(&mut buf)).await?;
/// assert_eq!(&buf[..len], b"hi");
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub struct AsyncFd<T: AsRawFd> {
    // First, so that the descriptor is still open when it is deregistered.
    watch: Borrowed,
    inner: T,
}

const BOTH: Interest = Interest::READABLE.add(Interest::WRITABLE);

impl<T: AsRawFd> AsyncFd<T> {
    /// Has the current runtime watch `inner` for reading and writing.
    pub fn new(inner: T) -> io::Result<Self> {
        Self::with_interest(inner, BOTH)
    }

    /// Has the current runtime watch `inner` for `interest` only.
    pub fn with_interest(inner: T, interest: Interest) -> io::Result<Self> {
        Ok(Self::try_with_interest(inner, interest)?)
    }

    /// [`new`](Self::new) that gives `inner` back if it fails.
    pub fn try_new(inner: T) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::try_with_interest(inner, BOTH)
    }

    /// [`with_interest`](Self::with_interest) that gives `inner` back if it fails.
    pub fn try_with_interest(
        inner: T,
        interest: Interest,
    ) -> Result<Self, AsyncFdRegisterError<T>> {
        match Borrowed::new(inner.as_raw_fd(), interest) {
            Ok(watch) => Ok(Self { watch, inner }),
            Err(cause) => Err(AsyncFdRegisterError { inner, cause }),
        }
    }

    /// [`try_new`](Self::try_new), under tokio's other name for it.
    ///
    /// # Safety
    /// The descriptor must stay open and the same for as long as it is in the `AsyncFd`.
    pub unsafe fn register(inner: T) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::try_new(inner)
    }

    /// [`try_with_interest`](Self::try_with_interest), under tokio's other name for it.
    ///
    /// # Safety
    /// As for [`register`](Self::register).
    pub unsafe fn register_with_interest(
        inner: T,
        interest: Interest,
    ) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::try_with_interest(inner, interest)
    }

    /// The value that holds the descriptor.
    pub fn get_ref(&self) -> &T {
        &self.inner
    }

    /// The value that holds the descriptor.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// Stops watching, and returns the value that holds the descriptor.
    pub fn into_inner(self) -> T {
        self.inner
    }

    /// Runs `call` if the descriptor is ready for `interest`, and otherwise fails with
    /// [`WouldBlock`](io::ErrorKind::WouldBlock). If `call` fails so, the readiness is forgotten.
    pub fn try_io<R>(
        &self,
        interest: Interest,
        call: impl FnOnce(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let registration = self.watch.of(&self.inner)?;
        registration.try_io(interest, Author::User, |_| call(&self.inner))
    }

    /// [`try_io`](Self::try_io) with mutable access.
    pub fn try_io_mut<R>(
        &mut self,
        interest: Interest,
        call: impl FnOnce(&mut T) -> io::Result<R>,
    ) -> io::Result<R> {
        let registration = self.watch.of(&self.inner)?;
        registration.try_io(interest, Author::User, |_| call(&mut self.inner))
    }

    /// Repeats [`try_io`](Self::try_io), waiting in between, until `call` does not block.
    pub async fn async_io<R>(
        &self,
        interest: Interest,
        mut call: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let (registration, call) = (self.watch.of(&self.inner)?, |_| call(&self.inner));
        registration.io(interest, Author::User, call).await
    }

    /// [`async_io`](Self::async_io) with mutable access.
    pub async fn async_io_mut<R>(
        &mut self,
        interest: Interest,
        mut call: impl FnMut(&mut T) -> io::Result<R>,
    ) -> io::Result<R> {
        let (registration, call) = (self.watch.of(&self.inner)?, |_| call(&mut self.inner));
        registration.io(interest, Author::User, call).await
    }
}

/// The five ways to wait for a `$guard`, through `&self` or `&mut self`.
macro_rules! wait_methods {
    (
        $guard:ident, $($mut:ident)?:
        $ready:ident, $readable:ident, $writable:ident, $poll_read:ident, $poll_write:ident
    ) => {
        impl<T: AsRawFd> AsyncFd<T> {
            /// Waits until the descriptor is ready for any of `interest`. Cancelling loses nothing.
            pub async fn $ready(&$($mut)? self, interest: Interest) -> io::Result<$guard<'_, T>> {
                let seen = self.watch.of(&self.inner)?.ready(interest).await?;
                Ok($guard::new(self, seen, interest))
            }

            /// Waits until there may be something to read.
            pub async fn $readable(&$($mut)? self) -> io::Result<$guard<'_, T>> {
                self.$ready(Interest::READABLE).await
            }

            /// Waits until there may be room to write.
            pub async fn $writable(&$($mut)? self) -> io::Result<$guard<'_, T>> {
                self.$ready(Interest::WRITABLE).await
            }

            /// Polls for something to read. Only the latest task to do so is woken.
            pub fn $poll_read<'a>(
                &'a $($mut)? self,
                cx: &mut Context<'_>,
            ) -> Poll<io::Result<$guard<'a, T>>> {
                let seen = ready!(self.watch.of(&self.inner)?.poll_ready(cx, Direction::Read))?;
                Poll::Ready(Ok($guard::new(self, seen, Interest::READABLE)))
            }

            /// Polls for room to write. Only the latest task to do so is woken.
            pub fn $poll_write<'a>(
                &'a $($mut)? self,
                cx: &mut Context<'_>,
            ) -> Poll<io::Result<$guard<'a, T>>> {
                let seen = ready!(self.watch.of(&self.inner)?.poll_ready(cx, Direction::Write))?;
                Poll::Ready(Ok($guard::new(self, seen, Interest::WRITABLE)))
            }
        }
    };
}

wait_methods!(AsyncFdReadyGuard,: ready, readable, writable, poll_read_ready, poll_write_ready);
wait_methods! {
    AsyncFdReadyMutGuard, mut:
    ready_mut, readable_mut, writable_mut, poll_read_ready_mut, poll_write_ready_mut
}

impl<T: AsRawFd> AsRawFd for AsyncFd<T> {
    fn as_raw_fd(&self) -> RawFd {
        self.inner.as_raw_fd()
    }
}

impl<T: AsRawFd + AsFd> AsFd for AsyncFd<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inner.as_fd()
    }
}

impl<T: AsRawFd + fmt::Debug> fmt::Debug for AsyncFd<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AsyncFd").field(&self.inner).finish()
    }
}

/// The runtime could not watch a descriptor. This holds the value that was passed in.
#[derive(thiserror::Error)]
#[error("cannot watch the descriptor: {cause}")]
pub struct AsyncFdRegisterError<T> {
    inner: T,
    cause: io::Error,
}

impl<T> AsyncFdRegisterError<T> {
    /// The value that was passed in, and what went wrong.
    pub fn into_parts(self) -> (T, io::Error) {
        (self.inner, self.cause)
    }
}

impl<T> fmt::Debug for AsyncFdRegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl<T> From<AsyncFdRegisterError<T>> for io::Error {
    fn from(error: AsyncFdRegisterError<T>) -> Self {
        error.cause
    }
}
