//! The one engine behind every kind of pool: who is admitted, which thread wakes, and when it leaves.
//!
//! # Admission counts jobs, not queue slots
//!
//! A pool's *load* is the number of jobs admitted and not yet finished. Up to `threads` of them
//! are active and the rest are queued, whether or not a thread has got round to taking its job.
//! So what a submitter is told never depends on how fast threads wake, and a pool with no queue
//! still accepts a job for an idle thread.
//!
//! # A queue in two halves
//!
//! Submitters append to the *inbox*, under the `state` lock. Threads take from the *head*, under
//! a lock of its own, and swap the two when the head runs dry. In a burst each side thus keeps to
//! its own cache lines, yet every job stays within reach of every thread, of cancellation and of
//! `shutdown_now`. Batches private to a thread would be cheaper, but a job that blocks would then
//! hold up the rest of its batch. The lock order is `head`, then `state`.
//!
//! # One searcher at a time
//!
//! A thread is *searching* from when it is started, woken or begins to spin until it next looks at
//! the queue with both locks held. The rule is **\[someone-searches\]: while a job waits and a
//! thread sleeps, some thread is searching.** A submitter therefore calls a thread only if none is
//! searching, and a searcher that leaves jobs behind calls the next. A thread decides to leave
//! with both locks held, and only over an empty queue or while it is one too many, so no job is
//! stranded by the last thread's exit.

mod admit;
mod control;
mod limits;
mod runs;
mod work;

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::task::Waker;

use crossbeam_utils::CachePadded;
use gmp_scheduler::contain_panic;
use gmp_scheduler::primitives::atomic::Ordering::{Acquire, Relaxed};
use gmp_scheduler::primitives::atomic::{AtomicBool, AtomicU64};
use gmp_scheduler::primitives::{Condvar, Mutex, MutexGuard};

pub(crate) use admit::{Refusal, Seat, Ticket};
pub(crate) use control::{Census, Ending, Phase};
pub(crate) use limits::{Growth, Limits, UNBOUNDED};
pub(crate) use work::Worker;

/// What an engine needs from the pool around it.
pub(crate) trait Host {
    /// Starts a thread that calls [`Engine::next`] until it returns `None`, and then
    /// [`Engine::exit`]. The engine is locked meanwhile.
    fn start_thread(&self) -> io::Result<()>;

    /// A thread has run out of jobs and is about to sleep. No lock is held.
    fn going_idle(&self) {}
}

/// What an engine queues.
pub(crate) trait Job {
    /// See [`Seat::guard_with`]. It is cloned and dropped under the engine's lock.
    type Guard: Clone;
}

/// A queue of jobs of type `J`, and the books on the threads that serve it.
pub(crate) struct Engine<J: Job> {
    outlet: CachePadded<Outlet<J>>,
    state: CachePadded<Mutex<State<J>>>,
    /// Whether a spinning thread should look at the queue. Only a hint: it looks before it sleeps.
    posted: CachePadded<AtomicBool>,
    /// Signalled when a thread exits after shutdown, and at termination.
    ended: Condvar,
}

/// What a thread writes for each job, on one cache line.
struct Outlet<J> {
    head: Mutex<Head<J>>,
    /// [`ONE_JOB`] for each job finished, plus [`ROOM_WANTED`].
    finished: AtomicU64,
}

/// The bit of [`Outlet::finished`] which says that [`State::room_waiter`] is set. Sharing a word
/// with the count, it cannot be missed by a job that finishes just as the waiter gives up.
const ROOM_WANTED: u64 = 1;
const ONE_JOB: u64 = 2;

/// Kept small, because every byte of it crosses from the submitter's core to the thread's.
struct Queued<J> {
    /// The ticket, above a bit for whether the job was forced.
    label: u64,
    job: J,
}

impl<J> Queued<J> {
    fn new(ticket: Ticket, forced: bool, job: J) -> Self {
        let label = ticket.0 << 1 | u64::from(forced);
        Self { label, job }
    }

    fn ticket(&self) -> Ticket {
        Ticket(self.label >> 1)
    }

    /// Whether it was admitted whatever the bound, and so is never evicted.
    fn is_forced(&self) -> bool {
        self.label & 1 == 1
    }
}

struct Head<J> {
    jobs: VecDeque<Queued<J>>,
    /// There are more threads than the maximum, so each must ask whether it is to leave.
    surplus: bool,
}

struct State<J: Job> {
    inbox: VecDeque<Queued<J>>,
    /// Jobs for which a thread was started. They overtake the queue.
    first_jobs: VecDeque<Queued<J>>,
    next_ticket: u64,
    /// Jobs admitted, less those taken out again unrun.
    admitted: u64,
    /// An earlier value of the finished count, which spares submitters a look at the real one.
    finished_seen: u64,
    limits: Limits,
    phase: Phase,
    /// Threads that will look at the queue again.
    threads: usize,
    /// `threads`, plus those that have left but not yet called [`Engine::exit`].
    alive: usize,
    searching: usize,
    /// The most recently idle is last and is called first, so that the others can expire.
    sleepers: Vec<Arc<Sleeper>>,
    room_waiter: Option<Waker>,
    /// Stands for the jobs that no thread has taken. See [`Seat::guard_with`].
    guard: Option<J::Guard>,
    largest: usize,
    failed_starts: u64,
}

/// Where one thread sleeps.
#[derive(Default)]
struct Sleeper {
    bell: Condvar,
    /// Taken off [`State::sleepers`] and counted as searching. Guarded by the `state` lock.
    called: AtomicBool,
}

impl<J: Job> Engine<J> {
    pub(crate) fn new(limits: Limits) -> Self {
        let head = Head {
            jobs: VecDeque::new(),
            surplus: false,
        };
        let state = State {
            inbox: VecDeque::new(),
            first_jobs: VecDeque::new(),
            next_ticket: 0,
            admitted: 0,
            finished_seen: 0,
            limits,
            phase: Phase::Running,
            threads: 0,
            alive: 0,
            searching: 0,
            sleepers: Vec::new(),
            room_waiter: None,
            guard: None,
            largest: 0,
            failed_starts: 0,
        };
        Self {
            outlet: CachePadded::new(Outlet {
                head: Mutex::new(head),
                finished: AtomicU64::new(0),
            }),
            state: Mutex::new(state).into(),
            posted: AtomicBool::new(false).into(),
            ended: Condvar::default(),
        }
    }

    /// How many jobs threads have finished.
    pub(crate) fn finished(&self) -> u64 {
        // ORDERING: Acquire, reading the Release in `finish`: who counts a job sees its effects.
        self.outlet.finished.load(Acquire) / ONE_JOB
    }

    /// Whether fewer than `bound` jobs are unfinished.
    #[inline]
    fn load_is_below(&self, state: &mut State<J>, bound: usize) -> bool {
        state.load() < bound || self.refresh(state).load() < bound
    }

    /// Makes the load that `state` reports exact.
    fn refresh<'s>(&self, state: &'s mut State<J>) -> &'s mut State<J> {
        state.finished_seen = self.finished();
        state
    }

    /// Unlocks, having kept \[someone-searches\] for a job that is waiting.
    #[inline]
    fn call_thread(&self, mut state: MutexGuard<'_, State<J>>, host: &impl Host) {
        if state.searching > 0 {
            return;
        }
        if let Some(sleeper) = state.call_sleeper() {
            drop(state);
            sleeper.bell.notify_one();
        } else if state.limits.growth == Growth::OneByOne && state.threads < state.limits.max {
            let one_job_each = state.threads + 1;
            if !self.load_is_below(&mut state, one_job_each) {
                // On failure the running threads get to the job, and the next call tries again.
                let _ = state.start_thread(host);
            }
        }
    }

    /// Unlocks, and tells whoever waits for room to look again.
    fn offer_room(&self, mut state: MutexGuard<'_, State<J>>) {
        let Some(waiter) = state.room_waiter.take() else {
            return;
        };
        // ORDERING: Relaxed, as the bit is only ever changed under the lock that guards the waker.
        self.outlet.finished.fetch_and(!ROOM_WANTED, Relaxed);
        drop(state);
        contain_panic(|| waiter.wake());
    }
}

impl<J: Job> State<J> {
    /// Jobs admitted and not finished. Too high, if anything, until [`Engine::refresh`].
    #[inline]
    fn load(&self) -> usize {
        (self.admitted - self.finished_seen) as usize
    }

    /// Jobs that have no thread to run them yet.
    fn queued(&self) -> usize {
        self.load().saturating_sub(self.threads)
    }

    #[cold]
    fn start_thread(&mut self, host: &impl Host) -> io::Result<()> {
        host.start_thread()
            .inspect_err(|_| self.failed_starts += 1)?;
        self.threads += 1;
        self.alive += 1;
        self.searching += 1;
        self.largest = self.largest.max(self.threads);
        Ok(())
    }

    /// Makes a searcher of the most recently idle thread, whose bell the caller must ring.
    fn call_sleeper(&mut self) -> Option<Arc<Sleeper>> {
        let sleeper = self.sleepers.pop()?;
        sleeper.called.store(true, Relaxed);
        self.searching += 1;
        Some(sleeper)
    }

    fn call_all_sleepers(&mut self) {
        while let Some(sleeper) = self.call_sleeper() {
            sleeper.bell.notify_one();
        }
    }
}
