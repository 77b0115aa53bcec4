//! TCP, UDP and Unix sockets, with tokio's names and signatures.
//!
//! ```
//! use gmp::io::{self, AsyncReadExt, AsyncWriteExt};
//! use gmp::net::{TcpListener, TcpStream};
//!
//! # gmp::block_on(async {
//! let listener = TcpListener::bind("127.0.0.1:0").await?;
//! let mut client = TcpStream::connect(listener.local_addr()?).await?;
//!
//! let (mut connection, _peer) = listener.accept().await?;
//! gmp::spawn(async move {
//!     let (mut reader, mut writer) = connection.split();
//!     io::copy(&mut reader, &mut writer).await
//! });
//!
//! client.write_all(b"hello").await?;
//! client.shutdown().await?;
//! let mut echoed = String::new();
//! client.read_to_string(&mut echoed).await?;
//! assert_eq!(echoed, "hello");
//! # io::Result::Ok(()) }).unwrap();
//! ```
//!
//! - A socket belongs to the runtime that was current when it was made, or else to the default
//!   one. It can be awaited anywhere. Once that runtime has shut down, its operations fail.
//! - Any number of tasks may wait in the `async` methods of one socket. The `poll_*` methods and
//!   the I/O traits remember one task for each direction.
//! - A cancelled operation has transferred nothing.
//! - A task that loops on a socket which is always ready still yields to the others.

#[cfg(unix)]
mod async_fd;
mod datagram;
#[cfg_attr(target_os = "linux", path = "hot_calls/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "hot_calls/other.rs")]
mod hot_calls;
mod lookup;
mod options;
mod reactor;
mod ready;
mod retry;
mod stream;
pub mod tcp;
mod udp;
mod unconnected;
#[cfg(unix)]
pub mod unix;
mod watched;

#[cfg(unix)]
pub use self::async_fd::{
    AsyncFd, AsyncFdReadyGuard, AsyncFdReadyMutGuard, AsyncFdRegisterError, TryIoError,
};
pub use self::lookup::{ToSocketAddrs, lookup_host};
pub(crate) use self::reactor::Reactor;
pub use self::ready::{Interest, Ready};
pub use self::tcp::{listener::TcpListener, socket::TcpSocket, stream::TcpStream};
pub use self::udp::UdpSocket;
#[cfg(unix)]
pub use self::unix::{
    datagram::UnixDatagram, listener::UnixListener, socket::UnixSocket, stream::UnixStream,
};
