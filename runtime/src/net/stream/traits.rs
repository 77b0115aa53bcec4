//! The asynchronous I/O traits, for any type whose `stream()` is one of our streams.

/// tokio's `AsyncRead`, and futures-io's under that feature.
macro_rules! read_traits {
    ($type:ty) => {
        const _: () = {
            use std::io;
            use std::pin::Pin;
            use std::task::{Context, Poll};

            use $crate::net::reactor::Direction;

            impl tokio::io::AsyncRead for $type {
                fn poll_read(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    buf: &mut tokio::io::ReadBuf<'_>,
                ) -> Poll<io::Result<()>> {
                    let io = &self.stream().io;
                    let read = |seen| io.read(seen, &mut *buf).map(drop);
                    io.poll_when(cx, Direction::Read, read)
                }
            }

            #[cfg(feature = "futures-io")]
            impl futures_io::AsyncRead for $type {
                fn poll_read(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    buf: &mut [u8],
                ) -> Poll<io::Result<usize>> {
                    let io = &self.stream().io;
                    io.poll_when(cx, Direction::Read, |seen| io.read(seen, &mut *buf))
                }

                fn poll_read_vectored(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    bufs: &mut [io::IoSliceMut<'_>],
                ) -> Poll<io::Result<usize>> {
                    let io = &self.stream().io;
                    let read = |_| io::Read::read_vectored(&mut io.socket(), bufs);
                    io.poll_when(cx, Direction::Read, read)
                }
            }
        };
    };
}

/// tokio's `AsyncWrite`, and futures-io's under that feature.
macro_rules! write_traits {
    ($type:ty) => {
        $crate::net::stream::write_traits! {
            $type: tokio::io::AsyncWrite, poll_shutdown,
            fn is_write_vectored(&self) -> bool {
                true
            }
        }
        #[cfg(feature = "futures-io")]
        $crate::net::stream::write_traits!($type: futures_io::AsyncWrite, poll_close,);
    };
    ($type:ty: $trait:path, $close:ident, $($more:tt)*) => {
        const _: () = {
            use std::io::{self, IoSlice};
            use std::pin::Pin;
            use std::task::{Context, Poll};

            use $crate::net::reactor::Direction;

            impl $trait for $type {
                fn poll_write(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    buf: &[u8],
                ) -> Poll<io::Result<usize>> {
                    let io = &self.stream().io;
                    io.poll_when(cx, Direction::Write, |seen| io.write(seen, buf))
                }

                fn poll_write_vectored(
                    self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    bufs: &[IoSlice<'_>],
                ) -> Poll<io::Result<usize>> {
                    let io = &self.stream().io;
                    io.poll_when(cx, Direction::Write, |_| io.write_vectored(bufs))
                }

                /// Does nothing: there is no buffer here.
                fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                    Poll::Ready(Ok(()))
                }

                /// Gives the peer end-of-stream. Reading goes on.
                fn $close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                    Poll::Ready(self.stream().io.close_write_half())
                }

                $($more)*
            }
        };
    };
}

pub(crate) use {read_traits, write_traits};
