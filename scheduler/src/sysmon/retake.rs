//! Whether a stalled M loses its P, and following those that have.
//!
//! A thread that is blocked costs only memory, so it is always replaced, up to `max_threads`. One
//! that wants a CPU makes every other thread of the process wait longer for one, so there may be
//! only `procs` of those without a P, and none is added in a *glut*: when the queues have turned out
//! to hold nothing but long computations, and a hand-off would only start another.

use std::time::{Duration, Instant};

use super::suspect::Suspect;
use crate::Urgency;
use crate::handoff::Kept;
use crate::lease::Lease;
use crate::processor::RESERVE;
use crate::shared::Shared;

/// How long an M may keep its P while it overflows its ring on every tick. The work that waits is
/// then of its own making, and each further spawn would cost it twice as much without a P.
const SPAWN_GRACE: Duration = Duration::from_millis(10);
/// How long a glut lasts after a computation last ended.
const GLUT_LINGER: Duration = Duration::from_millis(100);
/// How many Ms without a P are sampled each time, beyond those last seen wanting a CPU.
const RESAMPLED: usize = 4;

pub(super) struct Retaker<'a> {
    shared: &'a Shared,
    /// Ms that have lost their P and are still in that poll.
    retaken: Vec<Suspect>,
    resample: usize,
    glut_until: Instant,
}

impl<'a> Retaker<'a> {
    pub(super) fn new(shared: &'a Shared, now: Instant) -> Self {
        Self {
            shared,
            retaken: Vec::new(),
            resample: 0,
            glut_until: now,
        }
    }

    /// Hands on the P of a stalled M if that is wise and possible, and says whether it did.
    pub(super) fn retake(
        &mut self,
        proc: usize,
        lease: &Lease,
        suspect: &mut Suspect,
        now: Instant,
    ) -> bool {
        if !suspect.is_surely_blocked() && !self.may_compete(proc, lease, suspect, now) {
            return false;
        }
        match (self.shared).hand_off(lease, suspect.beat(), Urgency::WithinCap) {
            Ok(()) => suspect.handed_off(),
            Err(Kept::NoThread) => suspect.out_of_threads(),
            Err(Kept::NoNeed) => {}
        }
        suspect.lost_its_proc()
    }

    /// Whether to add a thread beside one that wants a CPU too.
    fn may_compete(
        &mut self,
        proc: usize,
        lease: &Lease,
        suspect: &mut Suspect,
        now: Instant,
    ) -> bool {
        if suspect.has_overflowed(lease) && suspect.age(now) < SPAWN_GRACE {
            return false;
        }
        let from_backlog = suspect.is_computing() && proc != RESERVE;
        if from_backlog && self.in_glut(now) {
            return false;
        }
        let at_limit = self.count_runnable(now) >= self.shared.procs();
        if at_limit && from_backlog {
            self.glut_until = now + GLUT_LINGER;
        }
        !at_limit
    }

    /// How many Ms that lost their P compete for a CPU, going by a bounded number of new samples.
    fn count_runnable(&mut self, now: Instant) -> usize {
        let count = self.retaken.len();
        for _ in 0..RESAMPLED.min(count) {
            self.resample = (self.resample + 1) % count;
            self.retaken[self.resample].resample(now);
        }
        let runnable = self
            .retaken
            .iter_mut()
            .filter(|suspect| suspect.wants_cpu());
        let still = runnable.filter_map(|suspect| suspect.resample(now).then_some(()));
        still.take(self.shared.procs()).count()
    }

    pub(super) fn in_glut(&self, now: Instant) -> bool {
        now < self.glut_until
    }

    pub(super) fn end_glut(&mut self, now: Instant) {
        self.glut_until = now;
    }

    /// Another computation has ended, and the next task is taken to be more of the same.
    pub(super) fn prolong_glut(&mut self, now: Instant) {
        if self.in_glut(now) {
            self.glut_until = now + GLUT_LINGER;
        }
    }

    /// Keeps watching a poll whose P has gone.
    pub(super) fn follow(&mut self, suspect: Option<Suspect>) {
        self.retaken.extend(suspect);
    }

    /// Makes the reports that are due, and forgets the polls that have ended.
    pub(super) fn follow_up(&mut self, now: Instant) {
        let shared = self.shared;
        let ended = |suspect: &mut Suspect| {
            let stuck = suspect.is_still_stuck(shared);
            if stuck {
                suspect.report_if_due(shared, now);
            }
            !stuck
        };
        for suspect in self.retaken.extract_if(.., ended) {
            suspect.acquit(shared, now);
        }
    }

    /// How soon a poll that is followed will need a look, for its report.
    pub(super) fn next_report(&self, now: Instant) -> Option<Duration> {
        let looks = self
            .retaken
            .iter()
            .map(|suspect| suspect.next_look(self.shared, now));
        looks.flatten().min()
    }

    pub(super) fn has_runnable(&self) -> bool {
        self.retaken.iter().any(Suspect::wants_cpu)
    }

    pub(super) fn has_returned(&self) -> bool {
        let stuck = |suspect: &Suspect| suspect.is_still_stuck(self.shared);
        !self.retaken.iter().all(stuck)
    }
}
