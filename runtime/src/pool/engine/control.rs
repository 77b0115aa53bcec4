//! The owner's side: resizing, shutdown and statistics.

use std::io;
use std::time::Instant;

use gmp_scheduler::primitives::atomic::Ordering::Relaxed;

use super::admit::spoken_for;
use super::{Engine, Host, Job, Limits, State};

/// A pool passes through these in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Running,
    /// No job is admitted. Those already admitted still run.
    ShutDown,
    /// Every thread has exited, and the one who saw it is tidying up.
    Tidying,
    Terminated,
}

/// Whether the caller was the one to see the pool end.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Ending {
    NotYours,
    /// The caller must tidy up and then call [`Engine::terminate`].
    Yours,
}

/// The engine's books at one moment.
pub(crate) struct Census {
    pub(crate) threads: usize,
    pub(crate) active: usize,
    pub(crate) queued: usize,
    pub(crate) largest: usize,
    pub(crate) finished: u64,
    pub(crate) failed_starts: u64,
}

impl<J: Job> Engine<J> {
    pub(crate) fn limits(&self) -> Limits {
        self.state.lock().limits
    }

    pub(crate) fn phase(&self) -> Phase {
        self.state.lock().phase
    }

    pub(crate) fn census(&self) -> Census {
        let mut state = self.state.lock();
        let state = self.refresh(&mut state);
        Census {
            threads: state.threads,
            active: state.load().min(state.threads),
            queued: state.queued(),
            largest: state.largest,
            finished: state.finished_seen,
            failed_starts: state.failed_starts,
        }
    }

    /// Replaces the limits with what `change` makes of them, unless it fails. It runs under the lock.
    pub(crate) fn reconfigure<E>(
        &self,
        host: &impl Host,
        change: impl FnOnce(Limits) -> Result<Limits, E>,
    ) -> Result<(), E> {
        let mut head = self.outlet.head.lock();
        let mut state = self.state.lock();
        let old = state.limits;
        let new = change(old)?;
        state.limits = new;
        head.surplus = state.threads > new.max;
        let must_leave = head.surplus;
        drop(head);
        if must_leave || new.permanent() < old.permanent() || new.keep_alive < old.keep_alive {
            state.call_all_sleepers();
        }
        while state.threads < new.before_queueing()
            && self.refresh(&mut state).queued() > 0
            && state.start_thread(host).is_ok()
        {}
        self.offer_room(state);
        Ok(())
    }

    /// Starts a core thread with no job. Returns whether one was missing.
    pub(crate) fn prestart(&self, host: &impl Host) -> io::Result<bool> {
        let mut state = self.state.lock();
        let missing = state.phase == Phase::Running && state.threads < state.limits.core;
        if missing {
            state.start_thread(host)?;
            self.offer_room(state);
        }
        Ok(missing)
    }

    /// Admits no more jobs. Threads leave once the queue is empty.
    pub(crate) fn shutdown(&self) -> Ending {
        let mut state = self.state.lock();
        state.phase = state.phase.max(Phase::ShutDown);
        state.call_all_sleepers();
        self.posted.store(true, Relaxed);
        let ending = state.ending();
        self.offer_room(state);
        ending
    }

    /// Takes out, in order, every job that has no thread.
    pub(crate) fn drain(&self) -> Vec<J> {
        let mut head = self.outlet.head.lock();
        let mut state = self.state.lock();
        let keep = spoken_for(&head, self.refresh(&mut state));
        head.jobs.append(&mut state.inbox);
        let jobs: Vec<_> = head.jobs.drain(keep..).map(|queued| queued.job).collect();
        state.admitted -= jobs.len() as u64;
        jobs
    }

    /// The last call of a thread that [`next`](Self::next) has told to leave.
    pub(crate) fn exit(&self) -> Ending {
        let mut state = self.state.lock();
        state.alive -= 1;
        if state.phase != Phase::Running {
            self.ended.notify_all();
        }
        state.ending()
    }

    /// See [`Ending::Yours`].
    pub(crate) fn terminate(&self) {
        self.state.lock().phase = Phase::Terminated;
        self.ended.notify_all();
    }

    /// Waits until the pool has terminated, or, for a caller that is `one_of_its_threads`, until it
    /// is shut down and the others have exited. Returns false if `deadline` comes first.
    pub(crate) fn await_end(&self, deadline: Option<Instant>, one_of_its_threads: bool) -> bool {
        let mut state = self.state.lock();
        loop {
            let alone = one_of_its_threads && state.phase != Phase::Running && state.alive <= 1;
            if alone || state.phase == Phase::Terminated {
                return true;
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left.is_some_and(|left| left.is_zero()) {
                return false;
            }
            state = self.ended.wait_for(state, left);
        }
    }
}

impl<J: Job> State<J> {
    fn ending(&mut self) -> Ending {
        if self.phase == Phase::ShutDown && self.alive == 0 {
            self.phase = Phase::Tidying;
            Ending::Yours
        } else {
            Ending::NotYours
        }
    }
}
