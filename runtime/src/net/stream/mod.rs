//! What TCP and Unix streams share.

mod halves;
mod traits;

use std::io::{self, IoSlice, Write};
use std::net::Shutdown;

use bytes::BufMut;

pub(super) use self::halves::{borrowed_halves, half_methods, owned_halves};
pub(super) use self::traits::{read_traits, write_traits};
use super::reactor::{Direction, Observation};
use super::watched::{Receive, Transport, Watched};
use super::{Interest, Ready, hot_calls};

/// One of mio's byte streams.
pub(super) trait Stream: Transport {
    /// Whether a transfer of less than was asked for proves that the next one would block. That
    /// saves a third of the system calls of a request and its response.
    const SHORT_MEANS_EXHAUSTED: bool;
}

impl<S: Stream> Watched<S>
where
    for<'a> &'a S: Write,
{
    #[inline]
    pub(super) fn read(&self, seen: Observation, buf: impl BufMut) -> io::Result<usize> {
        let received = self.receive(Receive::Take, buf)?;
        // A read also stops short at TCP's urgent mark, with more behind it and no edge to come.
        let urgent = seen.ready().intersects(Ready::URGENT);
        if S::SHORT_MEANS_EXHAUSTED && received.short && received.len > 0 && !urgent {
            self.registration.clear(seen, Ready::READABLE);
        }
        Ok(received.len)
    }

    #[inline]
    pub(super) fn write(&self, seen: Observation, buf: &[u8]) -> io::Result<usize> {
        let len = hot_calls::send(self.socket(), buf)?;
        if S::SHORT_MEANS_EXHAUSTED && 0 < len && len < buf.len() {
            self.registration.clear(seen, Ready::WRITABLE);
        }
        Ok(len)
    }

    #[inline]
    pub(super) fn write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        hot_calls::send_vectored(self.socket(), bufs)
    }

    /// Gives the peer end-of-stream. A peer that has already gone needs none.
    pub(super) fn close_write_half(&self) -> io::Result<()> {
        match self.raw().shutdown(Shutdown::Write) {
            Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
            result => result,
        }
    }

    /// Waits for the outcome of a non-blocking `connect`.
    pub(super) async fn connected(socket: S) -> io::Result<Self> {
        let this = Self::new(socket, Ready::EMPTY)?;
        this.ready(Interest::WRITABLE).await?;
        this.raw().take_error()?.map_or(Ok(this), Err)
    }

    pub(super) fn try_read(&self, buf: impl BufMut) -> io::Result<usize> {
        self.try_now(Direction::Read, |seen| self.read(seen, buf))
    }
}

/// The methods and traits of a stream type, and its four kinds of half.
macro_rules! stream_api {
    ($stream:ident, mio: $mio:ty, address: $address:ty) => {
        $crate::net::watched::transport_basics! {
            $stream, mio: $mio, address: $address, poll: poll_read_ready, poll_write_ready
        }
        $crate::net::stream::read_traits!($stream);
        $crate::net::stream::write_traits!($stream);
        $crate::net::stream::borrowed_halves!($stream, $address);
        $crate::net::stream::owned_halves!($stream, $address);

        const _: () = {
            use std::io::{self, IoSlice, IoSliceMut, Read};

            use $crate::net::reactor::Direction;

            impl $stream {
                /// Reads what has arrived, without waiting. Zero means the end of the stream, or
                /// an empty `buf`.
                ///
                /// Fails with [`WouldBlock`](io::ErrorKind::WouldBlock) if the runtime has seen
                /// nothing arrive: wait with [`readable`](Self::readable).
                pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
                    self.io.try_read(buf)
                }

                /// [`try_read`](Self::try_read), appending to `buf`.
                pub fn try_read_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                    self.io.try_read(buf)
                }

                /// [`try_read`](Self::try_read), filling `bufs` in order.
                pub fn try_read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
                    let read = |_| self.io.socket().read_vectored(bufs);
                    self.io.try_now(Direction::Read, read)
                }

                /// Writes as much as fits, without waiting.
                ///
                /// Fails with [`WouldBlock`](io::ErrorKind::WouldBlock) if nothing does: wait with
                /// [`writable`](Self::writable).
                pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
                    let write = |seen| self.io.write(seen, buf);
                    self.io.try_now(Direction::Write, write)
                }

                /// [`try_write`](Self::try_write), from `bufs` in order, in one system call.
                pub fn try_write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
                    let write = |_| self.io.write_vectored(bufs);
                    self.io.try_now(Direction::Write, write)
                }

                #[inline]
                fn stream(&self) -> &Self {
                    self
                }
            }

            impl AsRef<Self> for $stream {
                fn as_ref(&self) -> &Self {
                    self
                }
            }
        };
    };
}

pub(super) use stream_api;
