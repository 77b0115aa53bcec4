//! Watched polls: those of an M that is being traced, or is close to its next sample.

use std::cell::Cell;
use std::time::Instant;

use super::{EventKind, Measure, Stamp, Weight};
use crate::machine::Held;
use crate::task::Runnable;

/// What an M keeps for tracing while it holds a P.
pub(crate) struct Watcher {
    machine: u32,
    /// Whether the trace has been told that the last poll ended.
    paused: Cell<bool>,
}

/// A poll that is being timed.
pub(crate) struct Timed {
    began: Instant,
    pub(crate) weight: Weight,
}

impl Watcher {
    pub(crate) fn new(machine: u32) -> Self {
        let paused = Cell::new(false);
        Self { machine, paused }
    }
}

impl Held<'_> {
    #[inline]
    fn polls(&self) -> u64 {
        self.p.lease.work.counters.polls.get()
    }

    /// Whether any of the next `polls` polls has to be watched.
    #[inline]
    pub(crate) fn is_watched_within(&self, polls: u32) -> bool {
        self.p.pace.is_due_by(self.polls() + u64::from(polls)) || self.shared.is_traced()
    }

    pub(crate) fn resume_sampling(&self) {
        self.p.pace.resume(self.polls());
    }

    #[inline]
    pub(crate) fn emit(&self, kind: impl FnOnce() -> EventKind) {
        self.shared.emit(self.p.id, self.watcher.machine, kind);
    }

    /// The M turns from polling tasks to something else.
    #[inline]
    pub(crate) fn pause_polls(&self) {
        if self.shared.is_traced() && !self.watcher.paused.replace(true) {
            self.emit(|| EventKind::Pause);
        }
    }

    /// Comes before a watched poll, and says whether that is to be timed.
    #[inline]
    pub(crate) fn before_poll(&self, task: &Runnable) -> Option<Timed> {
        self.watcher.paused.set(false);
        self.emit(|| EventKind::Poll(task.info()));
        self.p.pace.is_due_by(self.polls()).then(|| {
            let weight = self.p.pace.take_poll(self.polls() + 1, Instant::now());
            let began = Instant::now();
            Timed { began, weight }
        })
    }

    pub(crate) fn after_poll(&self, Timed { began, weight }: Timed) {
        let observer = &self.shared.host.observer;
        let (time, count) = (began.elapsed(), weight.count());
        self.p.poll_time.observe(time);
        observer.sampled(self.p.id, Measure::PollTime, time, count);
    }

    /// A task that was stamped as it woke is about to be polled.
    pub(crate) fn stamped_task_runs(&self, stamp: Stamp) {
        let observer = &self.shared.host.observer;
        let (delay, weight) = stamp.read(Instant::now());
        observer.sampled(self.p.id, Measure::WakeDelay, delay, weight.count());
    }
}
