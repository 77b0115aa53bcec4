//! The system calls that a server makes most, through the system's library.

use std::io::{self, IoSlice, Write};
use std::mem::MaybeUninit;

use super::watched::Socket;

/// Returns how many bytes at the start of `room` it has initialised.
pub(super) fn recv(socket: &impl Socket, room: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
    socket2::SockRef::from(socket).recv(room)
}

pub(super) fn send<S>(mut socket: &S, buf: &[u8]) -> io::Result<usize>
where
    for<'a> &'a S: Write,
{
    socket.write(buf)
}

pub(super) fn send_vectored<S>(mut socket: &S, bufs: &[IoSlice<'_>]) -> io::Result<usize>
where
    for<'a> &'a S: Write,
{
    socket.write_vectored(bufs)
}
