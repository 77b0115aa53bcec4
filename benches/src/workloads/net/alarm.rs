//! The hand-off probe, woken by a socket.

use std::io::Write;
use std::time::Instant;

use super::echo::connections;
use super::sockets::Sockets;
use crate::probe::{Alarm, Ticker};

/// A thread outside the runtime sends a byte each time that the probe is due.
pub struct SocketAlarm<R: Sockets> {
    stream: R::Stream,
    buf: Vec<u8>,
    _ticker: Ticker,
}

impl<R: Sockets> Alarm for SocketAlarm<R> {
    async fn start(first: Instant) -> Self {
        let (mut sender, receiver) = connections(1).next().expect("there is one");
        Self {
            stream: R::adopt(receiver),
            buf: vec![0; 4096],
            // A write fails only once the probe has ended.
            _ticker: Ticker::start(first, move || drop(sender.write_all(&[1]))),
        }
    }

    async fn wait(&mut self, _due: Instant) {
        let read = R::read(&mut self.stream, &mut self.buf).await;
        read.expect("cannot receive");
    }
}
