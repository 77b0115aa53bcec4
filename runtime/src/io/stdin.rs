//! Standard input.
//!
//! A read of it can block for ever and cannot be interrupted. So it runs on a pool that belongs to
//! the process and that nothing waits for: not a runtime's shutdown, nor a paused clock. And since
//! an abandoned read will still consume input, a dropped handle leaves its read to the next one.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};
use std::time::Duration;

use gmp_scheduler::primitives::Mutex;

use super::blocking::{Inbox, MAX_BUFFER};
use super::{AsyncRead, ReadBuf};
use crate::pool::Pool;

/// One thread is enough, for `std` lets only one read at a time.
static READER: LazyLock<Pool> = LazyLock::new(|| {
    let pool = Pool::scaling("gmp-stdin", 0, 1, Duration::from_secs(10));
    pool.expect("these settings are possible")
});

/// The inboxes of dropped handles that hold or expect input, oldest first.
static ABANDONED: LazyLock<Mutex<VecDeque<Inbox>>> = LazyLock::new(Mutex::default);

/// The standard input of the process. See [`stdin`].
#[derive(Debug)]
pub struct Stdin {
    pub(super) std: io::Stdin,
    inbox: Inbox,
}

/// A handle to standard input.
///
/// Reading is cancel-safe, even if the handle is dropped: the input goes to the next handle that
/// reads. A read that is still waiting does not delay the runtime's shutdown or the program's exit.
pub fn stdin() -> Stdin {
    Stdin {
        std: io::stdin(),
        inbox: Inbox::default(),
    }
}

impl AsyncRead for Stdin {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.inbox.is_empty() {
            let abandoned = ABANDONED.lock().pop_front();
            if let Some(inbox) = abandoned {
                self.inbox = inbox;
            }
        }
        self.inbox.poll_read(cx, buf, MAX_BUFFER, |fetch| {
            // A refusal drops the fetch, which reports it.
            _ = READER.submit(move || fetch.run(io::stdin()));
        })
    }
}

impl Drop for Stdin {
    fn drop(&mut self) {
        if !self.inbox.is_empty() {
            let inbox = std::mem::take(&mut self.inbox);
            ABANDONED.lock().push_back(inbox);
        }
    }
}
