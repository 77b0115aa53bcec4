//! One M's hold on a P: everything that the holder writes without a lock and others read.
//!
//! A stuck M is inside users' code and may spawn or wake at any moment, so nothing that it writes
//! can be given to another. Instead its lease is revoked, and the P gets a new one. Leases are
//! reused but never freed while the scheduler lives, as thieves and sysmon keep stale references.

use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};
// What sysmon and `stats` read are hints that guard no data. Loom is spared them.
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU64};

use crossbeam_utils::CachePadded;

use crate::Id;
use crate::handoff::Urgency;
use crate::primitives::atomic::AtomicBool;
use crate::queue::Ring;
use crate::stats::Counters;
use crate::task::Runnable;

pub(crate) struct Lease {
    /// Its place in the scheduler's list of leases.
    pub(crate) index: usize,
    pub(crate) ring: Arc<Ring>,
    /// Changed under the roster's lock; see [`handoff`](crate::handoff) for the ordering.
    revoked: AtomicBool,
    nudge: AtomicU8,
    /// Set while the holder is in a [blocking](mod@crate::blocking) call and still has the P.
    plea: AtomicU8,
    /// When that call stops being brief.
    pub(crate) plea_due: AtomicU64,
    /// Set while the holder is in the driver's wakers and still counted as a spinner. Whoever
    /// clears it owns that count.
    spinner_abroad: std::sync::atomic::AtomicBool,
    /// Where in the ring the latest run of woken tasks ends, and its length.
    woken: [AtomicU64; 2],
    pub(crate) work: CachePadded<Work>,
}

/// What the holder writes for every task.
#[derive(Default)]
pub(crate) struct Work {
    beat: AtomicU64,
    /// A task's id, [`NOTHING`] or [`WAKERS`].
    running: AtomicU64,
    site: AtomicPtr<Location<'static>>,
    pub(crate) counters: Counters,
    /// The beat of the last poll that was given a name, and that name.
    poll_name: Mutex<(u64, String)>,
}

const NOTHING: u64 = 0;
const WAKERS: u64 = u64::MAX;

/// What is asked of a holder, for when its poll returns. Each includes the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nudge {
    /// See whether polls have to be [watched](crate::insight).
    Watch = 1,
    /// Polls are slow, so 61 of them take too long: check for events now.
    Slow = 2,
    /// The last poll was stuck: run the tasks that events have woken before any backlog.
    Stuck = 3,
}

/// One stretch of foreign code on one lease. Seeing the same one twice means being stuck.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Activity {
    pub(crate) beat: u64,
    /// `None` while the driver calls wakers.
    pub(crate) task: Option<(Id, &'static Location<'static>)>,
}

impl Lease {
    pub(crate) fn new(index: usize, ring: Arc<Ring>) -> Self {
        Self {
            index,
            ring,
            revoked: AtomicBool::new(false),
            nudge: AtomicU8::new(0),
            plea: AtomicU8::new(0),
            plea_due: AtomicU64::new(0),
            spinner_abroad: false.into(),
            woken: Default::default(),
            work: CachePadded::default(),
        }
    }

    #[inline]
    pub(crate) fn is_revoked(&self) -> bool {
        self.revoked.load(Relaxed)
    }

    pub(crate) fn set_revoked(&self, revoked: bool) {
        self.revoked.store(revoked, Relaxed);
    }

    pub(crate) fn nudge(&self, nudge: Nudge) {
        // ORDERING: Release, read by `take_nudge`: the holder sees that tracing has begun.
        self.nudge.fetch_max(nudge as u8, Release);
    }

    /// Whether sysmon has found the holder slow or stuck.
    #[inline]
    pub(crate) fn is_nudged(&self) -> bool {
        self.nudge.load(Relaxed) > Nudge::Watch as u8
    }

    #[inline]
    pub(crate) fn has_nudge(&self) -> bool {
        self.nudge.load(Relaxed) != 0
    }

    #[inline]
    pub(crate) fn take_nudge(&self) -> Option<Nudge> {
        if !self.has_nudge() {
            return None;
        }
        // ORDERING: Acquire, see `nudge`.
        let taken = self.nudge.swap(0, Acquire);
        let all = [Nudge::Watch, Nudge::Slow, Nudge::Stuck];
        all.into_iter().find(|&nudge| nudge as u8 == taken)
    }

    pub(crate) fn plea(&self) -> Option<Urgency> {
        let plea = self.plea.load(Relaxed);
        let all = [Urgency::WithinCap, Urgency::BeyondCap];
        all.into_iter().find(|&urgency| urgency as u8 == plea)
    }

    pub(crate) fn set_plea(&self, plea: Option<Urgency>) {
        (self.plea).store(plea.map_or(0, |urgency| urgency as u8), Relaxed);
    }

    /// Lets others end the holder's spinning, should a waker keep it.
    pub(crate) fn lend_spinner(&self) {
        // ORDERING: Release, read by `take_spinner`: the count is raised before it is lowered.
        self.spinner_abroad.store(true, Release);
    }

    /// Whether the holder's count as a spinner was there to take.
    pub(crate) fn take_spinner(&self) -> bool {
        // ORDERING: Acquire, see `lend_spinner`.
        self.spinner_abroad.load(Relaxed) && self.spinner_abroad.swap(false, Acquire)
    }

    /// Notes that the last `count` tasks in the ring were woken from outside.
    pub(crate) fn note_woken(&self, count: usize) {
        let ([end, length], now) = (&self.woken, self.ring.glance().end());
        let follows_on = end.load(Relaxed) == now.wrapping_sub(count as u64);
        let earlier = if follows_on { length.load(Relaxed) } else { 0 };
        length.store(earlier + count as u64, Relaxed);
        end.store(now, Relaxed);
    }

    /// Roughly how many tasks are ahead of those in the ring, and how many of those are left.
    pub(crate) fn find_woken(&self) -> (usize, usize) {
        let [end, length] = self.woken.each_ref().map(|word| word.load(Relaxed));
        let glance = self.ring.glance();
        let up_to_end = (glance.in_ring() as u64).saturating_sub(glance.end().wrapping_sub(end));
        let left = up_to_end.min(length);
        ((up_to_end - left) as usize, left as usize)
    }

    /// Counts the stretches of foreign code, and never goes back.
    #[inline]
    pub(crate) fn beat(&self) -> u64 {
        self.work.beat.load(Relaxed)
    }

    /// Publishes the task by value, since it may be freed before sysmon looks.
    #[inline]
    pub(crate) fn begin_task(&self, task: &Runnable) {
        self.begin(task.id().as_u64());
        // ORDERING: as in `begin`.
        (self.work.site).store(ptr::from_ref(task.site()).cast_mut(), Release);
    }

    pub(crate) fn begin_wakers(&self) {
        self.begin(WAKERS);
    }

    #[inline]
    fn begin(&self, running: u64) {
        self.work.beat.store(self.beat() + 1, Relaxed);
        // ORDERING: Release, read by `activity`: who sees this also sees the new beat.
        self.work.running.store(running, Release);
    }

    pub(crate) fn name_poll(&self, name: &str) {
        if let Ok(mut named) = self.work.poll_name.lock() {
            named.0 = self.beat();
            name.clone_into(&mut named.1);
        }
    }

    pub(crate) fn name_of(&self, poll: Activity) -> Option<Arc<str>> {
        let named = self.work.poll_name.lock().ok()?;
        (named.0 == poll.beat).then(|| named.1.as_str().into())
    }

    /// The holder is back in the scheduler's own code.
    #[inline]
    pub(crate) fn rest(&self) {
        self.work.running.store(NOTHING, Relaxed);
    }

    /// What the holder is in the middle of. Two equal answers in a row describe one poll.
    pub(crate) fn activity(&self) -> Option<Activity> {
        // ORDERING: Acquire, see `begin`. The beat is read last, so it is never the older one.
        let running = self.work.running.load(Acquire);
        let site = self.work.site.load(Acquire);
        let beat = self.beat();
        let task = match running {
            NOTHING => return None,
            WAKERS => None,
            // SAFETY: `site` is null or was stored from a `&'static Location`.
            id => Id::from_u64(id).zip(unsafe { site.as_ref() }),
        };
        Some(Activity { beat, task })
    }
}
