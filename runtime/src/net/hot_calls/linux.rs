//! The system calls that a server makes most, made directly. glibc's wrappers are cancellation
//! points, which costs each call two atomic operations, and these calls never block.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;

use rustix::net::{RecvFlags, SendAncillaryBuffer, SendFlags};

use super::watched::Socket;

/// Returns how many bytes at the start of `room` it has initialised.
#[inline]
pub(super) fn recv(socket: &impl Socket, room: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
    let ((filled, _), _) = rustix::net::recv(socket, room, RecvFlags::empty())?;
    Ok(filled.len())
}

#[inline]
pub(super) fn send(socket: &impl Socket, buf: &[u8]) -> io::Result<usize> {
    Ok(rustix::net::send(socket, buf, SendFlags::NOSIGNAL)?)
}

/// Unlike `writev`, this raises no `SIGPIPE`.
#[inline]
pub(super) fn send_vectored(socket: &impl Socket, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
    let bufs = &bufs[..bufs.len().min(libc::UIO_MAXIOV as usize)];
    let nothing_else = &mut SendAncillaryBuffer::default();
    Ok(rustix::net::sendmsg(
        socket,
        bufs,
        nothing_else,
        SendFlags::NOSIGNAL,
    )?)
}
