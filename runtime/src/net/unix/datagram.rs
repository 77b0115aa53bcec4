//! [`UnixDatagram`].

use std::io;
use std::net::Shutdown;
use std::os::unix::net;
use std::path::Path;
use std::task::{Context, Poll};

use socket2::SockAddr;

use super::SocketAddr;
use super::address::to_raw;
use crate::net::datagram::{Datagram, datagram_api};
use crate::net::reactor::Direction::Write;
use crate::net::retry::while_peer_is_full;
use crate::net::watched::{Socket, Watched, socket_basics};
use crate::net::{Ready, UnixSocket};

/// A Unix datagram socket. Unlike UDP it loses nothing: a sender waits for a slow receiver.
pub struct UnixDatagram {
    io: Watched<mio::net::UnixDatagram>,
}

impl Socket for mio::net::UnixDatagram {
    type Std = net::UnixDatagram;

    fn from_std(socket: Self::Std) -> Self {
        Self::from_std(socket)
    }
}

impl Datagram for mio::net::UnixDatagram {
    type Address = SocketAddr;

    const CLOSES: bool = true;

    fn sender(address: Option<SockAddr>) -> io::Result<SocketAddr> {
        SocketAddr::from_raw(address.as_ref())
    }
}

impl UnixDatagram {
    /// A socket at `path`, where there must be no file yet. Dropping the socket leaves its file.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let socket = UnixSocket::new_datagram()?;
        socket.bind(path)?;
        socket.datagram()
    }

    /// A socket with no address, which can send but gets no replies.
    pub fn unbound() -> io::Result<Self> {
        UnixSocket::new_datagram()?.datagram()
    }

    /// Two unnamed sockets, connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = net::UnixDatagram::pair()?;
        Ok((Self::from_std(one)?, Self::from_std(other)?))
    }

    /// Chooses the peer that [`send`](Self::send) sends to, and the only one to receive from.
    pub fn connect<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        self.io.raw().connect(&to_raw(path.as_ref())?)
    }

    /// Sends one datagram to the socket at `target`. A cancelled call has sent nothing.
    ///
    /// The kernel announces room only in the queue of a [connected](Self::connect) peer. While any
    /// other is full, this tries again at intervals that grow to 10 ms.
    pub async fn send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let target = to_raw(target.as_ref())?;
        while_peer_is_full(|| {
            self.io.registration.ensure_watched()?;
            self.io.raw().send_to(buf, &target)
        })
        .await
    }

    /// [`send_to`](Self::send_to) that fails with [`WouldBlock`](io::ErrorKind::WouldBlock) instead
    /// of waiting.
    pub fn try_send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let target = to_raw(target.as_ref())?;
        let send = |_| self.io.raw().send_to(buf, &target);
        self.io.try_now(Write, send)
    }

    /// [`send_to`](Self::send_to) for a hand-written future. See
    /// [`poll_send_ready`](Self::poll_send_ready).
    pub fn poll_send_to<P: AsRef<Path>>(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: P,
    ) -> Poll<io::Result<usize>> {
        let target = to_raw(target.as_ref())?;
        let send = |_| self.io.raw().send_to(buf, &target);
        self.io.poll_when(cx, Write, send)
    }

    /// Closes one or both directions. Once what is queued has been taken, a receive returns 0.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.io.socket().shutdown(how)
    }
}

socket_basics!(UnixDatagram, std: net::UnixDatagram, address: SocketAddr, starts: Ready::WRITABLE);
datagram_api!(UnixDatagram, mio: mio::net::UnixDatagram, address: SocketAddr);
