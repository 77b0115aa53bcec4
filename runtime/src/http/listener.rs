//! Where connections come from.

use std::io;

use crate::net::{TcpListener, TcpStream};

/// A source of connections for [`serve`](super::serve()).
pub trait Listener: Send + 'static {
    /// A connection.
    type Io: Send + 'static;

    /// What is known of the peer. A make-service is called with it, so axum's `ConnectInfo` can be
    /// any type that is `Connected<Addr>`.
    type Addr: Send + 'static;

    /// Waits for a connection. After an error the server pauses, and calls this again.
    ///
    /// No other connection is accepted meanwhile, so leave any exchange with the peer to
    /// [`Serve::with_handshake`](super::Serve::with_handshake).
    fn accept(&mut self) -> impl Future<Output = io::Result<(Self::Io, Self::Addr)>> + Send;

    /// The address that it listens on.
    fn local_addr(&self) -> io::Result<Self::Addr>;
}

/// Its connections have `TCP_NODELAY`: hyper gathers its own writes, and Nagle's algorithm would
/// hold back the end of a streamed response.
impl Listener for TcpListener {
    type Io = TcpStream;
    type Addr = std::net::SocketAddr;

    async fn accept(&mut self) -> io::Result<(Self::Io, Self::Addr)> {
        let (stream, peer) = Self::accept(self).await?;
        // It fails only on a connection that is broken already, as its first read will tell.
        let _ = stream.set_nodelay(true);
        Ok((stream, peer))
    }

    fn local_addr(&self) -> io::Result<Self::Addr> {
        Self::local_addr(self)
    }
}

#[cfg(unix)]
impl Listener for crate::net::UnixListener {
    type Io = crate::net::UnixStream;
    type Addr = crate::net::unix::SocketAddr;

    async fn accept(&mut self) -> io::Result<(Self::Io, Self::Addr)> {
        Self::accept(self).await
    }

    fn local_addr(&self) -> io::Result<Self::Addr> {
        Self::local_addr(self)
    }
}
