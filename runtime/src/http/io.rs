//! Between hyper's I/O traits and tokio's, which are gmp's.

use std::io::{IoSlice, Result};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::rt::{Read, ReadBufCursor, Write};
use pin_project_lite::pin_project;

use crate::io::{AsyncRead, AsyncWrite, ReadBuf};

pin_project! {
    /// Gives hyper's I/O traits to a stream that has [`AsyncRead`] and [`AsyncWrite`], such as a TLS
    /// stream, and those to one that has hyper's, such as an upgraded connection.
    #[derive(Debug)]
    pub struct Io<T> {
        #[pin]
        inner: T,
    }
}

impl<T> Io<T> {
    /// Wraps a stream.
    pub fn new(inner: T) -> Self {
        Self { inner }
    }

    /// The stream.
    pub fn inner(&self) -> &T {
        &self.inner
    }

    /// The stream.
    pub fn inner_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// Unwraps the stream.
    pub fn into_inner(self) -> T {
        self.inner
    }
}

fn read_for_hyper(
    stream: Pin<&mut impl AsyncRead>,
    cx: &mut Context<'_>,
    mut cursor: ReadBufCursor<'_>,
) -> Poll<Result<()>> {
    // SAFETY: a `ReadBuf` never makes a byte uninitialised.
    let room = unsafe { cursor.as_mut() };
    let (start, capacity) = (room.as_ptr().cast(), room.len());
    let mut buf = ReadBuf::uninit(room);
    ready!(stream.poll_read(cx, &mut buf))?;
    // The length counts too: another buffer may begin where an empty one does.
    let (first, count) = (buf.filled().as_ptr(), buf.filled().len());
    assert!(
        first == start && count <= capacity,
        "a reader replaced its buffer"
    );
    // SAFETY: the filled part is initialised, and is the first `count` bytes of the cursor.
    unsafe { cursor.advance(count) };
    Poll::Ready(Ok(()))
}

impl<T: AsyncRead> Read for Io<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        cursor: ReadBufCursor<'_>,
    ) -> Poll<Result<()>> {
        read_for_hyper(self.project().inner, cx, cursor)
    }
}

impl<T: Read> AsyncRead for Io<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<Result<()>> {
        // SAFETY: hyper's `ReadBuf` never makes a byte uninitialised.
        let mut room = hyper::rt::ReadBuf::uninit(unsafe { buf.unfilled_mut() });
        ready!(self.project().inner.poll_read(cx, room.unfilled()))?;
        let count = room.filled().len();
        // SAFETY: `room` has filled that many bytes, and its cursor gives no way to replace it.
        unsafe { buf.assume_init(count) };
        buf.advance(count);
        Poll::Ready(Ok(()))
    }
}

/// Writes a short message, such as a head and a small body, in one piece. The copy costs less than
/// the kernel's longer path for `writev`.
fn write_for_hyper(
    stream: Pin<&mut impl AsyncWrite>,
    cx: &mut Context<'_>,
    bufs: &[IoSlice<'_>],
) -> Poll<Result<usize>> {
    const SHORT: usize = 2048;

    let fits = |left: usize, buf: &IoSlice<'_>| left.checked_sub(buf.len());
    if bufs.iter().try_fold(SHORT, fits).is_none() {
        return stream.poll_write_vectored(cx, bufs);
    }
    let mut room = [MaybeUninit::uninit(); SHORT];
    let mut whole = ReadBuf::uninit(&mut room);
    bufs.iter().for_each(|buf| whole.put_slice(buf));
    stream.poll_write(cx, whole.filled())
}

/// The methods of one write trait, by way of `$from`, which has the same ones.
macro_rules! forward_writes {
    ($from:ident, $vectored:path, $this:ident => $pinned:expr, $shared:expr) => {
        fn poll_write($this: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<Result<usize>> {
            $from::poll_write($pinned, cx, buf)
        }

        fn poll_write_vectored(
            $this: Pin<&mut Self>,
            cx: &mut Context<'_>,
            bufs: &[IoSlice<'_>],
        ) -> Poll<Result<usize>> {
            $vectored($pinned, cx, bufs)
        }

        fn is_write_vectored(&$this) -> bool {
            $from::is_write_vectored($shared)
        }

        fn poll_flush($this: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
            $from::poll_flush($pinned, cx)
        }

        fn poll_shutdown($this: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
            $from::poll_shutdown($pinned, cx)
        }
    };
}

impl<T: AsyncWrite> Write for Io<T> {
    forward_writes!(AsyncWrite, write_for_hyper, self => self.project().inner, &self.inner);
}

impl<T: Write> AsyncWrite for Io<T> {
    forward_writes!(Write, Write::poll_write_vectored, self => self.project().inner, &self.inner);
}

macro_rules! hyper_traits {
    ($stream:ty) => {
        impl Read for $stream {
            fn poll_read(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                cursor: ReadBufCursor<'_>,
            ) -> Poll<Result<()>> {
                read_for_hyper(self, cx, cursor)
            }
        }

        impl Write for $stream {
            forward_writes!(AsyncWrite, write_for_hyper, self => self, self);
        }
    };
}

hyper_traits!(crate::net::TcpStream);
#[cfg(unix)]
hyper_traits!(crate::net::UnixStream);
