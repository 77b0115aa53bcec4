//! [`TcpListener`].

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use socket2::SockRef;

use crate::net::lookup::try_each;
use crate::net::options::socket_options;
use crate::net::reactor::{Direction, Observation};
use crate::net::watched::{Socket, Watched, socket_basics};
use crate::net::{Interest, Ready, TcpSocket, TcpStream, ToSocketAddrs};

/// A TCP socket that accepts connections. The [module](crate::net) has an example.
pub struct TcpListener {
    io: Watched<mio::net::TcpListener>,
}

impl Socket for mio::net::TcpListener {
    type Std = std::net::TcpListener;

    const INTEREST: Interest = Interest::READABLE;

    fn from_std(socket: Self::Std) -> Self {
        Self::from_std(socket)
    }
}

impl TcpListener {
    /// Listens on the first of `addr`'s addresses that can be bound. Port 0 takes a free port,
    /// which [`local_addr`](Self::local_addr) tells.
    ///
    /// The backlog is the longest that the system allows, and on Unix `SO_REUSEADDR` is set so that
    /// a server can restart at once. For other choices use [`TcpSocket`].
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        try_each(addr, |address| async move {
            let socket = TcpSocket::for_address(address)?;
            // On Windows this option would let us take over a port that is in use.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            socket.listen(u32::MAX)
        })
        .await
    }

    /// Waits for a connection, and returns it with the peer's address.
    ///
    /// Any number of tasks may accept at once, and a cancelled call has accepted nothing.
    ///
    /// An error leaves the listener usable. After running out of descriptors the next call waits
    /// for up to 10 ms, so a loop may log the error and go straight on.
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let accept = |seen| self.accept_now(seen);
        self.io.when(Direction::Read, accept).await
    }

    /// [`accept`](Self::accept) for a hand-written future. Only the latest caller is woken.
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(TcpStream, SocketAddr)>> {
        let accept = |seen| self.accept_now(seen);
        self.io.poll_when(cx, Direction::Read, accept)
    }

    fn accept_now(&self, seen: Observation) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = self.io.accept(seen, mio::net::TcpListener::accept)?;
        let io = Watched::new(stream, Ready::WRITABLE)?;
        Ok((TcpStream { io }, peer))
    }

    fn raw(&self) -> SockRef<'_> {
        self.io.raw()
    }
}

socket_basics!(TcpListener, std: std::net::TcpListener, address: SocketAddr, starts: Ready::EMPTY);
socket_options!(TcpListener: ttl);
