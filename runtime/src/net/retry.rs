//! Failures that the kernel reports no end to, so that only trying again later can tell.

use std::io::{self, ErrorKind};
use std::time::Duration;

use super::Ready;
use super::reactor::Observation;
use super::watched::{Socket, Watched};

/// Long enough that retrying costs no CPU to speak of, and short beside a client's timeout.
const PAUSE: Duration = Duration::from_millis(10);

#[cfg(unix)]
const EXHAUSTED: &[i32] = &[libc::EMFILE, libc::ENFILE, libc::ENOBUFS, libc::ENOMEM];
/// `WSAEMFILE` and `WSAENOBUFS`.
#[cfg(windows)]
const EXHAUSTED: &[i32] = &[10024, 10055];

impl<S: Socket> Watched<S> {
    /// Makes one `accept` call for a listener.
    ///
    /// Out of descriptors, the connection stays queued and the listener ready. The error goes to
    /// the caller, but the next attempt is put off, so that a loop which logs and goes on idles.
    pub(super) fn accept<R>(
        &self,
        seen: Observation,
        accept: impl Fn(&S) -> io::Result<R>,
    ) -> io::Result<R> {
        loop {
            let error = match accept(self.socket()) {
                Ok(accepted) => return Ok(accepted),
                // A client that gave up while it was queued is no fault of the listener.
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => continue,
                Err(error) => error,
            };
            if matches!(error.raw_os_error(), Some(code) if EXHAUSTED.contains(&code)) {
                self.registration.snooze(seen, Ready::READABLE, PAUSE);
            }
            return Err(error);
        }
    }
}

/// Repeats `call` while the queue of a Unix socket that we are not connected to is full.
#[cfg(unix)]
pub(super) async fn while_peer_is_full<R>(
    mut call: impl FnMut() -> io::Result<R>,
) -> io::Result<R> {
    let mut pause = Duration::from_micros(50);
    loop {
        std::future::poll_fn(gmp_scheduler::budget::spend).await;
        let result = call();
        if !super::reactor::would_block(&result) {
            return result;
        }
        // Boxed, so that the futures which never come here are small.
        Box::pin(crate::time::sleep(pause)).await;
        pause = PAUSE.min(pause * 2);
    }
}
