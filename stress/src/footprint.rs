//! What the process holds: threads, descriptors and heap. The first two need Linux's `/proc`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use gmp::runtime::Handle;

use crate::verdict::{Check, ensure, settle};

/// For what is allocated once in a process: 48 KiB of timer shards for 64 Ps, which are kept for the
/// next runtime, and the levels of the default runtime's wheels. It is allowed to a whole run, not to
/// each round, so a small leak adds up and is found.
const HEAP_SLACK: usize = 128 << 10;

/// ORDERING: Relaxed, for the reason given in [`ledger`](crate::ledger).
static HEAP: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

pub struct Footprint {
    threads: usize,
    descriptors: usize,
    heap: usize,
}

impl Footprint {
    pub fn at_rest() -> Self {
        // This starts the default runtime, which never stops. Timers that outlive a round go there.
        gmp::block_on(gmp::time::sleep(Duration::from_millis(1)));
        Self {
            threads: threads(),
            descriptors: descriptors(),
            heap: HEAP.load(Relaxed),
        }
    }

    /// Waits until the process holds no more than this.
    pub fn expect_again(&self, patience: Duration) {
        let expect = |check, now: fn() -> usize, most: usize| {
            settle(check, patience, || {
                let now = now();
                (now > most).then(|| format!("{now} are held, where {most} are allowed"))
            });
        };
        expect(Check::Threads, threads, self.threads);
        let strays = Handle::current().stats().total().polls;
        ensure(strays == 0, "no task strays to the default runtime");
        expect(Check::Descriptors, descriptors, self.descriptors);
        expect(Check::Memory, || HEAP.load(Relaxed), self.heap + HEAP_SLACK);
    }
}

fn threads() -> usize {
    entries("/proc/self/task")
}

fn descriptors() -> usize {
    entries("/proc/self/fd")
}

fn entries(folder: &str) -> usize {
    match cfg!(target_os = "linux") {
        // With no descriptor left to look, too much is held.
        true => std::fs::read_dir(folder).map_or(usize::MAX, Iterator::count),
        false => 0,
    }
}
