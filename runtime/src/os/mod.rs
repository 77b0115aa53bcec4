//! Threads: starting them, pinning them, and asking the system about them.
//!
//! A pin is inherited by every thread that a pinned thread starts, and makes
//! `available_parallelism` answer 1. So an M that may be pinned remembers the cores that it started
//! with, and everything here goes by those.

#[cfg_attr(all(target_os = "linux", not(miri)), path = "linux.rs")]
#[cfg_attr(any(not(target_os = "linux"), miri), path = "portable.rs")]
mod system;

use std::cell::OnceCell;
use std::io;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::thread::{self, JoinHandle};

use gmp_scheduler::{OsThread, Sample};

pub(crate) use system::{
    has_process_barrier, process_barrier, release_memory, wake_first, wake_on_time,
};

/// The cores that a thread had before gmp pinned it.
pub(crate) struct Cores {
    ids: Vec<usize>,
    /// As `ids`, but mindful of any CPU quota.
    parallelism: usize,
}

thread_local!(static UNPINNED: OnceCell<Arc<Cores>> = const { OnceCell::new() });

fn unpinned() -> Option<Arc<Cores>> {
    UNPINNED.try_with(|cores| cores.get().cloned()).ok()?
}

/// How many threads can run at once.
pub(crate) fn parallelism() -> usize {
    let unpinned = unpinned().map(|cores| cores.parallelism);
    unpinned.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZero::get))
}

/// [`parallelism`] as first seen, for choices that only affect speed. Asking reads several files.
pub(crate) fn cores_hint() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(parallelism);
    *CORES
}

impl Cores {
    /// The calling thread's, unless the system does not tell.
    pub(crate) fn current() -> Option<Arc<Self>> {
        unpinned().or_else(|| {
            let ids = system::allowed_cores().filter(|ids| !ids.is_empty())?;
            let parallelism = parallelism();
            Some(Arc::new(Self { ids, parallelism }))
        })
    }

    /// Frees the calling thread of a pin that it has inherited.
    pub(crate) fn allow_this_thread(&self) {
        system::ThreadId::current().allow(&self.ids);
    }
}

/// Starts a thread, free of any pin of ours. Any text will do as its name.
pub(crate) fn spawn_thread(
    name: &str,
    stack_size: Option<usize>,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    spawn_boxed(name, stack_size, Box::new(body))
}

/// Not generic, so that `std`'s spawning is compiled once.
fn spawn_boxed(
    name: &str,
    stack_size: Option<usize>,
    body: Box<dyn FnOnce() + Send>,
) -> io::Result<JoinHandle<()>> {
    let mut builder = thread::Builder::new().name(name.replace('\0', "\u{FFFD}"));
    if let Some(stack_size) = stack_size {
        builder = builder.stack_size(stack_size);
    }
    let unpinned = unpinned();
    builder.spawn(move || {
        if let Some(cores) = unpinned {
            cores.allow_this_thread();
        }
        body();
    })
}

/// An M's thread.
pub(crate) struct Machine {
    id: system::ThreadId,
    /// Present if Ms are to be pinned.
    cores: Option<Arc<Cores>>,
    /// The P whose core it is on. ORDERING: Relaxed; it only saves repeating a system call.
    pinned_for: AtomicUsize,
}

const FREE: usize = usize::MAX;

impl Machine {
    pub(crate) fn current(cores: Option<Arc<Cores>>) -> Self {
        if let Some(cores) = &cores {
            UNPINNED.with(|unpinned| drop(unpinned.set(cores.clone())));
        }
        Self {
            id: system::ThreadId::current(),
            cores,
            pinned_for: AtomicUsize::new(FREE),
        }
    }
}

impl OsThread for Machine {
    fn sample(&self) -> Sample {
        self.id.sample()
    }

    fn holds(&self, proc: Option<usize>) {
        let Some(cores) = &self.cores else { return };
        let before = self.pinned_for.swap(proc.unwrap_or(FREE), Relaxed);
        match proc {
            // Only the M itself says that it holds a P. A refusal leaves it where it was.
            Some(proc) if proc != before => {
                system::pin_to(cores.ids[proc % cores.ids.len()]);
            }
            Some(_) => {}
            None => self.id.allow(&cores.ids),
        }
    }
}
