//! Free lists for task cells.
//!
//! Tasks are often spawned on one thread and freed on another, which is the slow case for most
//! allocators. So each thread keeps a few free blocks of each size, and trades them in whole batches
//! with one depot. The depot is bounded, and [`trim`] gives back what has lain unused. Handles can
//! be dropped when every runtime is idle or gone, so it takes nothing unless there is a
//! [`KeepCells`].
//!
//! `--cfg gmp_no_free_lists` sends every cell straight to the allocator, where sanitizers see it.

use std::alloc::{Layout, handle_alloc_error};
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicIsize, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::primitives::alloc;
use crate::primitives::{AHEAD, prefetch};

const ENABLED: bool = !cfg!(any(loom, gmp_no_free_lists));

/// Small sizes are kept apart in steps of this many bytes, so a block is no larger than its cell.
const STEP: usize = 8;
const SMALL: usize = 2 << 10;
/// Larger ones are rounded up to one of this many sizes between two powers of two.
const PER_DOUBLING: usize = 16;
const LARGEST: usize = 128 << 10;
const CLASSES: usize = Class::of_size(LARGEST).0 + 1;
/// What `malloc` gives anyway. Cells that need more are not cached.
const ALIGN: usize = 16;
/// About how many bytes travel to or from the depot at once, or else one block. A thread keeps two
/// batches of each size at most.
const BATCH_BYTES: usize = 16 << 10;
/// Enough for a burst of half a million small tasks.
const DEPOT_BYTES: usize = 64 << 20;
/// The bound while nobody trims.
const KEPT_BYTES: usize = 8 << 20;

/// A size of block.
#[derive(Clone, Copy)]
struct Class(usize);

impl Class {
    #[inline(always)]
    fn of(layout: Layout) -> Option<Self> {
        let cached = ENABLED && layout.size() <= LARGEST && layout.align() <= ALIGN;
        cached.then(|| Self::of_size(layout.size()))
    }

    #[inline(always)]
    const fn of_size(size: usize) -> Self {
        if size <= SMALL {
            return Self(size.div_ceil(STEP));
        }
        let doublings = ((size - 1) / SMALL).ilog2();
        let base = SMALL << doublings;
        let steps = (size - base).div_ceil(base / PER_DOUBLING);
        Self(SMALL / STEP + doublings as usize * PER_DOUBLING + steps)
    }

    fn size(self) -> usize {
        let Some(large) = self.0.checked_sub(SMALL / STEP) else {
            return self.0 * STEP;
        };
        let base = SMALL << (large / PER_DOUBLING);
        base + large % PER_DOUBLING * (base / PER_DOUBLING)
    }

    fn layout(self) -> Layout {
        Layout::from_size_align(self.size(), ALIGN).expect("a modest size")
    }

    /// How many ordinary batches one of this class counts as.
    fn weight(self) -> u64 {
        self.size().div_ceil(BATCH_BYTES) as u64
    }

    fn empty_batch(self) -> Batch {
        let blocks = Vec::with_capacity((BATCH_BYTES / self.size()).max(1));
        Batch {
            blocks,
            class: self,
        }
    }
}

/// Free blocks of one class, up to the vector's capacity. Dropping it frees them.
struct Batch {
    blocks: Vec<NonNull<u8>>,
    class: Class,
}

// SAFETY: the blocks hold nothing and belong to the batch.
unsafe impl Send for Batch {}

impl Batch {
    const NONE: Self = Self {
        blocks: Vec::new(),
        class: Class(0),
    };
}

impl Drop for Batch {
    fn drop(&mut self) {
        count_allocated(-((self.blocks.len() * self.class.size()) as isize));
        for block in &self.blocks {
            // SAFETY: every block of a class is allocated with that class's layout.
            unsafe { alloc::dealloc(block.as_ptr(), self.class.layout()) };
        }
    }
}

/// A thread's blocks of one class. The second batch keeps a thread that hovers at a batch's edge
/// away from the depot.
struct Shelf {
    current: Batch,
    /// Either full or empty.
    previous: Batch,
}

/// Bytes of this thread's new blocks that [`ALLOCATED`] has yet to be told of.
struct Uncounted(Cell<usize>);

thread_local!(static UNCOUNTED: Uncounted = const { Uncounted(Cell::new(0)) });

impl Drop for Uncounted {
    fn drop(&mut self) {
        count_allocated(self.0.get() as isize);
    }
}

/// The bytes of all blocks, in use or free, to within a batch for each thread.
/// ORDERING: Relaxed; it guards no data.
static ALLOCATED: AtomicIsize = AtomicIsize::new(0);

fn count_allocated(bytes: isize) {
    if bytes != 0 {
        ALLOCATED.fetch_add(bytes, Relaxed);
    }
}

/// About how many bytes the allocator has out for cells.
pub(crate) fn allocated() -> usize {
    ALLOCATED.load(Relaxed).try_into().unwrap_or(0)
}

thread_local! {
    /// Indexed by class, and only as long as the largest class in use needs.
    static SHELVES: RefCell<Vec<Shelf>> = const { RefCell::new(Vec::new()) };
}

struct Depot {
    full: Vec<Batch>,
    /// The fewest batches held since the last trim: that many were not needed.
    unused: usize,
}

static DEPOTS: [Mutex<Depot>; CLASSES] = [const {
    Mutex::new(Depot {
        full: Vec::new(),
        unused: 0,
    })
}; CLASSES];

/// The batches in all the depots, plus a [`KEEPER`] or a [`TRIMMER`] for each [`KeepCells`]. They
/// share a word so that either a deposit sees that the last of those has left, or that one sees the
/// deposit.
///
/// ORDERING: Relaxed; the depots' locks guard the data.
static STORED: AtomicU64 = AtomicU64::new(0);
const KEEPER: u64 = (2 * DEPOT_BYTES / BATCH_BYTES) as u64;
const TRIMMER: u64 = KEEPER << 24;

/// How many batches the depot may hold, given the value of [`STORED`].
fn bound(stored: u64) -> u64 {
    let bytes = match stored {
        TRIMMER.. => DEPOT_BYTES,
        KEEPER.. => KEPT_BYTES,
        _ => 0,
    };
    (bytes / BATCH_BYTES) as u64
}

/// Lets the depot hold free cells. If dropping it lowers the bound, the depot is emptied.
///
/// The default allows a little, and is for a thread that runs [jobs](crate::job): a pool is used
/// without a runtime too.
#[derive(Debug)]
pub struct KeepCells(u64);

impl KeepCells {
    /// Allows much more, on a promise to call [`trim`] soon.
    pub(crate) fn trimmed() -> Self {
        Self::counted_as(TRIMMER)
    }

    fn counted_as(unit: u64) -> Self {
        STORED.fetch_add(unit, Relaxed);
        Self(unit)
    }
}

impl Default for KeepCells {
    fn default() -> Self {
        Self::counted_as(KEEPER)
    }
}

impl Drop for KeepCells {
    fn drop(&mut self) {
        let before = STORED.fetch_sub(self.0, Relaxed);
        if bound(before - self.0) < bound(before) {
            empty_depot();
        }
    }
}

fn depot(class: usize) -> MutexGuard<'static, Depot> {
    DEPOTS[class].lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `use_shelf` unless this thread is exiting, or is in here already by way of the allocator.
#[inline(always)]
fn with_shelf<R>(class: Class, use_shelf: impl FnOnce(&mut Shelf) -> Option<R>) -> Option<R> {
    let used = SHELVES.try_with(|shelves| {
        let mut shelves = shelves.try_borrow_mut().ok()?;
        match shelves.get_mut(class.0) {
            Some(shelf) => use_shelf(shelf),
            None => use_shelf(extend(&mut shelves, class)),
        }
    });
    used.ok().flatten()
}

#[cold]
fn extend(shelves: &mut Vec<Shelf>, class: Class) -> &mut Shelf {
    shelves.resize_with(class.0 + 1, || Shelf {
        current: Batch::NONE,
        previous: Batch::NONE,
    });
    &mut shelves[class.0]
}

impl Shelf {
    #[inline(never)]
    fn refill(&mut self, class: Class) -> Option<NonNull<u8>> {
        if self.previous.blocks.is_empty() {
            if !is_hoarding() {
                return None;
            }
            let mut depot = depot(class.0);
            self.previous = depot.full.pop()?;
            depot.unused = depot.unused.min(depot.full.len());
            STORED.fetch_sub(class.weight(), Relaxed);
        }
        std::mem::swap(&mut self.current, &mut self.previous);
        self.current.blocks.pop()
    }

    #[inline(never)]
    fn make_room(&mut self, class: Class) {
        std::mem::swap(&mut self.current, &mut self.previous);
        if self.current.blocks.len() < self.current.blocks.capacity() {
            return;
        }
        let full = std::mem::replace(&mut self.current, class.empty_batch());
        if full.blocks.is_empty() {
            return;
        }
        let one_more =
            |stored| (stored % KEEPER < bound(stored)).then_some(stored + class.weight());
        // Counted under the lock, so whoever has seen the count finds the batch.
        let mut depot = depot(class.0);
        if STORED.fetch_update(Relaxed, Relaxed, one_more).is_ok() {
            depot.full.push(full);
        }
    }
}

/// A block for a task's cell, whose `layout` is never empty.
#[inline(always)]
pub(super) fn allocate(layout: Layout) -> NonNull<u8> {
    match Class::of(layout) {
        Some(class) => allocate_cached(class),
        None => allocate_fresh(layout),
    }
}

#[inline]
fn allocate_cached(class: Class) -> NonNull<u8> {
    let cached = with_shelf(class, |shelf| {
        let blocks = &mut shelf.current.blocks;
        if let Some(later) = blocks.get(blocks.len().wrapping_sub(AHEAD)) {
            prefetch(later.as_ptr());
        }
        blocks.pop().or_else(|| shelf.refill(class))
    });
    cached.unwrap_or_else(|| allocate_counted(class))
}

#[inline(never)]
fn allocate_counted(class: Class) -> NonNull<u8> {
    let due = UNCOUNTED.try_with(|Uncounted(bytes)| {
        let all = bytes.get() + class.size();
        bytes.set(all % BATCH_BYTES);
        all - bytes.get()
    });
    count_allocated(due.unwrap_or(class.size()) as isize);
    allocate_fresh(class.layout())
}

#[inline(never)]
fn allocate_fresh(layout: Layout) -> NonNull<u8> {
    assert!(layout.size() > 0);
    // SAFETY: the size is not zero.
    let block = NonNull::new(unsafe { alloc::alloc(layout) });
    block.unwrap_or_else(|| handle_alloc_error(layout))
}

/// # Safety
/// `block` must have come from [`allocate`] with this `layout`, and is not used again.
#[inline]
pub(super) unsafe fn release(block: NonNull<u8>, layout: Layout) {
    let Some(class) = Class::of(layout) else {
        // SAFETY: `allocate_fresh` used this layout.
        return unsafe { alloc::dealloc(block.as_ptr(), layout) };
    };
    let cached = with_shelf(class, |shelf| {
        if shelf.current.blocks.len() == shelf.current.blocks.capacity() {
            shelf.make_room(class);
        }
        shelf.current.blocks.push(block);
        Some(())
    });
    if cached.is_none() {
        count_allocated(-(class.size() as isize));
        // SAFETY: `allocate_fresh` used the class's layout.
        unsafe { alloc::dealloc(block.as_ptr(), class.layout()) };
    }
}

/// Whether [`trim`] could have anything to free.
pub(crate) fn is_hoarding() -> bool {
    !STORED.load(Relaxed).is_multiple_of(KEEPER)
}

/// Frees up to `most` of the batches that nobody has needed since the last complete trim, and
/// says whether that was all of them.
pub(crate) fn trim(mut most: usize) -> bool {
    for class in 0..CLASSES {
        let mut depot = depot(class);
        let count = depot.unused.min(most);
        let unused: Vec<_> = depot.full.drain(..count).collect();
        depot.unused -= count;
        drop(depot);
        STORED.fetch_sub(unused.len() as u64 * Class(class).weight(), Relaxed);
        most -= count;
        if most == 0 {
            return false;
        }
    }
    for class in 0..CLASSES {
        let mut depot = depot(class);
        depot.unused = depot.full.len();
        depot.full.shrink_to_fit();
    }
    true
}

/// Frees all that the depot holds.
pub(crate) fn empty_depot() {
    // The first pass marks what the second frees.
    for _ in 0..2 {
        if is_hoarding() {
            trim(usize::MAX);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn every_size_gets_a_block_that_fits_it_closely() {
        for size in 1..=LARGEST {
            let class = Class::of_size(size);
            assert!(class.0 < CLASSES);
            let slack = class.size().checked_sub(size).expect("it fits");
            assert!(slack < STEP.max(size / PER_DOUBLING + 1), "{size}");
        }
    }
}
