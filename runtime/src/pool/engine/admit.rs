//! The submitter's side: getting a job in, and taking one out again before it runs.

use std::collections::VecDeque;
use std::io;
use std::task::Waker;

use gmp_scheduler::primitives::MutexGuard;
use gmp_scheduler::primitives::atomic::Ordering::Relaxed;

use super::runs::lock_in_runs;
use super::{Engine, Growth, Head, Host, Job, Phase, Queued, ROOM_WANTED, State};

/// Names an admitted job. Tickets rise in the order of admission, so the queue is sorted by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(pub(crate) u64);

/// Why a job was not admitted.
#[derive(Debug)]
pub(crate) enum Refusal {
    Full,
    ShutDown,
    /// The pool has no thread, and the system would not start one.
    NoThread(io::Error),
}

/// The right to add one job. It holds the engine's lock, so that the caller need not give up its
/// closure, or allocate, until it knows that the job is accepted.
#[must_use]
pub(crate) struct Seat<'a, J: Job> {
    engine: &'a Engine<J>,
    state: MutexGuard<'a, State<J>>,
    place: Place,
    forced: bool,
}

#[derive(Clone, Copy)]
enum Place {
    Queue,
    NewThread,
}

impl<J: Job> Seat<'_, J> {
    /// The ticket that the job will have.
    #[inline]
    pub(crate) fn ticket(&self) -> Ticket {
        Ticket(self.state.next_ticket)
    }

    /// Keeps a guard in being until the job has finished, in a pool that does so for all its jobs.
    ///
    /// The queue has one while it is not empty, and each thread has a clone while it is busy. That
    /// is as good as one for each job, and costs a burst nothing.
    #[inline]
    pub(crate) fn guard_with(&mut self, guard: impl FnOnce() -> J::Guard) {
        self.state.guard.get_or_insert_with(guard);
    }

    /// Adds the job, and sees to it that a thread comes.
    #[inline]
    pub(crate) fn fill(self, job: J, host: &impl Host) {
        let queued = Queued::new(self.ticket(), self.forced, job);
        let mut state = self.state;
        state.next_ticket += 1;
        state.admitted += 1;
        match self.place {
            Place::NewThread => state.first_jobs.push_back(queued),
            Place::Queue => {
                state.inbox.push_back(queued);
                if state.inbox.len() == 1 {
                    self.engine.posted.store(true, Relaxed);
                }
                self.engine.call_thread(state, host);
            }
        }
    }
}

impl<J: Job> Engine<J> {
    /// Asks to add a job. One that is `forced` is queued even beyond the bound.
    #[inline]
    pub(crate) fn admit(&self, forced: bool, host: &impl Host) -> Result<Seat<'_, J>, Refusal> {
        let mut state = lock_in_runs(&self.state);
        let place = match self.place(&mut state, host) {
            Err(Refusal::Full) if forced => Place::Queue,
            place => place?,
        };
        Ok(self.seat(state, place, forced))
    }

    /// Like [`admit`](Self::admit), but if the pool is full, leaves `waker` to be woken when it
    /// may not be. There is room for one waker: `waker` is swapped with the last.
    pub(crate) fn admit_or_wait(
        &self,
        waker: &mut Option<Waker>,
        host: &impl Host,
    ) -> Result<Seat<'_, J>, Refusal> {
        let mut state = self.state.lock();
        let mut place = self.place(&mut state, host);
        if let Err(Refusal::Full) = place {
            std::mem::swap(&mut state.room_waiter, waker);
            // ORDERING: Relaxed, as this and the addition in `finish` change the same word. Either
            // that job sees the bit, or the second look below counts the job.
            self.outlet.finished.fetch_or(ROOM_WANTED, Relaxed);
            place = self.place(&mut state, host);
        }
        Ok(self.seat(state, place?, false))
    }

    /// Like [`admit`](Self::admit), but a full pool gives up its oldest queued job to make room.
    /// It is still full if it has none that may go.
    pub(crate) fn admit_evicting(
        &self,
        host: &impl Host,
    ) -> Result<(Seat<'_, J>, Option<J>), Refusal> {
        let mut head = self.outlet.head.lock();
        let mut state = self.state.lock();
        let (place, evicted) = match self.place(&mut state, host) {
            Err(Refusal::Full) => {
                let spoken_for = spoken_for(&head, &state);
                let mut queued = head.jobs.iter().chain(&state.inbox).skip(spoken_for);
                let oldest = queued
                    .find(|job| !job.is_forced())
                    .ok_or(Refusal::Full)?
                    .ticket();
                (Place::Queue, take_out(&mut head, &mut state, oldest))
            }
            place => (place?, None),
        };
        drop(head);
        Ok((self.seat(state, place, false), evicted))
    }

    /// Takes a job out, unless a thread already has.
    pub(crate) fn remove(&self, ticket: Ticket) -> Option<J> {
        let mut head = self.outlet.head.lock();
        let mut state = self.state.lock();
        let job = take_out(&mut head, &mut state, ticket)?;
        drop(head);
        self.offer_room(state);
        Some(job)
    }

    /// Counts the calling thread as busy again, after a [`finish`](Self::finish) that came too soon,
    /// until it calls [`release`](Self::release). A job admitted in between may need a new thread.
    #[cold]
    pub(crate) fn detain(&self, host: &impl Host) {
        let mut state = self.state.lock();
        let threads = state.threads;
        if !self.load_is_below(&mut state, threads) {
            // As for a forced job. A thread that this starts finds no first job, and takes another.
            let _ = self.place(&mut state, host);
        }
        state.admitted += 1;
    }

    /// Undoes [`detain`](Self::detain).
    #[cold]
    pub(crate) fn release(&self) {
        let mut state = self.state.lock();
        state.admitted -= 1;
        self.offer_room(state);
    }

    /// The rules of admission: core, then queue, then max.
    #[inline]
    fn place(&self, state: &mut State<J>, host: &impl Host) -> Result<Place, Refusal> {
        if state.phase != Phase::Running {
            return Err(Refusal::ShutDown);
        }
        let (threads, limits) = (state.threads, state.limits);
        let room = threads.saturating_add(limits.capacity);
        let grow_at = match limits.growth {
            Growth::BeforeQueue => threads,
            Growth::AfterQueue | Growth::OneByOne => room,
        };
        if threads < limits.core.max(1)
            || (threads < limits.max && !self.load_is_below(state, grow_at))
        {
            match state.start_thread(host) {
                Ok(()) => return Ok(Place::NewThread),
                Err(error) if threads == 0 => return Err(Refusal::NoThread(error)),
                Err(_) => {}
            }
        }
        if self.load_is_below(state, room) {
            Ok(Place::Queue)
        } else {
            Err(Refusal::Full)
        }
    }

    #[inline]
    fn seat<'a>(
        &'a self,
        state: MutexGuard<'a, State<J>>,
        place: Place,
        forced: bool,
    ) -> Seat<'a, J> {
        Seat {
            engine: self,
            state,
            place,
            forced,
        }
    }
}

/// How many jobs at the front of the queue count as active, because a thread is free for each.
pub(super) fn spoken_for<J: Job>(head: &Head<J>, state: &State<J>) -> usize {
    (head.jobs.len() + state.inbox.len()).saturating_sub(state.queued())
}

fn take_out<J: Job>(head: &mut Head<J>, state: &mut State<J>, ticket: Ticket) -> Option<J> {
    let from = |jobs: &mut VecDeque<Queued<J>>| {
        let index = jobs.binary_search_by_key(&ticket, Queued::ticket).ok()?;
        jobs.remove(index)
    };
    let parts = [&mut head.jobs, &mut state.inbox, &mut state.first_jobs];
    let queued = parts.into_iter().find_map(from)?;
    state.admitted -= 1;
    Some(queued.job)
}
