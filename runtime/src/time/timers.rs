//! All the timers of one runtime: two shards for each P, and the clock that they go by.
//!
//! Waking a thread for each timer is what makes a short sleep precise. But the idle timeouts of many
//! connections would then keep a core busy with nothing but waking. So long timers have a shard of
//! their own, and an M that goes to sleep stays asleep for at least [`REST`] as far as they are
//! concerned. Deadlines stay exact: a lone long timer is on time, and so is any that a busy P finds.

use std::cell::Cell;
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

/// A timer of this length or more is long: [`REST`] is at most a twentieth of it.
const LONG: Tick = 10_000_000;

/// The shortest sleep that a long timer can cause. In the `trickle` workload, 40,000 timers a second
/// took three quarters of a core without it.
const REST: Tick = 500_000;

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

/// Which of a P's shards a timer belongs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Length {
    /// First, since of two timers that are due together it is the long one that may be overdue.
    Long,
    Short,
}

impl Length {
    #[inline]
    pub(super) fn of(wait: Tick) -> Self {
        if wait < LONG { Self::Short } else { Self::Long }
    }
}

/// One P's shards, by [`Length`].
type Pair = [&'static Shard; 2];

#[derive(Debug)]
pub(crate) struct Timers {
    /// A power of two of them.
    pairs: Box<[Pair]>,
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
        let pairs = (0..procs.next_power_of_two())
            .map(|_| [(); 2].map(open))
            .collect();
        let clock = Clock::new(|| Instant::system_now().tick(), Arc::clone(&alarm));
        Self {
            pairs,
            alarm,
            clock: Arc::new(clock),
        }
    }

    #[inline]
    pub(crate) fn clock(&self) -> &Arc<Clock> {
        &self.clock
    }

    /// The shard in which this thread arms a timer of `length`.
    #[inline]
    pub(super) fn local_shard(&self, length: Length) -> &'static Shard {
        self.pair(gmp_scheduler::current_proc().unwrap_or_else(|| TURN.get()))[length as usize]
    }

    #[inline]
    fn pair(&self, number: usize) -> Pair {
        self.pairs[number & (self.pairs.len() - 1)]
    }

    pub(super) fn shards(&self) -> impl Iterator<Item = &'static Shard> {
        self.pairs.as_flattened().iter().copied()
    }

    /// Whether there may be a timer.
    pub(crate) fn is_expecting(&self) -> bool {
        least_floor(self.shards()) != NEVER
    }

    /// Fires about `room` due timers, of P number `proc` and of one other in turn. Returns the room
    /// that is left. With no timers in either it reads no clock.
    #[inline]
    pub(crate) fn fire_some(&self, proc: usize, room: usize) -> usize {
        let own = self.pair(proc);
        let other = self.pair(TURN.replace(TURN.get().wrapping_add(1)));
        if least_floor(own).min(least_floor(other)) == NEVER {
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

    /// Fires about `room` due timers from all shards, starting with those of P number `proc`.
    /// Returns the room that is left.
    pub(crate) fn fire_all(&self, proc: usize, room: usize) -> usize {
        if !self.is_expecting() {
            return room;
        }
        let now = self.clock.now();
        let pairs = (0..self.pairs.len()).map(|step| self.pair(proc + step));
        pairs.fold(room, |room, pair| fire(pair, now, room))
    }

    /// Fires every timer that is due, however many there are.
    pub(super) fn catch_up(&self) {
        let now = self.clock.now();
        while least_floor(self.shards()) <= now {
            self.fire_all(0, usize::MAX);
        }
    }

    /// Calls `sleep` with the time to the next deadline, and interrupts it for an earlier one.
    pub(crate) fn sleep(&self, sleep: impl FnOnce(Option<Duration>)) {
        let now = self.clock.now();
        let wake_by = || {
            let [long, short] = [Length::Long, Length::Short]
                .map(|length| least_floor(self.pairs.iter().map(|pair| pair[length as usize])));
            let rest = if long > now {
                now.saturating_add(REST)
            } else {
                now
            };
            short.min(long.max(rest))
        };
        let until_due = |until: Tick| {
            let left = until.saturating_sub(now);
            let comes = left == 0 || (until != NEVER && !self.clock.is_paused());
            sleep(comes.then(|| Duration::from_nanos(left)));
        };
        self.alarm.sleep(wake_by, until_due);
    }

    /// The earliest deadline of a timer that has not been cancelled.
    pub(crate) fn next_deadline(&self) -> Tick {
        loop {
            let lowest = self.shards().min_by_key(|shard| shard.floor());
            let deadline = lowest.map_or(NEVER, |shard| shard.tighten());
            if deadline <= least_floor(self.shards()) {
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
        let wakers = self.shards().flat_map(|shard| shard.close(orphans));
        wakers.for_each(wake);
    }
}

impl Drop for Timers {
    fn drop(&mut self) {
        self.shutdown();
        SPARE.lock().extend(self.shards());
    }
}

#[inline]
fn least_floor(shards: impl IntoIterator<Item = &'static Shard>) -> Tick {
    shards.into_iter().map(Shard::floor).fold(NEVER, Tick::min)
}

#[inline]
fn fire(pair: Pair, now: Tick, room: usize) -> usize {
    pair.into_iter().fold(room, |room, shard| {
        let due = std::iter::from_fn(|| shard.fire_next(now));
        room.saturating_sub(due.take(room.max(MIN_FIRED)).map(wake).count())
    })
}

/// A waker that panics has been reported by the panic hook, and is no concern of other timers.
fn wake(waker: Waker) {
    gmp_scheduler::contain_panic(|| waker.wake());
}
