//! The echo workload with no runtime: a bare epoll loop on each thread, which shares nothing.

use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::thread;

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use super::echo::{buffer, connections, trips_per_lap};
use crate::{Laps, Outcome, Params};

pub fn echo<const BYTES: usize>(p: Params) -> Outcome {
    let threads = p.procs.min(p.size as usize);
    let mut loops: Vec<_> = (0..threads).map(|_| EventLoop::new(BYTES)).collect();
    for (number, (client, server)) in connections(p.size).enumerate() {
        loops[number % threads].add(
            client,
            Role::Client {
                awaited: 0,
                trips: 0,
            },
        );
        loops[number % threads].add(server, Role::Server);
    }

    let trips = trips_per_lap(p.size, BYTES);
    let mut laps = Laps::new(p.size * trips);
    while laps.another() {
        laps.finish(thread::scope(|scope| {
            let (first, others) = loops.split_first_mut().expect("there is a connection");
            let others = others.iter_mut();
            let others: Vec<_> = others.map(|it| scope.spawn(|| it.lap(trips))).collect();
            let echoed = first.lap(trips);
            let others = others
                .into_iter()
                .map(|it| it.join().expect("a loop failed"));
            echoed + others.sum::<u64>()
        }));
    }
    laps.outcome()
}

struct EventLoop {
    poll: Poll,
    events: Events,
    ends: Vec<End>,
    bytes: usize,
}

struct End {
    stream: TcpStream,
    role: Role,
    buf: Vec<u8>,
    unsent: Range<usize>,
    readable: bool,
}

enum Role {
    Server,
    Client { awaited: usize, trips: u64 },
}

impl EventLoop {
    fn new(bytes: usize) -> Self {
        Self {
            poll: Poll::new().expect("no poller"),
            events: Events::with_capacity(256),
            ends: Vec::new(),
            bytes,
        }
    }

    fn add(&mut self, stream: std::net::TcpStream, role: Role) {
        let (mut stream, token) = (TcpStream::from_std(stream), Token(self.ends.len()));
        let both = Interest::READABLE | Interest::WRITABLE;
        let registered = self.poll.registry().register(&mut stream, token, both);
        registered.expect("cannot watch a socket");
        self.ends.push(End {
            stream,
            role,
            buf: buffer(self.bytes),
            unsent: 0..0,
            readable: false,
        });
    }

    /// Has each client make `each` round trips, and returns the bytes that came back.
    fn lap(&mut self, each: u64) -> u64 {
        let (mut echoed, mut due) = (0, 0);
        for end in &mut self.ends {
            if let Role::Client { trips, .. } = &mut end.role {
                *trips = each;
                due += each * self.bytes as u64;
                end.advance(self.bytes, &mut echoed);
            }
        }
        while echoed < due {
            unless_blocked(self.poll.poll(&mut self.events, None));
            for event in &self.events {
                let end = &mut self.ends[event.token().0];
                end.readable |= event.is_readable();
                end.advance(self.bytes, &mut echoed);
            }
        }
        echoed
    }
}

impl End {
    /// Does all that can be done without another event.
    fn advance(&mut self, bytes: usize, echoed: &mut u64) -> Option<()> {
        loop {
            if let Role::Client {
                awaited: awaited @ 0,
                trips: trips @ 1..,
            } = &mut self.role
            {
                (*awaited, *trips, self.unsent) = (bytes, *trips - 1, 0..bytes);
            }
            while !self.unsent.is_empty() {
                let written = self.stream.write(&self.buf[self.unsent.clone()]);
                self.unsent.start += unless_blocked(written)?;
            }
            std::mem::take(&mut self.readable).then_some(())?;
            let len = unless_blocked(self.stream.read(&mut self.buf))?;
            // Only epoll and kqueue report more data after a short read.
            self.readable = cfg!(windows) || len == self.buf.len();
            match &mut self.role {
                Role::Server => self.unsent = 0..len,
                Role::Client { awaited, .. } => {
                    *awaited -= len;
                    *echoed += len as u64;
                }
            }
        }
    }
}

fn unless_blocked<T>(result: io::Result<T>) -> Option<T> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            None
        }
        result => Some(result.expect("a connection failed")),
    }
}
