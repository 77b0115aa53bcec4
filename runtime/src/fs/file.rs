//! An open file: an [`Inbox`] and an [`Outbox`] that share one cursor.
//!
//! The cursor that the user sees differs from the system's while writes are undelivered, or bytes
//! were fetched and not taken. So a read first waits for the outbox; a write first empties the inbox
//! and moves the cursor back over what it held; a seek does both. Moving the cursor reads no disk,
//! and is done in place.
//!
//! A pipe or a terminal has no cursor, and its two directions do not wait for each other.

use std::fmt;
use std::fs::{FileTimes, Metadata, Permissions};
use std::future::poll_fn;
use std::io::{self, IoSlice, Seek, SeekFrom};
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, SystemTime};

use gmp_scheduler::budget;

use super::OpenOptions;
use super::path::on_path;
use crate::io::blocking::{Inbox, MAX_BUFFER, Outbox, Side, unblock, write_through_outbox};
use crate::io::descriptor::lend_descriptor;
use crate::io::{AsyncRead, AsyncSeek, ReadBuf};
use crate::sync::{Turnstile, WaitGroup};
use crate::task::spawn_blocking;

/// How long dropping a pipe or a terminal waits for its writes. The other end may never read, or
/// may be this very task.
const STREAM_PATIENCE: Duration = Duration::from_millis(250);

/// An open file, which implements [`AsyncRead`], [`AsyncWrite`](crate::io::AsyncWrite) and
/// [`AsyncSeek`].
///
/// A write returns once it is copied, and reaches the operating system soon after. If that fails,
/// the next write, `flush` or [`sync_all`](Self::sync_all) returns the error, so flush before you
/// drop a file.
///
/// Nothing is lost silently if you do not. Dropping a file blocks until its writes are done, even
/// after the runtime has shut down, and prints a failure to stderr. For a pipe or a terminal it
/// waits a quarter of a second at most, and leaves the rest to the blocking pool.
pub struct File {
    outbox: Outbox,
    inbox: Inbox,
    std: Arc<std::fs::File>,
    has_cursor: bool,
    /// A seek that was started and is not yet made.
    seek: Option<SeekFrom>,
    /// Where the last seek ended.
    position: u64,
    max_buf_size: usize,
    /// Methods that take `&self` wait for the inbox and outbox one at a time, as one [`Side`].
    turn: Turnstile,
    /// The calls that have a share of `std`, even if their futures are gone.
    calls: WaitGroup,
}

impl File {
    /// Opens a file for reading.
    pub async fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        on_path(path, |path| std::fs::File::open(path).map(Self::from_std)).await
    }

    /// Opens a file for writing. It is created if it does not exist, and emptied if it does.
    pub async fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        on_path(path, |path| std::fs::File::create(path).map(Self::from_std)).await
    }

    /// Creates a file for reading and writing, and fails if it exists.
    pub async fn create_new<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let create = |path| std::fs::File::create_new(path).map(Self::from_std);
        on_path(path, create).await
    }

    /// Options that are all off, for any other way to open a file.
    #[must_use]
    pub fn options() -> OpenOptions {
        OpenOptions::new()
    }

    /// Takes over a file of the standard library.
    pub fn from_std(mut std: std::fs::File) -> Self {
        let position = std.stream_position().ok();
        Self {
            outbox: Outbox::new(position.is_none().then_some(STREAM_PATIENCE)),
            inbox: Inbox::default(),
            std: Arc::new(std),
            has_cursor: position.is_some(),
            seek: None,
            position: position.unwrap_or(0),
            max_buf_size: MAX_BUFFER,
            turn: Turnstile::default(),
            calls: WaitGroup::new(),
        }
    }

    /// Waits for the operations in progress, and returns the standard library's file.
    ///
    /// A pipe or a terminal cannot take back what a cancelled read has consumed, so that is lost.
    pub async fn into_std(self) -> std::fs::File {
        _ = poll_fn(|cx| self.poll_settle(cx, Side::Writer)).await;
        poll_fn(|cx| self.inbox.poll_discard(cx, Side::Reader)).await;
        self.calls.wait().await;
        self.try_into_std().expect("every operation has ended")
    }

    /// Returns the standard library's file, or this one back if an operation is in progress.
    #[allow(clippy::result_large_err, reason = "the signature is tokio's")]
    pub fn try_into_std(mut self) -> Result<std::fs::File, Self> {
        let cx = Context::from_waker(Waker::noop());
        if self.poll_seek(&cx, Side::Writer).is_pending()
            || self.poll_settle(&cx, Side::Writer).is_pending()
        {
            return Err(self);
        }
        Arc::try_unwrap(self.std).map_err(|std| Self { std, ..self })
    }

    /// Finishes the writes, and waits until the file's data and metadata are on the disk.
    pub async fn sync_all(&self) -> io::Result<()> {
        self.flush_then(std::fs::File::sync_all).await
    }

    /// Like [`sync_all`](Self::sync_all), but may leave out metadata that reading does not need.
    pub async fn sync_data(&self) -> io::Result<()> {
        self.flush_then(std::fs::File::sync_data).await
    }

    /// Cuts the file to `size`, or extends it with zeros. The cursor stays where it is.
    pub async fn set_len(&self, size: u64) -> io::Result<()> {
        self.flush_then(move |file| file.set_len(size)).await
    }

    /// Describes the file, as it is after the writes so far.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        self.settle_then(std::fs::File::metadata).await
    }

    /// A second handle to the same open file. The two share a cursor.
    pub async fn try_clone(&self) -> io::Result<Self> {
        let clone = self.settle_then(|file| file.try_clone().map(Self::from_std));
        let mut clone = clone.await?;
        clone.max_buf_size = self.max_buf_size;
        Ok(clone)
    }

    /// Changes the file's permissions.
    pub async fn set_permissions(&self, perm: Permissions) -> io::Result<()> {
        self.settle_then(|file| file.set_permissions(perm)).await
    }

    /// Changes the file's timestamps, after the writes so far.
    pub async fn set_times(&self, times: FileTimes) -> io::Result<()> {
        self.settle_then(move |file| file.set_times(times)).await
    }

    /// Changes the time of the file's last modification, after the writes so far.
    pub async fn set_modified(&self, time: SystemTime) -> io::Result<()> {
        self.set_times(FileTimes::new().set_modified(time)).await
    }

    /// Sets the most bytes that one read or write moves. The default is 2 MiB, and the least is 1.
    pub fn set_max_buf_size(&mut self, max_buf_size: usize) {
        self.max_buf_size = max_buf_size.max(1);
    }

    /// The most bytes that one read or write moves.
    pub fn max_buf_size(&self) -> usize {
        self.max_buf_size
    }

    /// Like [`Self::settle_then`], but a failed write is returned in place of the call.
    async fn flush_then(
        &self,
        call: impl FnOnce(&std::fs::File) -> io::Result<()> + Send + 'static,
    ) -> io::Result<()> {
        let turn = self.turn.enter().await;
        poll_fn(|cx| self.outbox.poll_flush(cx)).await?;
        drop(turn);
        self.settle_then(call).await
    }

    /// Runs `call` on the blocking pool, once the system's view of the file is the user's.
    async fn settle_then<T: Send + 'static>(
        &self,
        call: impl FnOnce(&std::fs::File) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        if self.has_cursor {
            let _turn = self.turn.enter().await;
            poll_fn(|cx| self.poll_settle(cx, Side::Writer)).await?;
        }
        // A tuple is dropped in order, so the call counts until it has let go of the file.
        let share = (Arc::clone(&self.std), self.calls.guard());
        unblock(move || {
            let share = share;
            call(&share.0)
        })
        .await
    }

    /// Makes the system's cursor the user's.
    fn poll_settle(&self, cx: &Context<'_>, side: Side) -> Poll<io::Result<()>> {
        ready!(self.outbox.poll_idle(cx, side));
        self.poll_unread(cx, side)
    }

    /// Gives back to the file what was fetched and not taken.
    fn poll_unread(&self, cx: &Context<'_>, side: Side) -> Poll<io::Result<()>> {
        if self.has_cursor {
            let unread = ready!(self.inbox.poll_discard(cx, side));
            if unread > 0 {
                (&*self.std).seek_relative(-(unread as i64))?;
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Makes the seek that was started, if there is one.
    fn poll_seek(&mut self, cx: &Context<'_>, side: Side) -> Poll<io::Result<()>> {
        if let Some(target) = self.seek {
            let settled = ready!(self.poll_settle(cx, side));
            self.seek = None;
            self.position = settled.and_then(|()| self.std.seek(target))?;
        }
        Poll::Ready(Ok(()))
    }

    /// Writes at the user's cursor.
    fn poll_post(&mut self, cx: &mut Context<'_>, bufs: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        ready!(self.poll_seek(cx, Side::Writer))?;
        ready!(self.poll_unread(cx, Side::Writer))?;
        self.outbox
            .poll_write(cx, &self.std, bufs, self.max_buf_size)
    }
}

impl AsyncRead for File {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(self.poll_seek(cx, Side::Reader))?;
        if self.has_cursor {
            ready!(self.outbox.poll_idle(cx, Side::Reader));
        }
        self.inbox.poll_read(cx, buf, self.max_buf_size, |fetch| {
            let file = Arc::clone(&self.std);
            drop(spawn_blocking(move || fetch.run(file)));
        })
    }
}

write_through_outbox!(File);

impl AsyncSeek for File {
    fn start_seek(mut self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        if self.seek.is_some() {
            let advice = "a seek is in progress: call `poll_complete` before `start_seek`";
            return Err(io::Error::other(advice));
        }
        self.seek = Some(position);
        Ok(())
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        ready!(self.poll_seek(cx, Side::Reader))?;
        budget::spend(cx).map(|()| Ok(self.position))
    }
}

impl From<std::fs::File> for File {
    fn from(std: std::fs::File) -> Self {
        Self::from_std(std)
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.std.fmt(f)
    }
}

lend_descriptor!(File);
