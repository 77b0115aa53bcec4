//! [`Watched`], the core of every socket type, and the methods and traits that they all share.
//!
//! Each public type is a `Watched` of mio's type in a field named `io`. Methods that several of them
//! have are written once, with their documentation, in a macro.

use std::io;
#[cfg(unix)]
use std::os::fd::AsFd as AsOsSocket;
#[cfg(windows)]
use std::os::windows::io::AsSocket as AsOsSocket;
use std::task::{Context, Poll};

use bytes::BufMut;
use mio::event::Source;
use socket2::{SockAddr, SockRef};

use super::reactor::{Author, Direction, Observation, Registration};
use super::{Interest, Ready, hot_calls};

/// One of mio's sockets.
pub(super) trait Socket: Source + AsOsSocket + Sized {
    /// The same socket in `std`.
    type Std: AsOsSocket + From<Self>;

    /// What the kernel is asked to report.
    const INTEREST: Interest = Interest::READABLE.add(Interest::WRITABLE);

    fn from_std(socket: Self::Std) -> Self;
}

/// A socket that carries data, unlike a listener.
pub(super) trait Transport: Socket {
    /// Runs a system call that does not go through mio. On Windows, mio must see it block.
    fn bypass<R>(&self, call: impl FnOnce() -> io::Result<R>) -> io::Result<R>;
}

/// A non-blocking socket that a reactor watches.
#[derive(Debug)]
pub(super) struct Watched<S: Socket> {
    /// `None` only on the way out of `into_std`.
    socket: Option<S>,
    pub(super) registration: Registration,
}

impl<S: Socket> Watched<S> {
    /// Watches a socket that is known to be `ready`, which saves waiting for its first event.
    pub(super) fn new(mut socket: S, ready: Ready) -> io::Result<Self> {
        let registration = Registration::new(&mut socket, ready)?;
        Ok(Self {
            socket: Some(socket),
            registration,
        })
    }

    pub(super) fn from_std(socket: S::Std, ready: Ready) -> io::Result<Self> {
        SockRef::from(&socket).set_nonblocking(true)?;
        Self::new(S::from_std(socket), ready)
    }

    pub(super) fn into_std(mut self) -> io::Result<S::Std> {
        let mut socket = self.socket.take().expect("taken only here");
        self.registration.deregister(&mut socket)?;
        Ok(socket.into())
    }

    #[inline]
    pub(super) fn socket(&self) -> &S {
        self.socket.as_ref().expect("taken only by `into_std`")
    }

    /// The socket with all the system calls that mio leaves out.
    #[inline]
    pub(super) fn raw(&self) -> SockRef<'_> {
        SockRef::from(self.socket())
    }

    pub(super) async fn ready(&self, interest: Interest) -> io::Result<Ready> {
        let seen = self.registration.ready(interest).await?;
        Ok(seen.ready() & interest.satisfied_by())
    }

    pub(super) fn poll_ready(&self, cx: &mut Context<'_>, side: Direction) -> Poll<io::Result<()>> {
        self.registration.poll_ready(cx, side).map_ok(drop)
    }

    /// Repeats one of our own system calls until it does not block.
    #[inline]
    pub(super) fn when<R>(
        &self,
        side: Direction,
        call: impl FnMut(Observation) -> io::Result<R>,
    ) -> impl Future<Output = io::Result<R>> {
        self.registration.io(side.interest(), Author::Ours, call)
    }

    /// [`when`](Self::when) for a `poll_*` method.
    #[inline]
    pub(super) fn poll_when<R>(
        &self,
        cx: &mut Context<'_>,
        side: Direction,
        call: impl FnMut(Observation) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.registration.poll_io(cx, side, call)
    }

    /// [`when`](Self::when) for a `try_*` method.
    #[inline]
    pub(super) fn try_now<R>(
        &self,
        side: Direction,
        call: impl FnOnce(Observation) -> io::Result<R>,
    ) -> io::Result<R> {
        self.registration
            .try_io(side.interest(), Author::Ours, call)
    }
}

/// Which system call [`Watched::receive`] makes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Receive {
    Take,
    TakeFrom,
    Peek,
    PeekFrom,
}

/// The outcome of [`Watched::receive`].
#[derive(Debug, Default)]
pub(super) struct Received {
    pub(super) len: usize,
    /// Whether there was room for more.
    pub(super) short: bool,
    pub(super) sender: Option<SockAddr>,
}

impl<S: Transport> Watched<S> {
    /// Appends to `buf`, which need not be initialised: a slice, a `ReadBuf` or a growable buffer.
    #[inline(always)]
    pub(super) fn receive(&self, how: Receive, mut buf: impl BufMut) -> io::Result<Received> {
        // SAFETY: the slice goes only to the socket2 and rustix calls below, which never read it
        // and promise to write only initialised bytes.
        let room = unsafe { buf.chunk_mut().as_uninit_slice_mut() };
        let (socket, capacity) = (self.raw(), room.len());
        let (len, sender) = self.socket().bypass(|| match how {
            Receive::Take => hot_calls::recv(self.socket(), room).map(|len| (len, None)),
            Receive::Peek => socket.peek(room).map(|len| (len, None)),
            Receive::TakeFrom => socket.recv_from(room).map(|(len, from)| (len, Some(from))),
            Receive::PeekFrom => socket.peek_from(room).map(|(len, from)| (len, Some(from))),
        })?;
        // SAFETY: the kernel has written `len` bytes at the start of the chunk. Without
        // `MSG_TRUNC` it never reports more than it wrote.
        unsafe { buf.advance_mut(len) };
        let short = len < capacity;
        Ok(Received { len, short, sender })
    }
}

impl<S: Socket> Drop for Watched<S> {
    fn drop(&mut self) {
        if let Some(socket) = &mut self.socket {
            // Nobody is left to tell, and the reactor ignores the events of a removed socket.
            let _ = self.registration.deregister(socket);
        }
    }
}

/// Lends out the descriptor of `$this`, which is `$socket`.
macro_rules! descriptor_traits {
    ($type:ty, |$this:ident| $socket:expr) => {
        #[cfg(unix)]
        impl std::os::fd::AsFd for $type {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                let $this = self;
                $socket.as_fd()
            }
        }

        #[cfg(unix)]
        impl std::os::fd::AsRawFd for $type {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                std::os::fd::AsFd::as_fd(self).as_raw_fd()
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsSocket for $type {
            fn as_socket(&self) -> std::os::windows::io::BorrowedSocket<'_> {
                let $this = self;
                $socket.as_socket()
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsRawSocket for $type {
            fn as_raw_socket(&self) -> std::os::windows::io::RawSocket {
                std::os::windows::io::AsSocket::as_socket(self).as_raw_socket()
            }
        }
    };
}

/// What every socket type has. One that comes from `std` is taken to be `$ready`.
macro_rules! socket_basics {
    ($type:ty, std: $std:ty, address: $address:ty, starts: $ready:expr) => {
        impl $type {
            /// Moves a socket from `std` onto the current runtime, and makes it non-blocking.
            pub fn from_std(socket: $std) -> std::io::Result<Self> {
                let io = $crate::net::watched::Watched::from_std(socket, $ready)?;
                Ok(Self { io })
            }

            /// Takes the socket off its runtime, even one that has shut down.
            ///
            /// It stays non-blocking until you call `set_nonblocking(false)`.
            pub fn into_std(self) -> std::io::Result<$std> {
                self.io.into_std()
            }

            /// The address that this socket is bound to.
            pub fn local_addr(&self) -> std::io::Result<$address> {
                self.io.socket().local_addr().map(<$address>::from)
            }

            /// Returns and clears the socket's pending error (`SO_ERROR`).
            pub fn take_error(&self) -> std::io::Result<Option<std::io::Error>> {
                self.io.socket().take_error()
            }
        }

        impl TryFrom<$std> for $type {
            type Error = std::io::Error;

            fn try_from(socket: $std) -> std::io::Result<Self> {
                Self::from_std(socket)
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(self.io.socket(), f)
            }
        }

        $crate::net::watched::descriptor_traits!($type, |this| this.io.socket());
    };
}

/// What streams and datagram sockets have in common. `$mio` is the type inside.
macro_rules! transport_basics {
    ($type:ty, mio: $mio:ty, address: $address:ty, poll: $poll_read:ident, $poll_write:ident) => {
        const _: () = {
            use std::io;
            use std::task::{Context, Poll};

            use $crate::net::reactor::{Author, Direction};
            use $crate::net::watched::Transport;
            use $crate::net::{Interest, Ready};

            impl Transport for $mio {
                #[inline]
                fn bypass<R>(&self, call: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
                    self.try_io(call)
                }
            }

            impl $type {
                /// The address that this socket is connected to.
                pub fn peer_addr(&self) -> io::Result<$address> {
                    self.io.socket().peer_addr().map(<$address>::from)
                }

                /// Waits until the socket is ready for any of `interest`, and says for what.
                ///
                /// Follow it with a `try_*` method, and wait again if that fails with
                /// [`WouldBlock`](io::ErrorKind::WouldBlock). Any number of tasks may wait at
                /// once, and cancelling loses nothing.
                pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
                    self.io.ready(interest).await
                }

                /// Waits until there may be something to read. See [`ready`](Self::ready).
                pub async fn readable(&self) -> io::Result<()> {
                    self.ready(Interest::READABLE).await.map(drop)
                }

                /// Waits until there may be room to write. See [`ready`](Self::ready).
                pub async fn writable(&self) -> io::Result<()> {
                    self.ready(Interest::WRITABLE).await.map(drop)
                }

                /// [`readable`](Self::readable) for a hand-written future. Of all the `poll_*`
                /// calls that read, only the latest is woken.
                pub fn $poll_read(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                    self.io.poll_ready(cx, Direction::Read)
                }

                /// [`writable`](Self::writable) for a hand-written future. Of all the `poll_*`
                /// calls that write, only the latest is woken.
                pub fn $poll_write(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                    self.io.poll_ready(cx, Direction::Write)
                }

                /// Runs your own system call on the socket, if it is ready for `interest`.
                ///
                /// `call` must fail with [`WouldBlock`](io::ErrorKind::WouldBlock) only when the
                /// kernel did: the socket then counts as not ready until its next event.
                pub fn try_io<R>(
                    &self,
                    interest: Interest,
                    call: impl FnOnce() -> io::Result<R>,
                ) -> io::Result<R> {
                    let call = |_| self.io.socket().bypass(call);
                    self.io.registration.try_io(interest, Author::User, call)
                }

                /// Repeats [`try_io`](Self::try_io), waiting in between, until `call` does not
                /// block.
                pub async fn async_io<R>(
                    &self,
                    interest: Interest,
                    mut call: impl FnMut() -> io::Result<R>,
                ) -> io::Result<R> {
                    let call = |_| self.io.socket().bypass(&mut call);
                    self.io.registration.io(interest, Author::User, call).await
                }
            }
        };
    };
}

pub(super) use {descriptor_traits, socket_basics, transport_basics};
