//! Listing and creating directories.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{FileType, Metadata};
use std::future::poll_fn;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use gmp_scheduler::budget;

use super::path::on_path;
use crate::io::blocking::{unblock, unfinished};
use crate::task::{JoinHandle, spawn_blocking};

/// Entries fetched in one trip to the pool: enough that the trip costs less than reading them.
const PAGE: usize = 128;

/// Lists a directory. See [`std::fs::read_dir`].
pub async fn read_dir(path: impl AsRef<Path>) -> io::Result<ReadDir> {
    let first = on_path(path, |path| std::fs::read_dir(path).map(Page::read));
    Ok(ReadDir {
        page: first.await?,
        next: None,
    })
}

/// The entries of a directory, in no particular order, without `.` and `..`.
#[derive(Debug)]
#[must_use = "it lists nothing until `next_entry` is called"]
pub struct ReadDir {
    page: Page,
    next: Option<JoinHandle<Page>>,
}

#[derive(Debug)]
struct Page {
    entries: VecDeque<io::Result<DirEntry>>,
    rest: Option<std::fs::ReadDir>,
}

impl Page {
    fn read(mut listing: std::fs::ReadDir) -> Self {
        let entries = listing.by_ref().take(PAGE);
        let entries: VecDeque<_> = entries.map(|entry| entry.map(DirEntry::new)).collect();
        let rest = (entries.len() == PAGE).then_some(listing);
        Self { entries, rest }
    }
}

impl ReadDir {
    /// The next entry, or `None` after the last. It is cancel-safe.
    pub async fn next_entry(&mut self) -> io::Result<Option<DirEntry>> {
        poll_fn(|cx| self.poll_next_entry(cx)).await
    }

    /// Polls for the next entry, or `None` after the last.
    pub fn poll_next_entry(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<DirEntry>>> {
        if self.page.entries.is_empty()
            && let Some(rest) = self.page.rest.take()
        {
            self.next = Some(spawn_blocking(move || Page::read(rest)));
        }
        if let Some(next) = &mut self.next {
            let page = ready!(Pin::new(next).poll(cx));
            self.next = None;
            self.page = page.map_err(unfinished)?;
        }
        ready!(budget::spend(cx));
        Poll::Ready(self.page.entries.pop_front().transpose())
    }
}

/// One entry of a [`ReadDir`].
#[derive(Debug)]
pub struct DirEntry {
    pub(super) std: Arc<std::fs::DirEntry>,
    /// Most file systems give it with the listing, which saves a trip to the pool.
    file_type: Option<FileType>,
}

impl DirEntry {
    fn new(entry: std::fs::DirEntry) -> Self {
        Self {
            file_type: entry.file_type().ok(),
            std: Arc::new(entry),
        }
    }

    /// The path given to [`read_dir`], joined with this entry's name.
    pub fn path(&self) -> PathBuf {
        self.std.path()
    }

    /// This entry's name alone.
    pub fn file_name(&self) -> OsString {
        self.std.file_name()
    }

    /// Describes the entry, without following a symbolic link.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        let entry = Arc::clone(&self.std);
        unblock(move || entry.metadata()).await
    }

    /// What kind of entry it is, without following a symbolic link.
    pub async fn file_type(&self) -> io::Result<FileType> {
        match self.file_type {
            Some(file_type) => Ok(file_type),
            None => Ok(self.metadata().await?.file_type()),
        }
    }
}

/// The ways to create a directory. See [`std::fs::DirBuilder`].
#[derive(Debug, Default)]
pub struct DirBuilder {
    recursive: bool,
    #[cfg(unix)]
    pub(super) mode: Option<u32>,
}

impl DirBuilder {
    /// A builder that creates one directory, with the usual permissions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also creates missing parents, and accepts a directory that exists.
    pub fn recursive(&mut self, recursive: bool) -> &mut Self {
        self.recursive = recursive;
        self
    }

    /// Creates the directory at `path`.
    pub async fn create(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let mut builder = self.to_std();
        builder.recursive(self.recursive);
        on_path(path, move |path| builder.create(path)).await
    }
}
