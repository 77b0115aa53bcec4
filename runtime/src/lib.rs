//! An async runtime on Go's G-M-P scheduler.

pub mod fs;

pub mod io;

pub mod net;

pub mod pool;

pub mod signal;

pub mod sync;

pub mod time;

pub mod window;
