//! The writing half. A write is copied into a batch and reported done. A pool job, the *courier*,
//! delivers one batch while the caller fills the next.
//!
//! Bytes that were reported written are owed to the device, so three parties will deliver them: the
//! courier when it runs, the courier when it is dropped unrun because the runtime has shut down,
//! and the owner when it is dropped. The `delivering` flag lets in one at a time, which keeps the
//! order. It is never set while a waker runs, since a waker may drop the owner.
//!
//! A failure goes to the owner's next write or flush, or to stderr if there will be none.
//!
//! Each write stays a system call of its own, because its edges matter to pipes, to devices and to
//! files that several processes append to.

use std::io::{self, ErrorKind, IoSlice, Write};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use gmp_scheduler::budget;
use gmp_scheduler::primitives::{Condvar, Mutex, MutexGuard};

use super::{Side, Waiters, Watched, poll_until};
use crate::task::{block_in_place, spawn_blocking};

/// The most writes in a batch. It bounds how long a drop can take at about a millisecond of calls.
const MAX_WRITES: usize = 1024;

/// A device that an [`Outbox`] can write to.
pub(crate) trait Sink: fmt::Debug + Send + Sync + 'static {
    /// Blocks until the operating system has all of `bytes`.
    fn put(&self, bytes: &[u8]) -> io::Result<()>;
}

impl<T: fmt::Debug + Send + Sync + 'static> Sink for T
where
    for<'a> &'a T: Write,
{
    fn put(mut self: &Self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)?;
        self.flush()
    }
}

#[derive(Debug)]
pub(crate) struct Outbox {
    shared: Arc<Shared>,
    /// How long a drop waits for delivery. `None` is until it is done.
    patience: Option<Duration>,
}

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    /// Signalled when a delivery ends, if `State::sleepers` is not zero.
    delivered: Condvar,
}

#[derive(Debug, Default)]
struct State {
    batch: Batch,
    /// Where `batch` goes; `None` while it is empty. Nothing here holds the device for longer than
    /// it owes it bytes, so that dropping a file closes it.
    sink: Option<Arc<dyn Sink>>,
    /// The batch before `batch`, until somebody starts to deliver it.
    sealed: Option<(Batch, Arc<dyn Sink>)>,
    /// An empty batch, kept for its memory.
    spare: Batch,
    courier_called: bool,
    delivering: bool,
    failure: Option<io::Error>,
    owner_gone: bool,
    waiters: Waiters,
    sleepers: usize,
}

#[derive(Debug, Default)]
struct Batch {
    bytes: Vec<u8>,
    /// Where each write ends.
    ends: Vec<usize>,
}

impl Batch {
    fn deliver(&self, sink: &dyn Sink) -> io::Result<()> {
        let mut start = 0;
        let mut writes = self.ends.iter();
        writes.try_for_each(|&end| sink.put(&self.bytes[mem::replace(&mut start, end)..end]))
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }
}

impl State {
    fn is_idle(&self) -> bool {
        self.sink.is_none() && self.sealed.is_none() && !self.delivering
    }
}

impl Watched for State {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.waiters
    }
}

impl Outbox {
    /// An outbox whose drop blocks until everything is delivered, or for `patience` at most.
    pub(crate) fn new(patience: Option<Duration>) -> Self {
        let shared = Arc::default();
        Self { shared, patience }
    }

    /// Accepts up to `limit` bytes of `parts` as one write to `sink`.
    pub(crate) fn poll_write(
        &self,
        cx: &mut Context<'_>,
        sink: &Arc<impl Sink>,
        parts: &[IoSlice<'_>],
        limit: usize,
    ) -> Poll<io::Result<usize>> {
        let lengths = parts.iter().map(|part| part.len());
        let length = lengths.fold(0, usize::saturating_add).min(limit);
        let fits = |State { batch, .. }: &State| {
            batch.ends.len() < MAX_WRITES && batch.bytes.len() <= limit - length
        };
        drop(ready!(poll_until(|| self.lock(), cx, Side::Writer, fits)));
        ready!(budget::spend(cx));
        // Only the owner adds to the batch, so the write still fits.
        let mut state = self.lock();
        state.failure.take().map_or(Ok(()), Err)?;
        if length == 0 {
            return Poll::Ready(Ok(0));
        }

        let Batch { bytes, ends } = &mut state.batch;
        let end = bytes.len() + length;
        for part in parts {
            bytes.extend_from_slice(&part[..part.len().min(end - bytes.len())]);
        }
        ends.push(end);
        state.sink.get_or_insert_with(|| Arc::clone(sink) as _);

        let called = mem::replace(&mut state.courier_called, true);
        drop(state);
        if !called {
            let courier = Courier(Arc::clone(&self.shared));
            drop(spawn_blocking(move || drop(courier)));
        }
        Poll::Ready(Ok(length))
    }

    /// Waits until every write has been delivered, and reports a failure.
    pub(crate) fn poll_flush(&self, cx: &Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_idle(cx, Side::Writer));
        Poll::Ready(self.lock().failure.take().map_or(Ok(()), Err))
    }

    /// Waits until every write has been delivered, and leaves a failure for the writer to find.
    pub(crate) fn poll_idle(&self, cx: &Context<'_>, side: Side) -> Poll<()> {
        poll_until(|| self.lock(), cx, side, State::is_idle).map(drop)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock()
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        let mut state = match self.patience {
            None => self.shared.deliver_all(),
            Some(_) if self.lock().is_idle() => self.lock(),
            Some(patience) => {
                // The reader at the other end may be a task that needs this P.
                block_in_place(|| self.shared.await_courier(patience));
                self.lock()
            }
        };
        state.owner_gone = true;
        report_loss(state);
    }
}

/// Delivers when it is dropped, whether by its job or in place of it.
struct Courier(Arc<Shared>);

impl Drop for Courier {
    fn drop(&mut self) {
        let mut state = self.0.deliver_all();
        state.courier_called = false;
        report_loss(state);
    }
}

impl Shared {
    /// Returns once nothing is owed, with the lock held since that was seen.
    fn deliver_all(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        loop {
            if state.delivering {
                state = self.sleep(state, None);
                continue;
            }
            if let Some((batch, sink)) = state.sealed.take() {
                state = self.deliver(state, batch, sink);
            } else if let Some(sink) = state.sink.take() {
                let spare = mem::take(&mut state.spare);
                state.sealed = Some((mem::replace(&mut state.batch, spare), sink));
            } else {
                return state;
            }
            let waiters = state.waiters.take();
            drop(state);
            waiters.wake();
            state = self.state.lock();
        }
    }

    fn deliver(
        &self,
        mut state: MutexGuard<'_, State>,
        mut batch: Batch,
        sink: Arc<dyn Sink>,
    ) -> MutexGuard<'_, State> {
        state.delivering = true;
        drop(state);
        let outcome = batch.deliver(&*sink);
        drop(sink);
        batch.clear();

        let mut state = self.state.lock();
        state.spare = batch;
        state.delivering = false;
        if let Err(error) = outcome {
            // To deliver what followed would leave a hole in the middle of the data.
            state.batch.clear();
            state.sink = None;
            state.failure = Some(error);
        }
        if state.sleepers > 0 {
            self.delivered.notify_all();
        }
        state
    }

    /// Returns once nothing is owed, or after `patience`.
    fn await_courier(&self, patience: Duration) {
        let start = Instant::now();
        let mut state = self.state.lock();
        while let Some(left) = patience.checked_sub(start.elapsed())
            && !state.is_idle()
        {
            state = self.sleep(state, Some(left));
        }
    }

    fn sleep<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        limit: Option<Duration>,
    ) -> MutexGuard<'a, State> {
        state.sleepers += 1;
        state = self.delivered.wait_for(state, limit);
        state.sleepers -= 1;
        state
    }
}

/// Prints a failure that has nobody left to be returned to.
fn report_loss(mut state: MutexGuard<'_, State>) {
    let owner_gone = state.owner_gone;
    let failure = state.failure.take_if(|_| owner_gone);
    drop(state);
    // A reader that has closed its pipe, as `head` does, wants no more.
    if let Some(error) = failure.filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        let lost = "data written to a file or stream that was dropped unflushed is lost";
        _ = writeln!(io::stderr(), "gmp: {lost}: {error}");
    }
}
