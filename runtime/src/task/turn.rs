//! Letting other tasks have a turn.

use std::future::poll_fn;
use std::panic::Location;
use std::task::Poll;

use gmp_scheduler::{Urgency, budget};

/// Goes to the back of this P's queue, so that the tasks already in it run first.
#[inline]
pub fn yield_now() -> impl Future<Output = ()> + Send + Sync + Unpin + 'static {
    let mut yielded = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

/// Yields once in every 128 calls, counting this poll's socket, timer and channel operations too.
/// For loops that may have nothing else to wait for.
#[inline]
pub fn consume_budget() -> impl Future<Output = ()> + Send + Sync + Unpin + 'static {
    poll_fn(budget::spend)
}

/// Exempts `future` from the budget, so that what is ready never makes it yield.
pub async fn unconstrained<F: Future>(future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    poll_fn(|cx| budget::unconstrained(|| future.as_mut().poll(cx))).await
}

/// Runs `block` on this thread, while another thread goes on with the other tasks.
///
/// The P moves at once, where the monitor would take up to about two milliseconds, and no stall is
/// reported. But once 64 calls from one place in the source have each ended within 25 µs, its calls
/// keep the P, which makes them almost free. Should one of those last, the monitor takes the P at
/// its next look, and that place starts over.
///
/// Outside a task it just calls `block`. Futures that this same
/// task has joined or selected still wait. At
/// [`max_threads`](crate::runtime::Builder::max_threads) the P stays until a thread is free.
///
/// ```
/// # #[gmp::main] async fn main() {
/// let task = gmp::spawn(async {
///     gmp::task::block_in_place(|| std::fs::read_dir(".").is_ok())
/// });
/// assert!(task.await.unwrap());
/// # }
/// ```
#[track_caller]
pub fn block_in_place<R>(block: impl FnOnce() -> R) -> R {
    gmp_scheduler::maybe_blocking(Location::caller(), Urgency::WithinCap, block)
}
