//! The G: a future, its output and one state word in a single allocation.
//!
//! Four kinds of value point at a task, and each is a bit or a count in its [`state`] word:
//!
//! | Value | Stands for |
//! |---|---|
//! | [`Runnable`] | The `ACTIVE` bit: the task is queued or running. At most one exists |
//! | [`JoinHandle`] | The `HANDLE` bit |
//! | [`TaskRef`], inside each `Waker` and [`AbortHandle`] | One counted reference |
//! | The [`LiveList`] | Nothing: a task is never freed before it is done, and leaves the list first |
//!
//! The `unsafe` code in this module cites these rules by name:
//!
//! - **\[kept\]** A task is freed only once it is done and none of the above remains.
//! - **\[active-owns-stage\]** Until `DONE`, only the holder of `ACTIVE` touches the stage (the
//!   future, then its output) and the `home` and `stamp` fields.
//! - **\[runnable-has-future\]** The stage of a [`Runnable`] holds the future. Whoever replaces that
//!   with a result goes straight on to finish the task.
//! - **\[handle-owns-output\]** From `DONE` on, the stage is the `JoinHandle`'s if there was one at
//!   that moment. If not, it stays with the holder of `ACTIVE`, who drops the output.
//! - **\[waker-bit\]** The join waker is the `JoinHandle`'s while `JOIN_WAKER` is clear. While it
//!   is set nobody touches it, until `DONE` gives it to the holder of `ACTIVE`.
//! - **\[list-owns-place\]** A task's place in its live list is touched only under that list's lock.
//! - **\[registered-first\]** A task joins a live list before `ACTIVE` is first cleared, so whoever
//!   sets that bit again can find its scheduler, and shutdown can find the task.
//!
//! Another thread may free a task as soon as this one has given up its share. Rust requires a
//! reference to stay valid for the whole of a call that it is passed to, even inside a closure,
//! unless it covers only atomics. So a call that gives up a share takes a pointer or the state word,
//! never a `&Header`.

mod cell;
mod error;
mod id;
mod join;
mod live;
pub(crate) mod memory;
mod new;
mod places;
mod runnable;
mod state;
mod waker;

pub(crate) use cell::Header;
pub use error::JoinError;
pub use id::Id;
pub(crate) use id::IdBlock;
pub use join::{AbortHandle, JoinHandle};
pub(crate) use live::LiveList;
pub use new::{Delivery, Job, NewTask, job, task};
pub(crate) use runnable::Again;
pub use runnable::Runnable;
pub(crate) use waker::TaskRef;
pub use waker::is_task_waker;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs users' code that has nobody to report a panic to. The panic hook has already printed it.
pub fn contain_panic(body: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(body)) {
        // The payload's destructor may panic too, and so may that panic's, without end.
        let second = catch_unwind(AssertUnwindSafe(|| drop(payload)));
        std::mem::forget(second);
    }
}
