//! What only Unix has.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{DirBuilderExt, DirEntryExt, OpenOptionsExt};
use std::path::Path;

use super::path::on_paths;
use super::{DirBuilder, DirEntry, File, OpenOptions};

/// Makes `link` a symbolic link to `original`.
pub async fn symlink(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    on_paths(original, link, std::os::unix::fs::symlink).await
}

impl OpenOptions {
    /// Sets the permissions of a new file, before the umask. The default is `0o666`.
    pub fn mode(&mut self, mode: u32) -> &mut Self {
        self.0.mode(mode);
        self
    }

    /// Passes further flags to `open`.
    pub fn custom_flags(&mut self, flags: i32) -> &mut Self {
        self.0.custom_flags(flags);
        self
    }
}

impl DirBuilder {
    /// Sets the permissions of new directories, before the umask. The default is `0o777`.
    pub fn mode(&mut self, mode: u32) -> &mut Self {
        self.mode = Some(mode);
        self
    }

    pub(super) fn to_std(&self) -> std::fs::DirBuilder {
        let mut builder = std::fs::DirBuilder::new();
        builder.mode(self.mode.unwrap_or(0o777));
        builder
    }
}

impl DirEntry {
    /// The entry's inode number.
    pub fn ino(&self) -> u64 {
        self.std.ino()
    }
}

impl From<OwnedFd> for File {
    fn from(owned: OwnedFd) -> Self {
        Self::from_std(owned.into())
    }
}

impl FromRawFd for File {
    unsafe fn from_raw_fd(raw: RawFd) -> Self {
        // SAFETY: our caller makes the same promise, that `raw` is open and is ours to close.
        unsafe { OwnedFd::from_raw_fd(raw) }.into()
    }
}
