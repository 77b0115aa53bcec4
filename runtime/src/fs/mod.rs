//! Files and directories, with tokio's names and meanings.
//!
//! Operating systems offer no readiness for files, so these calls run on the runtime's
//! [blocking pool](crate::task::spawn_blocking). One that has started runs to its end even if its
//! future is dropped.
//!
//! On gmp a task may also call [`std::fs`] directly. That is several times faster for small files
//! that are in the page cache, and if the call does block, the other tasks move to another thread.
//! Use this module when the *same* task must stay responsive, as under a timeout or in a `select!`.
//!
//! ```no_run
//! use gmp::io::AsyncWriteExt;
//!
//! # async fn example() -> std::io::Result<()> {
//! let mut file = gmp::fs::File::create("greeting.txt").await?;
//! file.write_all(b"hello").await?;
//! file.flush().await?;
//! assert_eq!(gmp::fs::read_to_string("greeting.txt").await?, "hello");
//! # Ok(())
//! # }
//! ```

mod dir;
mod file;
mod options;
mod path;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[doc(no_inline)]
pub use std::fs::FileTimes;

pub use dir::{DirBuilder, DirEntry, ReadDir, read_dir};
pub use file::File;
pub use options::OpenOptions;
pub use path::{
    canonicalize, copy, create_dir, create_dir_all, hard_link, metadata, read, read_link,
    read_to_string, remove_dir, remove_dir_all, remove_file, rename, set_permissions,
    symlink_metadata, try_exists, write,
};
#[cfg(unix)]
pub use unix::symlink;
#[cfg(windows)]
pub use windows::{symlink_dir, symlink_file};
