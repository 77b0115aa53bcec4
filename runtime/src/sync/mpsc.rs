//! The [channel](super::channel) under the names and signatures of `tokio::sync::mpsc`.
//!
//! The senders are the same types as in [`sync`](super). The receivers cannot be cloned and take
//! `&mut self`, as tokio's do. Beyond tokio: capacity 0 is a rendezvous, receivers are streams, and
//! the blocking forms may be called inside a task.
//!
//! ```
//! # #[gmp::main] async fn main() {
//! let (tx, mut rx) = gmp::sync::mpsc::channel(16);
//! gmp::spawn(async move { tx.send("ping").await });
//! assert_eq!(rx.recv().await, Some("ping"));
//! assert_eq!(rx.recv().await, None);
//! # }
//! ```

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;

pub use super::{
    OwnedPermit, Permit, PermitIterator, Sender, UnboundedSender, WeakSender, WeakUnboundedSender,
};
use error::TryRecvError;

/// Why a send or a receive failed.
pub mod error {
    use std::fmt;

    pub use tokio::sync::mpsc::error::{SendError, TryRecvError, TrySendError};

    /// Why a send with a time limit failed. It holds the value that was not sent.
    #[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
    pub enum SendTimeoutError<T> {
        /// The channel had no room in time.
        #[error("timed out waiting for room in the channel")]
        Timeout(T),
        /// The channel is closed.
        #[error("channel closed")]
        Closed(T),
    }

    impl<T> SendTimeoutError<T> {
        /// The value that was not sent.
        pub fn into_inner(self) -> T {
            let (Self::Timeout(value) | Self::Closed(value)) = self;
            value
        }
    }

    impl<T> fmt::Debug for SendTimeoutError<T> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(match self {
                Self::Timeout(_) => "Timeout(..)",
                Self::Closed(_) => "Closed(..)",
            })
        }
    }
}

/// A [channel](super::channel) with one receiver, which holds up to `capacity` values.
pub fn channel<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = super::channel(capacity);
    (sender, Receiver(receiver))
}

/// An [unbounded](super::unbounded()) channel with one receiver.
pub fn unbounded_channel<T>() -> (UnboundedSender<T>, UnboundedReceiver<T>) {
    let (sender, receiver) = super::unbounded();
    (sender, UnboundedReceiver(receiver))
}

/// A receive that waits in the handle.
///
/// With one receiver there is nobody to pass a wake-up to, so a cancelled receive can stay in line,
/// which makes a `select!` loop cheaper. Only at a rendezvous would that be seen, as room.
struct Turn<'a, T>(&'a mut super::Receiver<T>);

impl<T> Drop for Turn<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.0.max_capacity() == 0 {
            self.0.stop_polling();
        }
    }
}

/// The two receivers differ only in name, but ported code may implement a trait for each.
macro_rules! receiver {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        pub struct $name<T>(super::Receiver<T>);

        impl<T> $name<T> {
            /// Receives the oldest value, waiting for one. `None` once the channel is closed and
            /// drained. Cancelling it loses nothing.
            #[inline]
            pub async fn recv(&mut self) -> Option<T> {
                let turn = Turn(&mut self.0);
                poll_fn(|cx| turn.0.poll_recv(cx)).await
            }

            /// See [`sync::Receiver::recv_many`](super::Receiver::recv_many).
            pub async fn recv_many(&mut self, buffer: &mut Vec<T>, limit: usize) -> usize {
                let turn = Turn(&mut self.0);
                poll_fn(|cx| turn.0.poll_recv_many(cx, buffer, limit)).await
            }

            /// See [`sync::Receiver::try_recv`](super::Receiver::try_recv).
            #[inline]
            pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
                self.0.try_recv()
            }

            /// Like [`recv`](Self::recv), but blocks the thread.
            pub fn blocking_recv(&mut self) -> Option<T> {
                self.0.blocking_recv()
            }

            /// Like [`recv_many`](Self::recv_many), but blocks the thread.
            pub fn blocking_recv_many(&mut self, buffer: &mut Vec<T>, limit: usize) -> usize {
                self.0.blocking_recv_many(buffer, limit)
            }

            /// Polls for a value. Only the waker of the latest call is woken.
            #[inline]
            pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
                self.0.poll_recv(cx)
            }

            /// The polling form of [`recv_many`](Self::recv_many).
            pub fn poll_recv_many(
                &mut self,
                cx: &mut Context<'_>,
                buffer: &mut Vec<T>,
                limit: usize,
            ) -> Poll<usize> {
                self.0.poll_recv_many(cx, buffer, limit)
            }

            /// Refuses further sends. What is queued, or sent with a permit, can still be received.
            pub fn close(&mut self) {
                self.0.close();
            }

            /// Whether the channel is closed. Values may still be queued.
            pub fn is_closed(&self) -> bool {
                self.0.is_closed()
            }

            /// How many values are queued.
            pub fn len(&self) -> usize {
                self.0.len()
            }

            /// Whether no value is queued.
            pub fn is_empty(&self) -> bool {
                self.0.is_empty()
            }

            /// How many senders there are.
            pub fn sender_strong_count(&self) -> usize {
                self.0.sender_strong_count()
            }

            /// How many weak senders there are.
            pub fn sender_weak_count(&self) -> usize {
                self.0.sender_weak_count()
            }
        }

        impl<T> Stream for $name<T> {
            type Item = T;

            #[inline]
            fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
                self.poll_recv(cx)
            }
        }

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.chan.debug(stringify!($name), f)
            }
        }
    };
}

receiver! {
    /// The one receiver of a [`channel`]. Dropping it closes the channel and drops the values in
    /// it.
    Receiver
}

receiver! {
    /// The one receiver of an [`unbounded_channel`]. Dropping it closes the channel and drops the
    /// values in it.
    UnboundedReceiver
}

impl<T> Receiver<T> {
    /// How much of the capacity is free now: neither filled nor reserved.
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    /// The capacity that the channel was made with.
    pub fn max_capacity(&self) -> usize {
        self.0.max_capacity()
    }
}
