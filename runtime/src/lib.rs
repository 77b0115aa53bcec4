//! An async runtime on Go's G-M-P scheduler.

mod driver;
mod os;

pub mod fs;

#[cfg(feature = "hyper")]
pub mod http;

pub mod io;

pub mod net;

pub mod pool;

pub mod runtime;

pub mod signal;

pub mod sync;

pub mod task;

pub mod time;

pub mod window;

pub use gmp_macros::{main, test};
pub use runtime::default::block_on;
pub use task::spawn;
pub use tokio::{join, pin, select, try_join};
