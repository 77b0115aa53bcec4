//! Who is at the other end of a Unix stream.

#![allow(non_camel_case_types, reason = "these are C's names, and tokio's")]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

/// A user id.
pub type uid_t = u32;
/// A group id.
pub type gid_t = u32;
/// A process id.
pub type pid_t = i32;

/// The credentials that a peer had when it connected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UCred {
    uid: uid_t,
    gid: gid_t,
    pid: Option<pid_t>,
}

impl UCred {
    /// The effective user id.
    pub fn uid(&self) -> uid_t {
        self.uid
    }

    /// The effective group id.
    pub fn gid(&self) -> gid_t {
        self.gid
    }

    /// The process id: on Linux, and if the peer is visible in our PID namespace.
    pub fn pid(&self) -> Option<pid_t> {
        self.pid
    }

    // Not rustix's `socket_peercred`, whose type cannot hold the 0 of a peer in another namespace.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub(super) fn of_peer(socket: BorrowedFd<'_>) -> io::Result<Self> {
        let (pid, uid, gid) = (0, uid_t::MAX, gid_t::MAX);
        let mut peer = libc::ucred { pid, uid, gid };
        let mut len = size_of_val(&peer) as libc::socklen_t;
        let (fd, out) = (socket.as_raw_fd(), (&raw mut peer).cast());
        // SAFETY: `fd` is open, `out` has room for `len` bytes, and any bytes make a `ucred`.
        if unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERCRED, out, &mut len) } != 0
        {
            return Err(io::Error::last_os_error());
        }
        let libc::ucred { pid, uid, gid } = peer;
        let pid = (pid != 0).then_some(pid);
        Ok(Self { uid, gid, pid })
    }

    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    pub(super) fn of_peer(socket: BorrowedFd<'_>) -> io::Result<Self> {
        let (mut uid, mut gid, pid) = (uid_t::MAX, gid_t::MAX, None);
        // SAFETY: the descriptor is open, and both pointers are to live integers.
        if unsafe { libc::getpeereid(socket.as_raw_fd(), &mut uid, &mut gid) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { uid, gid, pid })
    }
}
