//! The [`Selector`] that ships: mio's epoll, kqueue or completion port.

use std::io;
use std::time::Duration;

use mio::event::Event;

use super::poller::{Selector, Token};
use crate::net::ready::Ready;

#[cfg_attr(
    all(any(target_os = "linux", target_os = "android"), not(miri)),
    path = "wait_linux.rs"
)]
#[cfg_attr(
    any(not(any(target_os = "linux", target_os = "android")), miri),
    path = "wait_other.rs"
)]
mod wait;

/// Events taken in one system call: as many as a P's ring holds.
const BATCH: usize = 256;

#[derive(Debug)]
pub(super) struct Mio {
    poll: mio::Poll,
    events: mio::Events,
}

impl Mio {
    pub(super) fn new(poll: mio::Poll) -> Self {
        let events = mio::Events::with_capacity(BATCH);
        Self { poll, events }
    }
}

impl Selector for Mio {
    fn select(&mut self, limit: Option<Duration>) -> impl Iterator<Item = (Token, Ready)> {
        self.events.clear();
        if let Err(error) = wait::poll(&mut self.poll, &mut self.events, limit) {
            // Anything else means that somebody closed a descriptor that the runtime owns.
            assert!(
                error.kind() == io::ErrorKind::Interrupted,
                "gmp cannot poll its sockets: {error}"
            );
        }
        let events = self.events.iter();
        events.map(|event| (Token(event.token().0), states(event)))
    }
}

fn states(event: &Event) -> Ready {
    let when = |set: bool, states: Ready| if set { states } else { Ready::EMPTY };
    when(event.is_readable(), Ready::READABLE)
        | when(event.is_writable(), Ready::WRITABLE)
        | when(event.is_read_closed(), Ready::READ_CLOSED)
        | when(event.is_write_closed(), Ready::WRITE_CLOSED)
        | when(event.is_priority(), Ready::URGENT)
        // A read or a write is what reports the error, such as a refusal on a UDP socket.
        | when(event.is_error(), Ready::ERROR | Ready::READABLE | Ready::WRITABLE)
}
