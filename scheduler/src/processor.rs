//! The P: the part that every thread can see, and the part that only its holder has.

use std::cell::Cell;
use std::sync::{Arc, Weak};

use crate::MAX_PROCS;
use crate::insight::Pace;
use crate::lease::Lease;
use crate::primitives::atomic::AtomicUsize;
use crate::primitives::atomic::Ordering::{Acquire, Release};
use crate::queue::Owner;
use crate::shared::Shared;
use crate::task::LiveList;

/// The number of the reserve P, which serves wakes while every other P is stuck.
pub(crate) const RESERVE: usize = MAX_PROCS;

/// What a P keeps whichever M holds it.
pub(crate) struct ProcSlot {
    lease: AtomicUsize,
    pub(crate) live: Arc<LiveList>,
}

impl ProcSlot {
    pub(crate) fn new(scheduler: Weak<Shared>, lease: &Lease) -> Self {
        Self {
            lease: AtomicUsize::new(lease.index),
            live: Arc::new(LiveList::new(scheduler)),
        }
    }

    #[inline]
    pub(crate) fn lease_index(&self) -> usize {
        // ORDERING: Acquire, see `set_lease`.
        self.lease.load(Acquire)
    }

    /// Called under the roster's lock.
    pub(crate) fn set_lease(&self, lease: &Lease) {
        // ORDERING: Release, read by `lease_index`: who sees the index can find the lease.
        self.lease.store(lease.index, Release);
    }
}

/// A lease with the right to fill its ring. Holding the value is holding the P.
pub(crate) struct Processor {
    pub(crate) id: usize,
    pub(crate) lease: Arc<Lease>,
    pub(crate) queue: Owner,
    /// Tasks left to start before the next look at the global queue. Go counts up, in `schedtick`.
    pub(crate) until_check: Cell<u32>,
    /// Which of its polls are timed.
    pub(crate) pace: Pace,
}

impl Processor {
    /// P number `id` on a new lease, which is added to `leases`.
    pub(crate) fn new(id: usize, leases: &boxcar::Vec<Arc<Lease>>) -> Self {
        let queue = Owner::default();
        let index = leases.push_with(|index| Arc::new(Lease::new(index, queue.ring().clone())));
        Self {
            id,
            lease: leases[index].clone(),
            queue,
            until_check: Cell::new(0),
            pace: Pace::new(),
        }
    }

    #[inline]
    pub(crate) fn is_reserve(&self) -> bool {
        self.id == RESERVE
    }
}
