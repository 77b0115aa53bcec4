//! Channel libraries behind one interface, with static dispatch.

use std::fmt::Debug;

use crate::runtimes::Sendable;

/// A bounded channel of numbers.
pub trait Channel: 'static {
    type Tx: Clone + Sendable;
    type Rx: Sendable;

    fn bounded(capacity: usize) -> (Self::Tx, Self::Rx);

    fn send(tx: &mut Self::Tx, value: u64) -> impl Future<Output = Result<(), impl Debug>> + Send;

    /// Gives an `Option` or a `Result`, so that no library's future needs a wrapper.
    fn recv(rx: &mut Self::Rx) -> impl Future<Output: Received> + Send;
}

/// What a receive returns.
pub trait Received: IntoIterator<Item = u64> + Sized + Send {
    /// `None` if the channel is closed.
    fn number(self) -> Option<u64> {
        self.into_iter().next()
    }
}

impl<T: IntoIterator<Item = u64> + Send> Received for T {}

macro_rules! channel {
    ($name:ident: $bounded:path => ($tx:ty, $rx:ty), $send:ident, $recv:ident) => {
        pub struct $name;

        impl Channel for $name {
            type Tx = $tx;
            type Rx = $rx;

            fn bounded(capacity: usize) -> ($tx, $rx) {
                $bounded(capacity)
            }

            fn send(tx: &mut $tx, value: u64) -> impl Future<Output = Result<(), impl Debug>> {
                tx.$send(value)
            }

            fn recv(rx: &mut $rx) -> impl Future<Output: Received> {
                rx.$recv()
            }
        }
    };
}

channel!(Ours: gmp::sync::channel => (gmp::sync::Sender<u64>, gmp::sync::Receiver<u64>), send, recv);

channel!(OursMpsc: gmp::sync::mpsc::channel
    => (gmp::sync::mpsc::Sender<u64>, gmp::sync::mpsc::Receiver<u64>), send, recv);

channel!(TokioMpsc: tokio::sync::mpsc::channel
    => (tokio::sync::mpsc::Sender<u64>, tokio::sync::mpsc::Receiver<u64>), send, recv);

channel!(AsyncChannel: async_channel::bounded
    => (async_channel::Sender<u64>, async_channel::Receiver<u64>), send, recv);

channel!(Flume: flume::bounded
    => (flume::Sender<u64>, flume::Receiver<u64>), send_async, recv_async);

type Array = crossfire::mpmc::Array<u64>;

channel!(Crossfire: crossfire::mpmc::bounded_async
    => (crossfire::MAsyncTx<Array>, crossfire::MAsyncRx<Array>), send, recv);
