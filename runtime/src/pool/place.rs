//! Finding a queued job again, to cancel it.
//!
//! A handle names its pool by number. A reference would cost every job two writes to a count that
//! all the submitters share, for the sake of the few jobs that are cancelled.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::{Arc, PoisonError, RwLock, Weak};

use super::JobError;
use super::engine::Ticket;
use super::shared::Shared;
use super::turn::turn_away;

struct Directory {
    next: NonZeroU64,
    pools: BTreeMap<NonZeroU64, Weak<Shared>>,
}

static DIRECTORY: RwLock<Directory> = RwLock::new(Directory {
    next: NonZeroU64::MIN,
    pools: BTreeMap::new(),
});

/// A pool's number, which leads to it until this is dropped.
pub(super) struct Listing(NonZeroU64);

impl Listing {
    pub(super) fn new(pool: Weak<Shared>) -> Self {
        let mut directory = DIRECTORY.write().unwrap_or_else(PoisonError::into_inner);
        let number = directory.next;
        directory.next = number.saturating_add(1);
        directory.pools.insert(number, pool);
        Self(number)
    }

    #[inline]
    pub(super) fn place(&self, ticket: Ticket) -> Place {
        let pool = self.0;
        Place { pool, ticket }
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        let mut directory = DIRECTORY.write().unwrap_or_else(PoisonError::into_inner);
        directory.pools.remove(&self.0);
    }
}

/// Where a job was queued.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pool: NonZeroU64,
    ticket: Ticket,
}

impl Place {
    /// Takes the job out of its pool, unless a thread has it.
    pub(super) fn cancel(self) -> bool {
        let Some(pool) = self.pool() else {
            return false;
        };
        let Some(entry) = pool.engine.remove(self.ticket) else {
            return false;
        };
        pool.cancelled.add(1);
        turn_away(entry.job, JobError::Cancelled);
        true
    }

    fn pool(self) -> Option<Arc<Shared>> {
        let directory = DIRECTORY.read().unwrap_or_else(PoisonError::into_inner);
        directory.pools.get(&self.pool)?.upgrade()
    }
}
