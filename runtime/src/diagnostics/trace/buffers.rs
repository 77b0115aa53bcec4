//! Where events wait for the writer: one bounded buffer for each P.
//!
//! A buffer's lock is nearly always its P's alone, since the writer only swaps the vector. The time
//! is read under the lock, so once the writer has been round it has every event from before it set
//! out.

use std::time::Instant;

use crossbeam_utils::CachePadded;
use gmp_scheduler::primitives::Mutex;
use gmp_scheduler::{Event, MAX_PROCS, TaskInfo};

/// Events in one buffer, which then takes 4 MiB. It lasts a round at 150 ns an event.
const CAPACITY: usize = 1 << 16;

pub(super) type Timed = (Instant, Entry);

pub(super) enum Entry {
    Event(Event),
    /// A poll that had lost its P before the trace began.
    WithoutProc {
        machine: u32,
        task: TaskInfo,
    },
    /// A P's buffer is full, and this many events from now on are missing.
    Gap {
        proc: u32,
        dropped: u64,
    },
}

/// `None` between traces.
type Buffer = Mutex<Option<Vec<Timed>>>;

/// By P. The last is the reserve P's.
pub(super) struct Buffers(Box<[CachePadded<Buffer>]>);

impl Buffers {
    pub(super) fn new() -> Self {
        Self((0..=MAX_PROCS).map(|_| CachePadded::default()).collect())
    }

    pub(super) fn open(&self) {
        (self.0.iter()).for_each(|buffer| *buffer.lock() = Some(Vec::new()));
    }

    pub(super) fn close(&self) {
        self.0.iter().for_each(|buffer| *buffer.lock() = None);
    }

    #[inline]
    pub(super) fn record(&self, event: Event) {
        let proc = event.proc;
        let Some(entries) = &mut *self.0[proc as usize].lock() else {
            return;
        };
        if entries.len() < CAPACITY - 1 {
            entries.push((Instant::now(), Entry::Event(event)));
        } else if let Some((_, Entry::Gap { dropped, .. })) = entries.last_mut() {
            *dropped += 1;
        } else {
            entries.push((Instant::now(), Entry::Gap { proc, dropped: 1 }));
        }
    }

    /// Moves every entry to `into`. The empty `spare` keeps its memory from one call to the next.
    pub(super) fn collect(&self, spare: &mut Vec<Timed>, into: &mut Vec<Timed>) {
        for buffer in &self.0 {
            if let Some(entries) = buffer.lock().as_mut().filter(|entries| !entries.is_empty()) {
                std::mem::swap(entries, spare);
            }
            into.append(spare);
        }
    }
}
