//! The functions that take a path and make one trip to the blocking pool.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use crate::io::blocking::unblock;

pub(super) async fn on_path<T: Send + 'static>(
    path: impl AsRef<Path>,
    call: impl FnOnce(PathBuf) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let path = path.as_ref().to_owned();
    unblock(move || call(path)).await
}

pub(super) async fn on_paths<T: Send + 'static>(
    first: impl AsRef<Path>,
    second: impl AsRef<Path>,
    call: impl FnOnce(PathBuf, PathBuf) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let second = second.as_ref().to_owned();
    on_path(first, move |first| call(first, second)).await
}

/// The absolute form of `path`, with every link resolved. See [`std::fs::canonicalize`].
pub async fn canonicalize(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    on_path(path, fs::canonicalize).await
}

/// Creates a directory. See [`std::fs::create_dir`].
pub async fn create_dir(path: impl AsRef<Path>) -> io::Result<()> {
    on_path(path, fs::create_dir).await
}

/// Creates a directory, and any of its parents that are missing. See [`std::fs::create_dir_all`].
pub async fn create_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    on_path(path, fs::create_dir_all).await
}

/// Describes what is at `path`, following symbolic links. See [`std::fs::metadata`].
pub async fn metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    on_path(path, fs::metadata).await
}

/// Reads a whole file. See [`std::fs::read`].
pub async fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    on_path(path, fs::read).await
}

/// Where a symbolic link points. See [`std::fs::read_link`].
pub async fn read_link(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    on_path(path, fs::read_link).await
}

/// Reads a whole file of UTF-8. See [`std::fs::read_to_string`].
pub async fn read_to_string(path: impl AsRef<Path>) -> io::Result<String> {
    on_path(path, fs::read_to_string).await
}

/// Removes an empty directory. See [`std::fs::remove_dir`].
pub async fn remove_dir(path: impl AsRef<Path>) -> io::Result<()> {
    on_path(path, fs::remove_dir).await
}

/// Removes a directory and everything in it. See [`std::fs::remove_dir_all`].
pub async fn remove_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    on_path(path, fs::remove_dir_all).await
}

/// Removes a file. See [`std::fs::remove_file`].
pub async fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    on_path(path, fs::remove_file).await
}

/// Describes what is at `path`, without following a symbolic link. See [`std::fs::symlink_metadata`].
pub async fn symlink_metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    on_path(path, fs::symlink_metadata).await
}

/// Copies a file and its permissions, and returns its length. See [`std::fs::copy`].
pub async fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<u64> {
    on_paths(from, to, fs::copy).await
}

/// Gives the file at `original` a second name. See [`std::fs::hard_link`].
pub async fn hard_link(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    on_paths(original, link, fs::hard_link).await
}

/// Moves a file or directory, replacing what was at `to`. See [`std::fs::rename`].
pub async fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    on_paths(from, to, fs::rename).await
}

/// Changes the permissions of a file or directory. See [`std::fs::set_permissions`].
pub async fn set_permissions(path: impl AsRef<Path>, perm: Permissions) -> io::Result<()> {
    on_path(path, move |path| fs::set_permissions(path, perm)).await
}

/// Whether anything is at `path`, following symbolic links. See [`std::fs::exists`].
pub async fn try_exists(path: impl AsRef<Path>) -> io::Result<bool> {
    on_path(path, fs::exists).await
}

/// Makes `contents` the whole of a file, which is created if need be. See [`std::fs::write`].
pub async fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let contents = contents.as_ref().to_owned();
    on_path(path, move |path| fs::write(path, contents)).await
}
