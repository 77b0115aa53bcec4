//! What UDP and Unix datagram sockets share.

use std::io;

use bytes::BufMut;
use socket2::SockAddr;

use super::reactor::{Observation, would_block};
use super::watched::{Receive, Received, Transport, Watched};

/// One of mio's datagram sockets.
pub(super) trait Datagram: Transport {
    type Address;

    /// Whether users can shut the socket down for reading.
    const CLOSES: bool;

    /// Converts the address that came with a datagram.
    fn sender(address: Option<SockAddr>) -> io::Result<Self::Address>;
}

impl<S: Datagram> Watched<S> {
    #[inline]
    fn datagram(&self, seen: Observation, how: Receive, buf: impl BufMut) -> io::Result<Received> {
        let received = self.receive(how, buf);
        if S::CLOSES && would_block(&received) && seen.ready().is_read_closed() {
            // Linux tells this only to a blocking socket.
            return Ok(Received::default());
        }
        received
    }

    pub(super) fn recv(
        &self,
        seen: Observation,
        how: Receive,
        buf: impl BufMut,
    ) -> io::Result<usize> {
        Ok(self.datagram(seen, how, buf)?.len)
    }

    pub(super) fn recv_from(
        &self,
        seen: Observation,
        how: Receive,
        buf: impl BufMut,
    ) -> io::Result<(usize, S::Address)> {
        let received = self.datagram(seen, how, buf)?;
        Ok((received.len, S::sender(received.sender)?))
    }
}

/// The `async`, `try_*` and `poll_*` forms of one way to receive, with and without the sender.
macro_rules! receive_methods {
    (
        $type:ty, $address:ty,
        $(#[$doc:meta])* $how:ident: $name:ident, $try:ident, $poll:ident;
        $(#[$doc_from:meta])* $how_from:ident: $from:ident, $try_from:ident, $poll_from:ident;
    ) => {
        const _: () = {
            use std::io;
            use std::task::{Context, Poll};

            use tokio::io::ReadBuf;

            use $crate::net::reactor::Direction::Read;
            use $crate::net::watched::Receive;

            impl $type {
                $(#[$doc])*
                pub async fn $name(&self, buf: &mut [u8]) -> io::Result<usize> {
                    let call = |seen| self.io.recv(seen, Receive::$how, &mut *buf);
                    self.io.when(Read, call).await
                }

                #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ")")]
                /// that fails with [`WouldBlock`](io::ErrorKind::WouldBlock) instead of waiting.
                pub fn $try(&self, buf: &mut [u8]) -> io::Result<usize> {
                    self.io.try_now(Read, |seen| self.io.recv(seen, Receive::$how, buf))
                }

                #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ")")]
                /// for a hand-written future. See [`poll_recv_ready`](Self::poll_recv_ready).
                pub fn $poll(
                    &self,
                    cx: &mut Context<'_>,
                    buf: &mut ReadBuf<'_>,
                ) -> Poll<io::Result<()>> {
                    let call = |seen| self.io.recv(seen, Receive::$how, &mut *buf);
                    self.io.poll_when(cx, Read, call).map_ok(drop)
                }

                $(#[$doc_from])*
                pub async fn $from(&self, buf: &mut [u8]) -> io::Result<(usize, $address)> {
                    let call = |seen| self.io.recv_from(seen, Receive::$how_from, &mut *buf);
                    self.io.when(Read, call).await
                }

                #[doc = concat!("[`", stringify!($from), "`](Self::", stringify!($from), ")")]
                /// that fails with [`WouldBlock`](io::ErrorKind::WouldBlock) instead of waiting.
                pub fn $try_from(&self, buf: &mut [u8]) -> io::Result<(usize, $address)> {
                    self.io.try_now(Read, |seen| self.io.recv_from(seen, Receive::$how_from, buf))
                }

                #[doc = concat!("[`", stringify!($from), "`](Self::", stringify!($from), ")")]
                /// for a hand-written future. See [`poll_recv_ready`](Self::poll_recv_ready).
                pub fn $poll_from(
                    &self,
                    cx: &mut Context<'_>,
                    buf: &mut ReadBuf<'_>,
                ) -> Poll<io::Result<$address>> {
                    let call = |seen| self.io.recv_from(seen, Receive::$how_from, &mut *buf);
                    self.io.poll_when(cx, Read, call).map_ok(|(_, sender)| sender)
                }
            }
        };
    };
}

/// The methods of a datagram socket, except those that take an address.
macro_rules! datagram_api {
    ($type:ty, mio: $mio:ty, address: $address:ty) => {
        $crate::net::watched::transport_basics! {
            $type, mio: $mio, address: $address, poll: poll_recv_ready, poll_send_ready
        }

        $crate::net::datagram::receive_methods! {
            $type, $address,
            /// Receives one datagram, and returns its length. What does not fit in `buf` is lost.
            ///
            /// Any number of tasks may receive at once, and a cancelled call has taken nothing.
            Take: recv, try_recv, poll_recv;
            /// [`recv`](Self::recv) that also says who sent the datagram.
            TakeFrom: recv_from, try_recv_from, poll_recv_from;
        }

        const _: () = {
            use std::io;
            use std::task::{Context, Poll};

            use bytes::BufMut;

            use $crate::net::reactor::Direction::{Read, Write};
            use $crate::net::watched::Receive::{Take, TakeFrom};

            impl $type {
                /// [`recv`](Self::recv) into the spare capacity of `buf`.
                pub async fn recv_buf<B: BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                    let call = |seen| self.io.recv(seen, Take, &mut *buf);
                    self.io.when(Read, call).await
                }

                /// [`try_recv`](Self::try_recv) into the spare capacity of `buf`.
                pub fn try_recv_buf<B: BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                    self.io.try_now(Read, |seen| self.io.recv(seen, Take, buf))
                }

                /// [`recv_from`](Self::recv_from) into the spare capacity of `buf`.
                pub async fn recv_buf_from<B: BufMut>(
                    &self,
                    buf: &mut B,
                ) -> io::Result<(usize, $address)> {
                    let call = |seen| self.io.recv_from(seen, TakeFrom, &mut *buf);
                    self.io.when(Read, call).await
                }

                /// [`try_recv_from`](Self::try_recv_from) into the spare capacity of `buf`.
                pub fn try_recv_buf_from<B: BufMut>(
                    &self,
                    buf: &mut B,
                ) -> io::Result<(usize, $address)> {
                    let call = |seen| self.io.recv_from(seen, TakeFrom, buf);
                    self.io.try_now(Read, call)
                }

                /// Sends one datagram to the address given to [`connect`](Self::connect).
                ///
                /// A cancelled call has sent nothing.
                pub async fn send(&self, buf: &[u8]) -> io::Result<usize> {
                    self.io.when(Write, |_| self.io.socket().send(buf)).await
                }

                /// [`send`](Self::send) that fails with [`WouldBlock`](io::ErrorKind::WouldBlock)
                /// instead of waiting.
                pub fn try_send(&self, buf: &[u8]) -> io::Result<usize> {
                    self.io.try_now(Write, |_| self.io.socket().send(buf))
                }

                /// [`send`](Self::send) for a hand-written future. See
                /// [`poll_send_ready`](Self::poll_send_ready).
                pub fn poll_send(
                    &self,
                    cx: &mut Context<'_>,
                    buf: &[u8],
                ) -> Poll<io::Result<usize>> {
                    self.io.poll_when(cx, Write, |_| self.io.socket().send(buf))
                }
            }
        };
    };
}

pub(super) use {datagram_api, receive_methods};
