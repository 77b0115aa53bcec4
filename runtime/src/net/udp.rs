//! [`UdpSocket`].

use std::future::ready;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};

use socket2::{SockAddr, SockRef};

use super::datagram::{Datagram, datagram_api, receive_methods};
use super::lookup::try_each;
use super::options::socket_options;
use super::reactor::Direction::{Read, Write};
use super::watched::{Socket, Transport, Watched, socket_basics};
use super::{Ready, ToSocketAddrs};

type Inner = mio::net::UdpSocket;

/// A UDP socket. All its methods take `&self`, so tasks share one through an `Arc`.
///
/// ```
/// use gmp::net::UdpSocket;
///
/// # gmp::block_on(async {
/// let server = UdpSocket::bind("127.0.0.1:0").await?;
/// let client = UdpSocket::bind("127.0.0.1:0").await?;
/// client.send_to(b"ping", server.local_addr()?).await?;
///
/// let mut buf = [0; 1500];
/// let (len, sender) = server.recv_from(&mut buf).await?;
/// assert_eq!((&buf[..len], sender), (&b"ping"[..], client.local_addr()?));
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub struct UdpSocket {
    io: Watched<Inner>,
}

impl Socket for Inner {
    type Std = std::net::UdpSocket;

    fn from_std(socket: Self::Std) -> Self {
        Self::from_std(socket)
    }
}

impl Datagram for Inner {
    type Address = SocketAddr;

    const CLOSES: bool = false;

    fn sender(address: Option<SockAddr>) -> io::Result<SocketAddr> {
        let address = address.and_then(|address| address.as_socket());
        address
            .ok_or_else(|| io::Error::new(ErrorKind::InvalidData, "the sender has no IP address"))
    }
}

impl UdpSocket {
    /// Binds the first of `addr`'s addresses that can be bound. Port 0 takes a free port.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        let socket = try_each(addr, |address| ready(Inner::bind(address))).await?;
        let io = Watched::new(socket, Ready::WRITABLE)?;
        Ok(Self { io })
    }

    /// Chooses the peer that [`send`](Self::send) sends to, and the only one to receive from.
    ///
    /// If nothing listens there, a later call may fail with
    /// [`ConnectionRefused`](ErrorKind::ConnectionRefused). A waiting receive is woken for that.
    pub async fn connect<A: ToSocketAddrs>(&self, addr: A) -> io::Result<()> {
        try_each(addr, |address| ready(self.io.socket().connect(address))).await
    }

    /// Sends one datagram to the first of `addr`'s addresses that this socket can send to.
    ///
    /// A cancelled call has sent nothing.
    pub async fn send_to<A: ToSocketAddrs>(&self, buf: &[u8], addr: A) -> io::Result<usize> {
        let send = |to| move |_| self.io.socket().send_to(buf, to);
        try_each(addr, |address| self.io.when(Write, send(address))).await
    }

    /// [`send_to`](Self::send_to) that fails with [`WouldBlock`](ErrorKind::WouldBlock) instead of
    /// waiting.
    pub fn try_send_to(&self, buf: &[u8], target: SocketAddr) -> io::Result<usize> {
        let send = |_| self.io.socket().send_to(buf, target);
        self.io.try_now(Write, send)
    }

    /// [`send_to`](Self::send_to) for a hand-written future. See
    /// [`poll_send_ready`](Self::poll_send_ready).
    pub fn poll_send_to(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: SocketAddr,
    ) -> Poll<io::Result<usize>> {
        let send = |_| self.io.socket().send_to(buf, target);
        self.io.poll_when(cx, Write, send)
    }

    /// Waits for a datagram and says who sent it, but leaves it to be received.
    pub async fn peek_sender(&self) -> io::Result<SocketAddr> {
        self.io.when(Read, |_| self.next_sender()).await
    }

    /// [`peek_sender`](Self::peek_sender) that fails with [`WouldBlock`](ErrorKind::WouldBlock)
    /// instead of waiting.
    pub fn try_peek_sender(&self) -> io::Result<SocketAddr> {
        self.io.try_now(Read, |_| self.next_sender())
    }

    /// [`peek_sender`](Self::peek_sender) for a hand-written future. See
    /// [`poll_recv_ready`](Self::poll_recv_ready).
    pub fn poll_peek_sender(&self, cx: &mut Context<'_>) -> Poll<io::Result<SocketAddr>> {
        self.io.poll_when(cx, Read, |_| self.next_sender())
    }

    /// Joins an IPv4 multicast group, on the interface with that address or, for
    /// [`Ipv4Addr::UNSPECIFIED`], one that the system chooses.
    pub fn join_multicast_v4(&self, multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.raw().join_multicast_v4(&multiaddr, &interface)
    }

    /// Undoes [`join_multicast_v4`](Self::join_multicast_v4).
    pub fn leave_multicast_v4(&self, multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.raw().leave_multicast_v4(&multiaddr, &interface)
    }

    /// Joins an IPv6 multicast group, on the interface with that index or, for 0, one that the
    /// system chooses.
    pub fn join_multicast_v6(&self, multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.raw().join_multicast_v6(multiaddr, interface)
    }

    /// Undoes [`join_multicast_v6`](Self::join_multicast_v6).
    pub fn leave_multicast_v6(&self, multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.raw().leave_multicast_v6(multiaddr, interface)
    }

    fn next_sender(&self) -> io::Result<SocketAddr> {
        let sender = self.io.socket().bypass(|| self.raw().peek_sender())?;
        Inner::sender(Some(sender))
    }

    fn raw(&self) -> SockRef<'_> {
        self.io.raw()
    }
}

socket_basics!(UdpSocket, std: std::net::UdpSocket, address: SocketAddr, starts: Ready::WRITABLE);
datagram_api!(UdpSocket, mio: Inner, address: SocketAddr);
receive_methods! {
    UdpSocket, SocketAddr,
    /// Waits for a datagram and copies it to `buf`, but leaves it to be received.
    Peek: peek, try_peek, poll_peek;
    /// [`peek`](Self::peek) that also says who sent the datagram.
    PeekFrom: peek_from, try_peek_from, poll_peek_from;
}
socket_options!(UdpSocket: broadcast, multicast, ttl, buffer_sizes, traffic_class, device);
