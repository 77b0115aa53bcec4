//! [`TcpStream`].

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use socket2::SockRef;
use tokio::io::ReadBuf;

use crate::net::lookup::try_each;
use crate::net::options::socket_options;
use crate::net::reactor::Direction;
use crate::net::stream::{Stream, stream_api};
use crate::net::watched::{Receive, Socket, Watched, socket_basics};
use crate::net::{Ready, ToSocketAddrs};

/// A TCP connection. The [module](crate::net) has an example.
///
/// Read and write it with [`AsyncReadExt`](crate::io::AsyncReadExt) and
/// [`AsyncWriteExt`](crate::io::AsyncWriteExt), whose `shutdown` gives the peer end-of-stream.
/// Dropping it closes the connection.
pub struct TcpStream {
    pub(super) io: Watched<mio::net::TcpStream>,
}

impl Socket for mio::net::TcpStream {
    type Std = std::net::TcpStream;

    /// A read must know of urgent data, to tell why it was short.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    const INTEREST: crate::net::Interest = {
        use crate::net::Interest;
        Interest::READABLE
            .add(Interest::WRITABLE)
            .add(Interest::PRIORITY)
    };

    fn from_std(socket: Self::Std) -> Self {
        Self::from_std(socket)
    }
}

impl Stream for mio::net::TcpStream {
    const SHORT_MEANS_EXHAUSTED: bool = cfg!(any(target_os = "linux", target_os = "android"));
}

impl TcpStream {
    /// Connects to each of `addr`'s addresses in turn until one answers, or else returns the last
    /// error. To limit the wait, use [`timeout`](crate::time::timeout).
    pub async fn connect<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        try_each(addr, |address| async move {
            let io = Watched::connected(mio::net::TcpStream::connect(address)?).await?;
            Ok(Self { io })
        })
        .await
    }

    /// Waits for data and copies it to `buf`, but leaves it to be read again.
    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        let peek = |_| Ok(self.io.receive(Receive::Peek, &mut *buf)?.len);
        self.io.when(Direction::Read, peek).await
    }

    /// [`peek`](Self::peek) for a hand-written future. See
    /// [`poll_read_ready`](Self::poll_read_ready).
    pub fn poll_peek(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<usize>> {
        let peek = |_| Ok(self.io.receive(Receive::Peek, &mut *buf)?.len);
        self.io.poll_when(cx, Direction::Read, peek)
    }

    fn raw(&self) -> SockRef<'_> {
        self.io.raw()
    }
}

// A stream from `std` may still be connecting, and must not look writable until it has.
socket_basics!(TcpStream, std: std::net::TcpStream, address: SocketAddr, starts: Ready::EMPTY);
stream_api!(TcpStream, mio: mio::net::TcpStream, address: SocketAddr);
socket_options!(TcpStream: nodelay, quickack, keepalive, linger, ttl, buffer_sizes);

macro_rules! peek_methods {
    ($($half:ty),*) => {$(
        impl $half {
            /// See [`TcpStream::peek`].
            pub async fn peek(&mut self, buf: &mut [u8]) -> io::Result<usize> {
                self.stream.peek(buf).await
            }

            /// See [`TcpStream::poll_peek`].
            pub fn poll_peek(
                &mut self,
                cx: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<usize>> {
                self.stream.poll_peek(cx, buf)
            }
        }
    )*};
}

peek_methods!(ReadHalf<'_>, OwnedReadHalf);
