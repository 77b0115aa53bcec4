//! [`UnixListener`].

use std::io;
use std::os::unix::net;
use std::path::Path;
use std::task::{Context, Poll};

use super::SocketAddr;
use crate::net::reactor::{Direction, Observation};
use crate::net::watched::{Socket, Watched, socket_basics};
use crate::net::{Interest, Ready, UnixSocket, UnixStream};

/// A Unix socket that accepts connections.
pub struct UnixListener {
    io: Watched<mio::net::UnixListener>,
}

impl Socket for mio::net::UnixListener {
    type Std = net::UnixListener;

    const INTEREST: Interest = Interest::READABLE;

    fn from_std(socket: Self::Std) -> Self {
        Self::from_std(socket)
    }
}

impl UnixListener {
    /// Listens at `path`, where there must be no file yet. Dropping the listener leaves its file.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let socket = UnixSocket::new_stream()?;
        socket.bind(path)?;
        socket.listen(u32::MAX)
    }

    /// [`bind`](Self::bind) to an address.
    pub fn bind_addr(socket_addr: &SocketAddr) -> io::Result<Self> {
        Self::bind(socket_addr.to_path())
    }

    /// Waits for a connection, like [`TcpListener::accept`](crate::net::TcpListener::accept).
    pub async fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        let accept = |seen| self.accept_now(seen);
        self.io.when(Direction::Read, accept).await
    }

    /// [`accept`](Self::accept) for a hand-written future. Only the latest caller is woken.
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(UnixStream, SocketAddr)>> {
        let accept = |seen| self.accept_now(seen);
        self.io.poll_when(cx, Direction::Read, accept)
    }

    fn accept_now(&self, seen: Observation) -> io::Result<(UnixStream, SocketAddr)> {
        let (stream, peer) = self.io.accept(seen, mio::net::UnixListener::accept)?;
        Ok((UnixStream::established(stream)?, peer.into()))
    }
}

socket_basics!(UnixListener, std: net::UnixListener, address: SocketAddr, starts: Ready::EMPTY);
