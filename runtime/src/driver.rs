//! What the scheduler polls and waits in.

use std::io;

use gmp_scheduler::Reach;

use crate::net::Reactor;

pub(crate) struct Driver {
    reactor: Reactor,
}

impl Driver {
    pub(crate) fn new() -> io::Result<Self> {
        let reactor = Reactor::new()?;
        Ok(Self { reactor })
    }

    #[allow(dead_code)]
    pub(crate) fn reactor(&self) -> &Reactor {
        &self.reactor
    }
}

impl gmp_scheduler::Driver for Driver {
    fn poll(&self, _proc: usize, _reach: Reach, room: usize) {
        self.reactor.dispatch(room);
    }

    fn wait(&self) {
        self.reactor.wait(None);
    }

    fn interrupt(&self) {
        self.reactor.interrupt();
    }

    fn is_expecting(&self) -> bool {
        self.reactor.is_expecting()
    }

    fn shutdown(&self) {
        self.reactor.shutdown();
    }
}
