//! Channels, locks and ways to wait for a group of tasks.
//!
//! | To | Use |
//! |---|---|
//! | Pass values from any number of tasks to any number | [`channel`], [`unbounded`] |
//! | Do the same under tokio's names | [`mpsc`] |
//! | Pass one value, every value to everyone, or the latest value | [`oneshot`], [`broadcast`], [`watch`] |
//! | Wait for work to finish | [`WaitGroup`] |
//! | Run fallible tasks, a few at a time, until one fails | [`TaskGroup`] |
//! | Ask work to stop | [`CancellationToken`] |
//! | Share state, or limit access to it | [`Mutex`], [`RwLock`], [`Semaphore`], [`OnceCell`] |
//! | Signal or meet | [`Notify`], [`Barrier`] |
//!
//! The channel and the two groups are gmp's own. The rest are tokio's and tokio-util's very types,
//! which need no tokio runtime. Ours work on any executor too, and use a gmp runtime only to spawn
//! a task or to time a send.

mod chan;
mod ends;
pub mod mpsc;
mod permit;
mod receiver;
mod sender;
mod task_group;
mod turnstile;
mod unbounded;
mod wait;
mod wait_group;

use std::sync::Arc;

pub use mpsc::error::{SendError, SendTimeoutError, TryRecvError, TrySendError};
pub use permit::{OwnedPermit, Permit, PermitIterator};
pub use receiver::Receiver;
pub use sender::{Sender, WeakSender};
pub use task_group::{Spawner, TaskGroup, TrySpawnError};
pub use tokio::sync::{
    AcquireError, Barrier, BarrierWaitResult, MappedMutexGuard, Mutex, MutexGuard, Notify,
    OnceCell, OwnedMappedMutexGuard, OwnedMutexGuard, OwnedRwLockMappedWriteGuard,
    OwnedRwLockReadGuard, OwnedRwLockWriteGuard, OwnedSemaphorePermit, RwLock,
    RwLockMappedWriteGuard, RwLockReadGuard, RwLockWriteGuard, Semaphore, SemaphorePermit,
    SetError, SetOnce, SetOnceError, TryAcquireError, TryLockError, broadcast, oneshot, watch,
};
pub use tokio_util::sync::{CancellationToken, DropGuard, DropGuardRef};
pub(crate) use turnstile::Turnstile;
pub use unbounded::{UnboundedSender, WeakUnboundedSender};
pub use wait_group::{WaitGroup, WaitGuard};

/// Futures that have names, so that they can be stored.
pub mod futures {
    pub use tokio::sync::futures::{Notified, OwnedNotified};
    pub use tokio_util::sync::{WaitForCancellationFuture, WaitForCancellationFutureOwned};

    pub use super::receiver::RecvFuture;
    pub use super::sender::SendFuture;
}

/// Go's channel: it holds up to `capacity` values, and both of its ends can be cloned.
///
/// Capacity 0 makes a rendezvous, where a send completes only once a receiver has asked for a
/// value. At any capacity, a waiting [`recv`](Receiver::recv) lets one more send through.
/// Memory is taken as values arrive, so a huge capacity costs nothing.
///
/// The channel closes when either end calls `close`, or when the last handle of either end is
/// dropped. Sends then give their value back, and receives drain what is queued. When the last
/// receiver goes, the queued values are dropped.
///
/// ```
/// # gmp::block_on(async {
/// let (jobs, queue) = gmp::sync::channel(0);
/// let workers: Vec<_> = (0..4)
///     .map(|_| {
///         let queue = queue.clone();
///         gmp::spawn(async move {
///             let mut sum = 0;
///             while let Some(n) = queue.recv().await {
///                 sum += n;
///             }
///             sum
///         })
///     })
///     .collect();
///
/// for n in 1..=100 {
///     jobs.send(n).await.unwrap();
/// }
/// jobs.close();
///
/// let mut total = 0;
/// for worker in workers {
///     total += worker.await.unwrap();
/// }
/// assert_eq!(total, 5050);
/// # });
/// ```
pub fn channel<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let chan = Arc::new(chan::Chan::new(capacity));
    (Sender::counted(chan.clone()), Receiver::counted(chan))
}

/// A [`channel`] without a limit, so its `send` never waits and is not async.
///
/// Memory is given back as a backlog is received.
pub fn unbounded<T>() -> (UnboundedSender<T>, Receiver<T>) {
    let (sender, receiver) = channel(chan::UNBOUNDED);
    (UnboundedSender(sender), receiver)
}
