//! A pool's scheduled jobs, in the order that they fall due.
//!
//! Each runtime has its own clock and its own end, so each has its own page of the timetable, and a
//! task, the *clerk*, that sleeps until the first entry on it. One task for all the entries keeps
//! those of equal time in order. The clerk lasts only while its page has entries.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::sync::Arc;

use gmp_scheduler::contain_panic;
use gmp_scheduler::primitives::Mutex;
use tokio::sync::Notify;

use super::once::Once;
use super::periodic::Series;
use crate::pool::Pool;
use crate::runtime::Handle;
use crate::time::{Instant, timeout_at};

/// When an entry is due, and its rank among those due then.
pub(super) type Slot = (Instant, u64);

/// Dropping an entry resolves or ends it, as shut down.
pub(super) enum Entry {
    Once(Once),
    Series(Box<Series>),
}

#[derive(Default)]
pub(in crate::pool) struct Timetable(Mutex<Pages>);

#[derive(Default)]
struct Pages {
    by_runtime: BTreeMap<usize, Page>,
    next_rank: u64,
    closed: bool,
}

#[derive(Default)]
struct Page {
    entries: BTreeMap<Slot, Entry>,
    /// Tells the clerk that the first entry has changed.
    bell: Arc<Notify>,
}

impl Page {
    /// Call it with no lock held. An entry's context has users' values in it, with destructors.
    fn close(self) {
        self.bell.notify_one();
        for entry in self.entries.into_values() {
            contain_panic(|| drop(entry));
        }
    }
}

/// What the caller of [`Timetable::insert`] owes once it holds no lock.
#[must_use]
pub(super) enum Summons {
    None,
    Ring(Arc<Notify>),
    Hire(Arc<Notify>),
}

impl Summons {
    pub(super) fn serve(self, pool: &Pool, runtime: &Handle) {
        match self {
            Self::None => {}
            Self::Ring(bell) => bell.notify_one(),
            Self::Hire(bell) => {
                let clerk = Clerk {
                    pool: pool.clone(),
                    runtime: runtime.id(),
                    bell,
                };
                runtime.spawn(clerk.work());
            }
        }
    }
}

impl Timetable {
    pub(in crate::pool) fn len(&self) -> usize {
        let pages = self.0.lock();
        let pages = pages.by_runtime.values();
        pages.map(|page| page.entries.len()).sum()
    }

    /// Drops every entry, and refuses any more.
    pub(in crate::pool) fn close(&self) {
        let mut pages = self.0.lock();
        pages.closed = true;
        let dropped = std::mem::take(&mut pages.by_runtime);
        drop(pages);
        dropped.into_values().for_each(Page::close);
    }

    /// Gives the entry back if the timetable is closed.
    pub(super) fn insert(
        &self,
        runtime: usize,
        due: Instant,
        entry: Entry,
    ) -> Result<(Slot, Summons), Entry> {
        let pages = &mut *self.0.lock();
        if pages.closed {
            return Err(entry);
        }
        let slot = (due, pages.next_rank);
        pages.next_rank += 1;
        let (page, summons): (_, fn(_) -> _) = match pages.by_runtime.entry(runtime) {
            Occupied(page) => (page.into_mut(), Summons::Ring),
            Vacant(page) => (page.insert(Page::default()), Summons::Hire),
        };
        page.entries.insert(slot, entry);
        if page.entries.keys().next() == Some(&slot) {
            Ok((slot, summons(Arc::clone(&page.bell))))
        } else {
            Ok((slot, Summons::None))
        }
    }

    /// Takes an entry out, unless it has fallen due.
    pub(super) fn remove(&self, runtime: usize, slot: Slot) -> Option<Entry> {
        let mut pages = self.0.lock();
        let page = pages.by_runtime.get_mut(&runtime)?;
        let entry = page.entries.remove(&slot)?;
        let was_first = page.entries.range(..slot).next().is_none();
        let bell = was_first.then(|| Arc::clone(&page.bell));
        drop(pages);
        if let Some(bell) = bell {
            bell.notify_one();
        }
        Some(entry)
    }
}

struct Clerk {
    pool: Pool,
    runtime: usize,
    bell: Arc<Notify>,
}

enum Duty {
    Offer(Entry),
    WaitUntil(Instant),
    Leave,
}

impl Clerk {
    async fn work(self) {
        loop {
            match self.next_duty(Instant::now()) {
                Duty::Offer(entry) => contain_panic(|| match entry {
                    Entry::Once(once) => once.offer(&self.pool),
                    Entry::Series(series) => series.offer(),
                }),
                Duty::WaitUntil(due) => drop(timeout_at(due, self.bell.notified()).await),
                Duty::Leave => return,
            }
            crate::task::consume_budget().await;
        }
    }

    fn next_duty(&self, now: Instant) -> Duty {
        let mut pages = self.pool.shared().timetable.0.lock();
        let Occupied(mut page) = pages.by_runtime.entry(self.runtime) else {
            return Duty::Leave;
        };
        match page.get_mut().entries.first_entry() {
            Some(first) if first.key().0 <= now => Duty::Offer(first.remove()),
            Some(first) => Duty::WaitUntil(first.key().0),
            None => {
                page.remove();
                Duty::Leave
            }
        }
    }
}

impl Drop for Clerk {
    /// If the page is still this clerk's, its runtime is shutting down and takes the entries along.
    fn drop(&mut self) {
        let mut pages = self.pool.shared().timetable.0.lock();
        if let Occupied(page) = pages.by_runtime.entry(self.runtime)
            && Arc::ptr_eq(&page.get().bell, &self.bell)
        {
            let abandoned = page.remove();
            drop(pages);
            abandoned.close();
        }
    }
}
