//! What only Windows has.

use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle, RawHandle};
use std::path::Path;

use super::path::on_paths;
use super::{DirBuilder, File, OpenOptions};

/// Makes `link` a symbolic link to the directory `original`.
pub async fn symlink_dir(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    on_paths(original, link, std::os::windows::fs::symlink_dir).await
}

/// Makes `link` a symbolic link to the file `original`.
pub async fn symlink_file(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    on_paths(original, link, std::os::windows::fs::symlink_file).await
}

impl OpenOptions {
    /// Sets `CreateFile`'s `dwDesiredAccess`.
    pub fn access_mode(&mut self, access: u32) -> &mut Self {
        self.0.access_mode(access);
        self
    }

    /// Sets `CreateFile`'s `dwShareMode`.
    pub fn share_mode(&mut self, share: u32) -> &mut Self {
        self.0.share_mode(share);
        self
    }

    /// Adds flags to `CreateFile`'s `dwFlagsAndAttributes`.
    pub fn custom_flags(&mut self, flags: u32) -> &mut Self {
        self.0.custom_flags(flags);
        self
    }

    /// Sets the attributes of a new file.
    pub fn attributes(&mut self, attributes: u32) -> &mut Self {
        self.0.attributes(attributes);
        self
    }

    /// Sets how far the server of a named pipe may act as this client.
    pub fn security_qos_flags(&mut self, flags: u32) -> &mut Self {
        self.0.security_qos_flags(flags);
        self
    }
}

impl DirBuilder {
    pub(super) fn to_std(&self) -> std::fs::DirBuilder {
        std::fs::DirBuilder::new()
    }
}

impl From<OwnedHandle> for File {
    fn from(owned: OwnedHandle) -> Self {
        Self::from_std(owned.into())
    }
}

impl FromRawHandle for File {
    unsafe fn from_raw_handle(raw: RawHandle) -> Self {
        // SAFETY: our caller makes the same promise, that `raw` is open and is ours to close.
        unsafe { OwnedHandle::from_raw_handle(raw) }.into()
    }
}
