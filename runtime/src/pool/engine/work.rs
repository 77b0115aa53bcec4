//! The thread's side: taking jobs, spinning, sleeping and leaving.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gmp_scheduler::primitives::MutexGuard;
use gmp_scheduler::primitives::atomic::Ordering::{Relaxed, Release};

use super::runs::lock_in_runs;
use super::{Engine, Head, Host, Job, ONE_JOB, Phase, ROOM_WANTED, Sleeper, State};
use crate::park::Spin;

/// How many threads may spin at once. With two, one can take a job without waking a third.
const SPINNERS: usize = 2;

/// The most slots that each half of an idle queue keeps from an earlier burst.
const IDLE_SLOTS: usize = 1 << 15;

/// What one thread remembers between jobs.
pub(crate) struct Worker<J: Job> {
    sleeper: Arc<Sleeper>,
    /// Whether this thread is counted in [`State::searching`].
    searching: bool,
    guard: Option<J::Guard>,
}

impl<J: Job> Worker<J> {
    /// For a thread that [`Host::start_thread`] has just started.
    pub(crate) fn new() -> Self {
        Self {
            sleeper: Arc::default(),
            searching: true,
            guard: None,
        }
    }

    /// The guard under which this thread runs its job.
    pub(crate) fn guard(&self) -> Option<&J::Guard> {
        self.guard.as_ref()
    }
}

impl<J: Job> Engine<J> {
    /// Runs `prepare`, which may block but not panic, on a thread that has just been started. The
    /// thread does not count as searching meanwhile, or no other would be called until it was done.
    pub(crate) fn warm_up(&self, host: &impl Host, prepare: impl FnOnce()) {
        {
            let head = self.outlet.head.lock();
            let mut state = self.state.lock();
            state.searching -= 1;
            if job_waits(&head, &state) {
                drop(head);
                self.call_thread(state, host); // to search in this one's place
            }
        }
        prepare();
        self.state.lock().searching += 1;
    }

    /// Waits for a job, to be followed by [`finish`](Self::finish). `None` tells the thread to leave.
    #[inline]
    pub(crate) fn next(&self, worker: &mut Worker<J>, host: &impl Host) -> Option<J> {
        if !worker.searching {
            let mut head = lock_in_runs(&self.outlet.head);
            // Whoever takes the head's last job goes the long way, to refill it or drop the guard.
            if !head.surplus
                && head.jobs.len() > 1
                && let Some(queued) = head.jobs.pop_front()
            {
                return Some(queued.job);
            }
        }
        self.search(worker, host)
    }

    /// Counts a job as finished, which makes room for another.
    #[inline]
    pub(crate) fn finish(&self) {
        // ORDERING: Release, read by the Acquire in `finished`.
        if self.outlet.finished.fetch_add(ONE_JOB, Release) & ROOM_WANTED != 0 {
            self.offer_room(self.state.lock());
        }
    }

    fn search(&self, worker: &mut Worker<J>, host: &impl Host) -> Option<J> {
        let mut idle_since: Option<Instant> = None;
        let mut may_spin = true;
        loop {
            let mut head = self.outlet.head.lock();
            let mut state = self.state.lock();
            state.searching -= usize::from(std::mem::take(&mut worker.searching));

            let job = take(&mut head, &mut state);
            let more = job_waits(&head, &state);
            self.post(more);
            match job {
                Some(_) if worker.guard.is_some() => {}
                Some(_) => worker.guard = state.guard.clone(),
                None => worker.guard = None,
            }
            if !more && state.first_jobs.is_empty() {
                state.guard = None;
            }
            let stay_for = (state.threads > state.limits.permanent()).then(|| {
                let idle = idle_since.map_or(Duration::ZERO, |since| since.elapsed());
                state.limits.keep_alive.saturating_sub(idle)
            });
            let leaves = job.is_none()
                && (head.surplus
                    || state.phase != Phase::Running
                    || stay_for == Some(Duration::ZERO));
            if leaves {
                state.threads -= 1;
                head.surplus = state.threads > state.limits.max;
            }
            if leaves || job.is_some() {
                if more {
                    drop(head);
                    self.call_thread(state, host);
                }
                return job;
            }

            if may_spin && state.searching < SPINNERS {
                state.searching += 1;
                worker.searching = true;
                drop((state, head));
                may_spin = Spin::POLITELY.until(|| self.posted.load(Relaxed));
                if !may_spin {
                    host.going_idle();
                }
            } else {
                head.jobs.shrink_to(IDLE_SLOTS);
                state.inbox.shrink_to(IDLE_SLOTS);
                drop(head);
                idle_since.get_or_insert_with(Instant::now);
                worker.searching = sleep(state, &worker.sleeper, stay_for);
                may_spin = worker.searching;
            }
        }
    }

    /// Tells spinning threads whether there is a job, without disturbing them if they know.
    fn post(&self, job_waits: bool) {
        if self.posted.load(Relaxed) != job_waits {
            self.posted.store(job_waits, Relaxed);
        }
    }
}

fn job_waits<J: Job>(head: &Head<J>, state: &State<J>) -> bool {
    !(head.jobs.is_empty() && state.inbox.is_empty())
}

/// The next job for this thread, unless there is none or the thread is one too many.
fn take<J: Job>(head: &mut Head<J>, state: &mut State<J>) -> Option<J> {
    if let Some(first) = state.first_jobs.pop_front() {
        return Some(first.job);
    }
    if head.surplus {
        return None;
    }
    let oldest = head.jobs.pop_front().or_else(|| state.inbox.pop_front());
    if head.jobs.is_empty() && !state.inbox.is_empty() {
        std::mem::swap(&mut head.jobs, &mut state.inbox);
    }
    oldest.map(|queued| queued.job)
}

/// Sleeps for at most `limit`. Returns whether the thread was called, and so is searching.
fn sleep<J: Job>(
    mut state: MutexGuard<'_, State<J>>,
    sleeper: &Arc<Sleeper>,
    limit: Option<Duration>,
) -> bool {
    sleeper.called.store(false, Relaxed);
    state.sleepers.push(Arc::clone(sleeper));
    state = sleeper.bell.wait_for(state, limit);
    let called = sleeper.called.load(Relaxed);
    if !called {
        state.sleepers.retain(|other| !Arc::ptr_eq(other, sleeper));
    }
    called
}
