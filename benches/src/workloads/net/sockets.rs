//! Each runtime's TCP stream behind one interface.

use std::io;
use std::net::TcpStream;

use async_io::Async;

use crate::Runtime;
use crate::runtimes::{AsyncExecutorIo, Gmp, Sendable, Tokio, TokioCurrentThread};

/// A runtime with its own sockets.
pub trait Sockets: Runtime {
    /// A TCP connection.
    type Stream: Sendable;

    /// Takes over a non-blocking stream, inside a task.
    fn adopt(stream: TcpStream) -> Self::Stream;

    /// Reads once.
    fn read(
        stream: &mut Self::Stream,
        buf: &mut [u8],
    ) -> impl Future<Output = io::Result<usize>> + Send;

    /// Writes all of `buf`.
    fn write_all(
        stream: &mut Self::Stream,
        buf: &[u8],
    ) -> impl Future<Output = io::Result<()>> + Send;
}

macro_rules! sockets {
    ($($runtime:ty: $stream:ty, $adopt:ident, $traits:ident;)*) => {$(
        impl Sockets for $runtime {
            type Stream = $stream;

            fn adopt(stream: TcpStream) -> Self::Stream {
                <$stream>::$adopt(stream).expect("cannot watch a socket")
            }

            async fn read(stream: &mut Self::Stream, buf: &mut [u8]) -> io::Result<usize> {
                $traits::io::AsyncReadExt::read(stream, buf).await
            }

            async fn write_all(stream: &mut Self::Stream, buf: &[u8]) -> io::Result<()> {
                $traits::io::AsyncWriteExt::write_all(stream, buf).await
            }
        }
    )*};
}

sockets! {
    Gmp: gmp::net::TcpStream, from_std, gmp;
    Tokio: tokio::net::TcpStream, from_std, tokio;
    TokioCurrentThread: tokio::net::TcpStream, from_std, tokio;
    AsyncExecutorIo: Async<TcpStream>, new_nonblocking, futures_lite;
}
