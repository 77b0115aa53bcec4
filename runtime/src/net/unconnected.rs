//! What `TcpSocket` and `UnixSocket` share: a socket that no runtime watches yet.

use std::io;

use socket2::SockAddr;

use super::reactor::would_block;

/// Starts to connect, without waiting for the outcome.
pub(super) fn start_connecting(socket: &socket2::Socket, address: &SockAddr) -> io::Result<()> {
    socket.set_nonblocking(true)?;
    match socket.connect(address) {
        #[cfg(unix)]
        Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => Ok(()),
        started if cfg!(windows) && would_block(&started) => Ok(()),
        started => started,
    }
}

/// Starts to listen. The system shortens a `backlog` that is too long.
pub(super) fn listen<L: From<socket2::Socket>>(
    socket: socket2::Socket,
    backlog: u32,
) -> io::Result<L> {
    socket.listen(i32::try_from(backlog).unwrap_or(i32::MAX))?;
    Ok(socket.into())
}

/// Conversions between raw descriptors and a type whose one field is `socket`.
macro_rules! owned_descriptor_traits {
    ($type:ty) => {
        $crate::net::watched::descriptor_traits!($type, |this| this.socket);
        #[cfg(unix)]
        $crate::net::unconnected::owned_descriptor_traits! {
            $type, fd: RawFd, FromRawFd::from_raw_fd, IntoRawFd::into_raw_fd
        }
        #[cfg(windows)]
        $crate::net::unconnected::owned_descriptor_traits! {
            $type, windows::io: RawSocket, FromRawSocket::from_raw_socket,
            IntoRawSocket::into_raw_socket
        }
    };
    ($type:ty, $($os:ident)::+: $raw:ident, $From:ident::$from:ident, $Into:ident::$into:ident) => {
        impl std::os::$($os)::+::$From for $type {
            unsafe fn $from(raw: std::os::$($os)::+::$raw) -> Self {
                // SAFETY: our caller has promised the same.
                let socket = unsafe { socket2::Socket::$from(raw) };
                Self { socket }
            }
        }

        impl std::os::$($os)::+::$Into for $type {
            fn $into(self) -> std::os::$($os)::+::$raw {
                self.socket.$into()
            }
        }
    };
}

pub(super) use owned_descriptor_traits;
