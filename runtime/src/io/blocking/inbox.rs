//! The reading half. One read at a time runs on another thread, for no more than the caller asked,
//! and its result waits here, so a caller that gives up loses nothing.

use std::io::{self, ErrorKind, Read};
use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use gmp_scheduler::budget;
use gmp_scheduler::primitives::{Mutex, MutexGuard};
use tokio::io::ReadBuf;

use super::{Side, Waiters, Watched, never_ran, poll_until};

#[derive(Debug, Default)]
pub(crate) struct Inbox(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    /// Lent to the [`Fetch`] while there is one.
    buffer: Vec<u8>,
    stage: Stage,
    waiters: Waiters,
}

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Empty,
    Fetching,
    /// This part of the buffer is still to be taken. An empty range is the end of the file.
    Fetched(Range<usize>),
    Failed(io::Error),
}

impl Watched for State {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.waiters
    }
}

impl Inbox {
    /// Fills `into` with what has been fetched. If nothing has, and nothing is on its way, it has
    /// `start` run a [`Fetch`] of at most `limit` bytes.
    pub(crate) fn poll_read(
        &self,
        cx: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
        limit: usize,
        start: impl Fn(Fetch),
    ) -> Poll<io::Result<()>> {
        drop(ready!(self.poll_settled(cx, Side::Reader)));
        ready!(budget::spend(cx));
        while into.remaining() > 0 {
            let mut state = ready!(self.poll_settled(cx, Side::Reader));
            match mem::take(&mut state.stage) {
                Stage::Failed(error) => return Poll::Ready(Err(error)),
                Stage::Fetched(Range { start, end }) => {
                    let taken = end.min(start + into.remaining());
                    into.put_slice(&state.buffer[start..taken]);
                    if taken < end {
                        state.stage = Stage::Fetched(taken..end);
                    }
                    break;
                }
                Stage::Empty | Stage::Fetching => {
                    state.stage = Stage::Fetching;
                    let buffer = mem::take(&mut state.buffer);
                    drop(state);
                    start(Fetch {
                        inbox: Arc::clone(&self.0),
                        buffer,
                        length: into.remaining().min(limit),
                        outcome: None,
                    });
                }
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Whether it holds nothing and expects nothing.
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self.0.lock().stage, Stage::Empty)
    }

    /// Waits for the read in progress, then forgets what has not been taken and returns its length.
    pub(crate) fn poll_discard(&self, cx: &Context<'_>, side: Side) -> Poll<usize> {
        let stage = mem::take(&mut ready!(self.poll_settled(cx, side)).stage);
        Poll::Ready(match stage {
            Stage::Fetched(unread) => unread.len(),
            _ => 0,
        })
    }

    fn poll_settled(&self, cx: &Context<'_>, side: Side) -> Poll<MutexGuard<'_, State>> {
        let settled = |state: &State| !matches!(state.stage, Stage::Fetching);
        poll_until(|| self.0.lock(), cx, side, settled)
    }
}

/// One blocking read. Dropping it delivers the outcome, which is an error if it never ran.
#[derive(Debug)]
pub(crate) struct Fetch {
    inbox: Arc<Mutex<State>>,
    buffer: Vec<u8>,
    length: usize,
    outcome: Option<io::Result<usize>>,
}

impl Fetch {
    /// Reads, and lets go of `device` before anyone learns of it.
    pub(crate) fn run(mut self, mut device: impl Read) {
        if self.buffer.len() < self.length {
            self.buffer = vec![0; self.length];
        }
        self.outcome = loop {
            match device.read(&mut self.buffer[..self.length]) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                outcome => break Some(outcome),
            }
        };
        drop(device);
    }
}

impl Drop for Fetch {
    fn drop(&mut self) {
        let stage = match self.outcome.take().unwrap_or_else(|| Err(never_ran())) {
            Ok(length) => Stage::Fetched(0..length),
            Err(error) => Stage::Failed(error),
        };
        let mut state = self.inbox.lock();
        state.buffer = mem::take(&mut self.buffer);
        state.stage = stage;
        let waiters = state.waiters.take();
        drop(state);
        waiters.wake();
    }
}
