//! Asynchronous I/O traits, their helpers, and the standard streams.
//!
//! The traits and helpers are tokio's own, which need no tokio runtime, so every library written
//! against [`AsyncRead`] and [`AsyncWrite`] works with gmp's sockets and files.
//!
//! ```no_run
//! use gmp::io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader};
//!
//! # #[gmp::main] async fn main() -> io::Result<()> {
//! let (mut lines, mut out) = (BufReader::new(io::stdin()).lines(), io::stdout());
//! while let Some(line) = lines.next_line().await? {
//!     out.write_all(format!("{}\n", line.to_uppercase()).as_bytes()).await?;
//! }
//! out.flush().await
//! # }
//! ```

pub(crate) mod blocking;
pub(crate) mod descriptor;
mod stdin;
mod stdout;

pub use stdin::{Stdin, stdin};
pub use stdout::{Stderr, Stdout, stderr, stdout};

#[doc(no_inline)]
pub use std::io::{Error, ErrorKind, Result, SeekFrom};

#[allow(deprecated, reason = "code ported from tokio gets tokio's own warning")]
#[doc(no_inline)]
pub use tokio::io::simplex;
#[doc(no_inline)]
pub use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncSeek, AsyncSeekExt, AsyncWrite,
    AsyncWriteExt, BufReader, BufStream, BufWriter, Chain, DuplexStream, Empty, Join, Lines,
    ReadBuf, ReadHalf, Repeat, SimplexStream, Sink, Split, Take, WriteHalf, copy,
    copy_bidirectional, copy_bidirectional_with_sizes, copy_buf, duplex, empty, join, repeat, sink,
    split,
};

pub use crate::net::{Interest, Ready};

/// Readiness for any Unix descriptor, at the path where tokio has it.
#[cfg(unix)]
pub mod unix {
    #[doc(no_inline)]
    pub use crate::net::{
        AsyncFd, AsyncFdReadyGuard, AsyncFdReadyMutGuard, AsyncFdRegisterError, TryIoError,
    };
}
