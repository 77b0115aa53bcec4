//! What a scheduled job shares with its handle: where it is, so that it can be cancelled there.

use std::sync::{Arc, Weak};
use std::time::Duration;

use gmp_scheduler::primitives::Mutex;

use super::timetable::{Entry, Slot};
use crate::pool::Pool;
use crate::pool::place::Place;
use crate::pool::shared::Shared;
use crate::runtime::Handle;
use crate::time::Instant;

pub(super) struct Booking {
    pool: Weak<Shared>,
    /// The runtime whose clock and timers the job follows.
    pub(super) runtime: Handle,
    /// Locked before the timetable.
    whereabouts: Mutex<Whereabouts>,
}

#[derive(Clone, Copy)]
pub(super) enum Whereabouts {
    Timetable(Slot),
    Pool(Place),
    /// On its way, running or done.
    OutOfReach,
    /// It will not run again.
    Cancelled,
}

impl Booking {
    /// A booking on the caller's runtime.
    pub(super) fn new(pool: &Pool) -> Arc<Self> {
        Arc::new(Self {
            pool: Arc::downgrade(pool.shared()),
            runtime: Handle::current(),
            whereabouts: Mutex::new(Whereabouts::OutOfReach),
        })
    }

    pub(super) fn now(&self) -> Instant {
        let _inside = self.runtime.enter();
        Instant::now()
    }

    /// Puts `entry` in the timetable, or drops it if it is cancelled or the pool is shut down.
    pub(super) fn book(&self, pool: &Pool, due: Instant, entry: Entry) {
        let mut whereabouts = self.whereabouts.lock();
        let inserted = match *whereabouts {
            Whereabouts::Cancelled => Err(entry),
            _ => (pool.shared().timetable).insert(self.runtime.id(), due, entry),
        };
        if let Ok((slot, _)) = inserted {
            *whereabouts = Whereabouts::Timetable(slot);
        }
        drop(whereabouts);
        if let Ok((_, summons)) = inserted {
            summons.serve(pool, &self.runtime);
        }
    }

    /// The job has left the timetable, and is at `place` if it was queued.
    pub(super) fn moved(&self, place: Option<Place>) {
        let mut whereabouts = self.whereabouts.lock();
        if !matches!(*whereabouts, Whereabouts::Cancelled) {
            *whereabouts = place.map_or(Whereabouts::OutOfReach, Whereabouts::Pool);
        }
    }

    pub(super) fn whereabouts(&self) -> Whereabouts {
        *self.whereabouts.lock()
    }

    /// Returns where the job was.
    pub(super) fn mark_cancelled(&self) -> Whereabouts {
        std::mem::replace(&mut self.whereabouts.lock(), Whereabouts::Cancelled)
    }

    pub(super) fn is_cancelled(&self) -> bool {
        matches!(*self.whereabouts.lock(), Whereabouts::Cancelled)
    }

    /// Takes the job out of the timetable or the pool's queue. Returns whether it was there.
    pub(super) fn withdraw(&self, whereabouts: Whereabouts) -> bool {
        match whereabouts {
            Whereabouts::Timetable(slot) => {
                let pool = self.pool.upgrade();
                match pool.and_then(|pool| pool.timetable.remove(self.runtime.id(), slot)) {
                    Some(Entry::Once(once)) => once.cancel(),
                    Some(Entry::Series(series)) => drop(series),
                    None => return false,
                }
                true
            }
            Whereabouts::Pool(place) => place.cancel(),
            Whereabouts::OutOfReach | Whereabouts::Cancelled => false,
        }
    }

    pub(super) fn remaining(&self) -> Duration {
        match self.whereabouts() {
            Whereabouts::Timetable((due, _)) => due.saturating_duration_since(self.now()),
            _ => Duration::ZERO,
        }
    }
}
