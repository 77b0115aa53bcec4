//! Addresses, credentials and stream halves of Unix sockets.

mod address;
mod credentials;
pub(super) mod datagram;
pub(super) mod listener;
pub(super) mod socket;
pub(super) mod stream;

pub use self::address::SocketAddr;
pub use self::credentials::{UCred, gid_t, pid_t, uid_t};
pub use self::stream::{OwnedReadHalf, OwnedWriteHalf, ReadHalf, ReuniteError, WriteHalf};
