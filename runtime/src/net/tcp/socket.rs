//! [`TcpSocket`].

use std::io;
use std::net::SocketAddr;

use socket2::{Domain, Protocol, Socket, Type};

use crate::net::options::socket_options;
use crate::net::unconnected::{listen, owned_descriptor_traits, start_connecting};
use crate::net::watched::Watched;
use crate::net::{TcpListener, TcpStream};

/// A TCP socket that is not yet a listener or a stream, for options that must be set before then.
///
/// ```
/// # gmp::block_on(async {
/// let socket = gmp::net::TcpSocket::new_v4()?;
/// socket.set_recv_buffer_size(1 << 20)?;
/// socket.bind(([127, 0, 0, 1], 0).into())?;
/// let listener = socket.listen(1024)?;
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Debug)]
pub struct TcpSocket {
    socket: Socket,
}

impl TcpSocket {
    /// A new IPv4 socket.
    pub fn new_v4() -> io::Result<Self> {
        Self::new(Domain::IPV4)
    }

    /// A new IPv6 socket.
    pub fn new_v6() -> io::Result<Self> {
        Self::new(Domain::IPV6)
    }

    pub(super) fn for_address(address: SocketAddr) -> io::Result<Self> {
        Self::new(Domain::for_address(address))
    }

    fn new(domain: Domain) -> io::Result<Self> {
        let socket = Socket::new(domain, Type::STREAM, Some(Protocol::TCP))?;
        Ok(Self { socket })
    }

    /// Adopts a socket that was made elsewhere and is not yet connected.
    pub fn from_std_stream(std_stream: std::net::TcpStream) -> Self {
        let socket = std_stream.into();
        Self { socket }
    }

    /// Chooses the address to listen on or to connect from.
    pub fn bind(&self, addr: SocketAddr) -> io::Result<()> {
        self.socket.bind(&addr.into())
    }

    /// Connects to `addr`.
    pub async fn connect(self, addr: SocketAddr) -> io::Result<TcpStream> {
        start_connecting(&self.socket, &addr.into())?;
        let io = Watched::connected(mio::net::TcpStream::from_std(self.socket.into())).await?;
        Ok(TcpStream { io })
    }

    /// Starts to listen, with room for `backlog` connections that are not yet accepted.
    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        TcpListener::from_std(listen(self.socket, backlog)?)
    }

    /// The address that this socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        let address = self.socket.local_addr()?.as_socket();
        address.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, "not an IP socket"))
    }

    /// Returns and clears the socket's pending error (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.socket.take_error()
    }

    fn raw(&self) -> &Socket {
        &self.socket
    }
}

socket_options! {
    TcpSocket: reuse, nodelay, keepalive, linger, buffer_sizes, traffic_class, only_v6, device
}
owned_descriptor_traits!(TcpSocket);
