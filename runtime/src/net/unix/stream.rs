//! [`UnixStream`].

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net;
use std::path::Path;

use super::{SocketAddr, UCred};
use crate::net::stream::{Stream, stream_api};
use crate::net::watched::{Socket, Watched, socket_basics};
use crate::net::{Ready, UnixSocket};

/// A connection between two Unix sockets, used like a [`TcpStream`](crate::net::TcpStream).
pub struct UnixStream {
    pub(super) io: Watched<mio::net::UnixStream>,
}

impl Socket for mio::net::UnixStream {
    type Std = net::UnixStream;

    fn from_std(socket: Self::Std) -> Self {
        Self::from_std(socket)
    }
}

impl Stream for mio::net::UnixStream {
    /// A read also stops after a message that carried descriptors.
    const SHORT_MEANS_EXHAUSTED: bool = false;
}

impl UnixStream {
    /// Connects to the listener at `path`, waiting for room if its backlog is full.
    pub async fn connect<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        UnixSocket::new_stream()?.connect(path).await
    }

    /// [`connect`](Self::connect) to an address.
    pub async fn connect_addr(socket_addr: &SocketAddr) -> io::Result<Self> {
        Self::connect(socket_addr.to_path()).await
    }

    /// Two unnamed streams, connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = mio::net::UnixStream::pair()?;
        Ok((Self::established(one)?, Self::established(other)?))
    }

    /// Who is at the other end.
    pub fn peer_cred(&self) -> io::Result<UCred> {
        UCred::of_peer(self.as_fd())
    }

    pub(super) fn established(stream: mio::net::UnixStream) -> io::Result<Self> {
        let io = Watched::new(stream, Ready::WRITABLE)?;
        Ok(Self { io })
    }
}

socket_basics!(UnixStream, std: net::UnixStream, address: SocketAddr, starts: Ready::EMPTY);
stream_api!(UnixStream, mio: mio::net::UnixStream, address: SocketAddr);
