//! Channel libraries behind one interface, with static dispatch.

use crate::runtimes::Sendable;

/// A bounded channel of numbers.
pub trait Channel: 'static {
    type Tx: Clone + Sendable;
    type Rx: Sendable;

    fn bounded(capacity: usize) -> (Self::Tx, Self::Rx);

    /// Panics if the channel is closed.
    fn send(tx: &mut Self::Tx, value: u64) -> impl Future<Output = ()> + Send;

    fn recv(rx: &mut Self::Rx) -> impl Future<Output = Option<u64>> + Send;
}

macro_rules! channel {
    ($name:ident: $bounded:path => ($tx:ty, $rx:ty), $send:ident, $recv:ident $(.$ok:ident())?) => {
        pub struct $name;

        impl Channel for $name {
            type Tx = $tx;
            type Rx = $rx;

            fn bounded(capacity: usize) -> ($tx, $rx) {
                $bounded(capacity)
            }

            async fn send(tx: &mut $tx, value: u64) {
                tx.$send(value).await.expect("the channel is open");
            }

            async fn recv(rx: &mut $rx) -> Option<u64> {
                rx.$recv().await$(.$ok())?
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
    => (async_channel::Sender<u64>, async_channel::Receiver<u64>), send, recv.ok());

channel!(Flume: flume::bounded
    => (flume::Sender<u64>, flume::Receiver<u64>), send_async, recv_async.ok());

type Array = crossfire::mpmc::Array<u64>;

channel!(Crossfire: crossfire::mpmc::bounded_async
    => (crossfire::MAsyncTx<Array>, crossfire::MAsyncRx<Array>), send, recv.ok());
