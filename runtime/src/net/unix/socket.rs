//! [`UnixSocket`].

use std::io;
use std::path::Path;

use socket2::{Domain, Socket, Type};

use super::address::to_raw;
use crate::net::retry::while_peer_is_full;
use crate::net::unconnected::{listen, owned_descriptor_traits, start_connecting};
use crate::net::watched::Watched;
use crate::net::{UnixDatagram, UnixListener, UnixStream};

/// A Unix socket that is not yet in use, for what must be chosen before then.
#[derive(Debug)]
pub struct UnixSocket {
    socket: Socket,
}

impl UnixSocket {
    /// A socket to [`listen`](Self::listen) on or to [`connect`](Self::connect).
    pub fn new_stream() -> io::Result<Self> {
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        Ok(Self { socket })
    }

    /// A socket to turn into a [`datagram`](Self::datagram) socket.
    pub fn new_datagram() -> io::Result<Self> {
        let socket = Socket::new(Domain::UNIX, Type::DGRAM, None)?;
        Ok(Self { socket })
    }

    /// Sets the permissions that [`bind`](Self::bind) will create the file with, less the umask.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn set_permissions(&self, perm: std::fs::Permissions) -> io::Result<()> {
        let descriptor = std::os::fd::OwnedFd::from(self.socket.try_clone()?);
        std::fs::File::from(descriptor).set_permissions(perm)
    }

    /// Gives the socket an address, by creating a file at `path`. Nothing removes that file.
    pub fn bind(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.socket.bind(&to_raw(path.as_ref())?)
    }

    /// Starts to listen, with room for `backlog` connections that are not yet accepted.
    pub fn listen(self, backlog: u32) -> io::Result<UnixListener> {
        self.require(Type::STREAM, "a datagram socket cannot listen")?;
        UnixListener::from_std(listen(self.socket, backlog)?)
    }

    /// Connects to the listener at `path`, waiting for room if its backlog is full.
    pub async fn connect(self, path: impl AsRef<Path>) -> io::Result<UnixStream> {
        self.require(Type::STREAM, "a datagram socket cannot become a stream")?;
        let address = to_raw(path.as_ref())?;
        while_peer_is_full(|| start_connecting(&self.socket, &address)).await?;
        let io = Watched::connected(mio::net::UnixStream::from_std(self.socket.into())).await?;
        Ok(UnixStream { io })
    }

    /// Puts a datagram socket to use.
    pub fn datagram(self) -> io::Result<UnixDatagram> {
        self.require(Type::DGRAM, "a stream socket cannot carry datagrams")?;
        UnixDatagram::from_std(self.socket.into())
    }

    fn require(&self, kind: Type, otherwise: &str) -> io::Result<()> {
        // A sequenced-packet socket from a raw descriptor is used as a stream.
        if (self.socket.r#type()? == Type::DGRAM) == (kind == Type::DGRAM) {
            Ok(())
        } else {
            Err(io::Error::new(io::ErrorKind::InvalidInput, otherwise))
        }
    }
}

owned_descriptor_traits!(UnixSocket);
