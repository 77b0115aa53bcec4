//! The P: the part that every thread can see, and the part that only its holder has.

use std::cell::Cell;
use std::sync::{Arc, Weak};
use std::time::Duration;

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
    /// How long its next polls may take, going by those.
    pub(crate) poll_time: PollTime,
}

/// A moving average of the timed polls, which starts high and is raised by a stall.
pub(crate) struct PollTime(Cell<Duration>);

impl PollTime {
    /// It takes some 30 short polls to come down from here.
    const WARY: Duration = Duration::from_millis(2);
    /// Waking another M and letting it steal takes about half of this.
    const SOON: Duration = Duration::from_micros(100);

    fn unknown() -> Self {
        Self(Cell::new(Self::WARY))
    }

    pub(crate) fn observe(&self, poll: Duration) {
        // One poll that lost its CPU for a time slice must not outweigh hundreds.
        (self.0).set((self.0.get() * 7 + poll.min(2 * Self::SOON)) / 8);
    }

    pub(crate) fn observe_stall(&self) {
        self.0.set(Self::WARY);
    }

    /// Whether `polls` will be over before another M could be of much help.
    pub(crate) fn is_soon_done(&self, polls: usize) -> bool {
        self.0.get() * (polls as u32) < Self::SOON
    }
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
            poll_time: PollTime::unknown(),
        }
    }

    #[inline]
    pub(crate) fn is_reserve(&self) -> bool {
        self.id == RESERVE
    }
}
