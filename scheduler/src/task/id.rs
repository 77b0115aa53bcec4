//! Task ids, which threads draw in blocks so that a spawn writes no shared line.

use std::cell::Cell;
use std::fmt;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::context;

/// Identifies a task among all that this process has spawned. It says nothing about their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(NonZeroU64);

const BLOCK: u64 = 1024;

/// The next id of this thread's block, or a multiple of [`BLOCK`] when it has none left.
pub(crate) struct IdBlock(Cell<u64>);

impl IdBlock {
    #[expect(clippy::declare_interior_mutable_const, reason = "an initial value")]
    pub(crate) const EMPTY: Self = Self(Cell::new(0));
}

impl Id {
    #[inline]
    pub(super) fn next() -> Self {
        // ORDERING: Relaxed; it only has to hand out each block once.
        static BLOCKS: AtomicU64 = AtomicU64::new(0);
        context::with(|context| {
            let mut id = context.ids.0.get();
            if id.is_multiple_of(BLOCK) {
                id = BLOCKS.fetch_add(BLOCK, Relaxed) + 1;
            }
            context.ids.0.set(id + 1);
            Self(NonZeroU64::new(id).unwrap_or(NonZeroU64::MIN))
        })
    }

    /// The id as a number, which is never 0.
    #[inline]
    pub fn as_u64(self) -> u64 {
        self.0.get()
    }

    pub(crate) fn from_u64(id: u64) -> Option<Self> {
        NonZeroU64::new(id).map(Self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
