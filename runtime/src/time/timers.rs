//! All the timers of one runtime: a shard for each P, and the clock that they go by.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::task::Waker;
use std::time::Duration;

use gmp_scheduler::primitives::Mutex;

use super::Instant;
use super::alarm::Alarm;
use super::clock::Clock;
use super::shard::{Orphans, Shard};
use super::wheel::{NEVER, Tick};

/// The least that one poll fires from a shard, so that a P with a full ring still keeps time.
const MIN_FIRED: usize = 8;

/// How long a busy P leaves another's due timer to its owner, which has the task in its cache.
/// A guess: several rounds of short polls, and less than it takes to wake a thread and back.
const OWNER_FIRST: Tick = 20_000;

/// The shards of runtimes that are gone. See [shards-are-immortal] in [`super::shard`].
static SPARE: LazyLock<Mutex<Vec<&'static Shard>>> = LazyLock::new(Mutex::default);

thread_local! {
    /// This thread's turn among the shards. On an M it goes round. On any other thread it stays,
    /// and says where that thread arms its timers.
    static TURN: Cell<usize> = {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        Cell::new(THREADS.fetch_add(1, Relaxed))
    };
}

#[derive(Debug)]
pub(crate) struct Timers {
    /// A power of two of them.
    shards: Box<[&'static Shard]>,
    alarm: Arc<Alarm>,
    clock: Arc<Clock>,
}

impl Timers {
    /// Timers for `procs` Ps. `interrupt` ends the sleep that is given to [`sleep`](Self::sleep).
    pub(crate) fn new(procs: usize, interrupt: impl Fn() + Send + Sync + 'static) -> Self {
        let alarm = Arc::new(Alarm::new(interrupt));
        let open = |_| {
            let shard = SPARE.lock().pop().unwrap_or_else(Shard::leak);
            shard.open(Arc::clone(&alarm));
            shard
        };
        let shards = (0..procs.next_power_of_two()).map(open).collect();
        let clock = Clock::new(|| Instant::system_now().tick(), Arc::clone(&alarm));
        Self {
            shards,
            alarm,
            clock: Arc::new(clock),
        }
    }

    #[inline]
    pub(crate) fn clock(&self) -> &Arc<Clock> {
        &self.clock
    }

    /// The shard in which this thread arms timers.
    #[inline]
    pub(super) fn local_shard(&self) -> &'static Shard {
        self.shard(gmp_scheduler::current_proc().unwrap_or_else(|| TURN.get()))
    }

    #[inline]
    fn shard(&self, number: usize) -> &'static Shard {
        self.shards[number & (self.shards.len() - 1)]
    }

    /// Whether there may be a timer.
    pub(crate) fn is_expecting(&self) -> bool {
        self.floor() != NEVER
    }

    fn floor(&self) -> Tick {
        let floors = self.shards.iter().map(|shard| shard.floor());
        floors.fold(NEVER, Tick::min)
    }

    /// Fires about `room` due timers, of P number `proc` and of one other in turn. Returns the room
    /// that is left. With no timers in either it reads no clock.
    #[inline]
    pub(crate) fn fire_some(&self, proc: usize, room: usize) -> usize {
        let own = self.shard(proc);
        let other = self.shard(TURN.replace(TURN.get().wrapping_add(1)));
        if own.floor() == NEVER && other.floor() == NEVER {
            return room;
        }
        let now = self.clock.now();
        let room = fire(own, now, room);
        // A paused clock would never show the end of the owner's turn.
        let wait = if self.clock.is_altered() {
            0
        } else {
            OWNER_FIRST
        };
        fire(other, now.saturating_sub(wait), room)
    }

    /// Fires about `room` due timers from all shards, starting with that of P number `proc`.
    /// Returns the room that is left.
    pub(crate) fn fire_all(&self, proc: usize, room: usize) -> usize {
        if !self.is_expecting() {
            return room;
        }
        let now = self.clock.now();
        let shards = (0..self.shards.len()).map(|step| self.shard(proc + step));
        shards.fold(room, |room, shard| fire(shard, now, room))
    }

    /// Calls `sleep` with the time to the next deadline, and interrupts it for an earlier one.
    pub(crate) fn sleep(&self, sleep: impl FnOnce(Option<Duration>)) {
        let until_due = |until: Tick| {
            let left = until.saturating_sub(self.clock.now());
            let comes = left == 0 || (until != NEVER && !self.clock.is_paused());
            sleep(comes.then(|| Duration::from_nanos(left)));
        };
        self.alarm.sleep(|| self.floor(), until_due);
    }

    /// The earliest deadline of a timer that has not been cancelled.
    pub(crate) fn next_deadline(&self) -> Tick {
        loop {
            let lowest = self.shards.iter().min_by_key(|shard| shard.floor());
            let deadline = lowest.map_or(NEVER, |shard| shard.tighten());
            if deadline <= self.floor() {
                return deadline;
            }
        }
    }

    /// Refuses new timers, and wakes the owners of those that are armed. They arm them again on a
    /// live runtime, unless the clock has been altered, and their deadlines mean nothing elsewhere.
    pub(crate) fn shutdown(&self) {
        let orphans = match self.clock.is_altered() {
            true => Orphans::Fire,
            false => Orphans::Disarm,
        };
        let wakers = self.shards.iter().flat_map(|shard| shard.close(orphans));
        wakers.for_each(wake);
    }
}

impl Drop for Timers {
    fn drop(&mut self) {
        self.shutdown();
        SPARE.lock().extend(&self.shards);
    }
}

#[inline]
fn fire(shard: &Shard, now: Tick, room: usize) -> usize {
    let due = std::iter::from_fn(|| shard.fire_next(now));
    room.saturating_sub(due.take(room.max(MIN_FIRED)).map(wake).count())
}

/// A waker that panics has been reported by the panic hook, and is no concern of other timers.
fn wake(waker: Waker) {
    let _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
}
