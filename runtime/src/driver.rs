//! Timers and sockets, joined into the one source of events that the scheduler polls and waits in.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use gmp_scheduler::Reach;

use crate::net::Reactor;
use crate::runtime::WeakHandle;
use crate::time::{Clock, ClockHold, Instant, Timers};

/// Nanoseconds between the socket polls of a saturated runtime. An empty poll takes well under a
/// microsecond, so this costs one P about a hundredth of its time.
const SOCKET_PERIOD: u64 = 50_000;

/// How many socket events a P takes at once while it has other work, and when it has none. The rest
/// keep their order in the kernel. A ring filled with them would overflow at the next spawn, and
/// what overflows waits far longer: with 1,000 connections, p99 was seven times as high.
const ROUTINE_EVENTS: usize = 32;
const MOST_EVENTS: usize = 128;

/// A runtime's timers and network poller.
pub(crate) struct Driver {
    timers: Timers,
    reactor: Reactor,
    /// When a busy P should next poll the sockets, on the system's clock. Only a hint.
    sockets_due: CachePadded<AtomicU64>,
    /// The runtime, unless it is the default one, whose clock is never paused.
    pausable: Option<WeakHandle>,
}

impl Driver {
    pub(crate) fn new(procs: usize, reactor: Reactor, pausable: Option<WeakHandle>) -> Self {
        let waiter = reactor.clone();
        // `set_procs` may add Ps, but those beyond the cores gain nothing by shards of their own.
        let shards = procs.max(crate::os::cores_hint());
        Self {
            timers: Timers::new(shards, move || waiter.interrupt()),
            reactor,
            sockets_due: CachePadded::default(),
            pausable,
        }
    }

    #[inline]
    pub(crate) fn timers(&self) -> &Timers {
        &self.timers
    }

    pub(crate) fn reactor(&self) -> &Reactor {
        &self.reactor
    }

    /// Keeps a paused clock from jumping, for work that the scheduler does not see. Wake whoever
    /// waits for that work before dropping the hold.
    pub(crate) fn hold_clock(&self) -> ClockHold {
        self.pausable_clock().map(Clock::hold).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn pausable_clock(&self) -> Option<&Arc<Clock>> {
        self.pausable.as_ref().map(|_| self.timers.clock())
    }

    /// Whether it is the turn of this busy P to poll the sockets.
    fn claim_sockets(&self) -> bool {
        let now = Instant::system_now().tick();
        let due = now >= self.sockets_due.load(Relaxed);
        if due {
            self.sockets_due.store(now + SOCKET_PERIOD, Relaxed);
        }
        due
    }

    #[cold]
    fn try_jump(&self) {
        let Some(runtime) = self.pausable.as_ref().and_then(WeakHandle::upgrade) else {
            return;
        };
        // Before, because a task may write to a socket. After, because an M that took an event
        // from the reactor meanwhile is still running.
        let no_task = || runtime.scheduler().is_quiescent();
        let is_idle = || no_task() && !self.reactor.has_events() && no_task();
        (self.timers.clock()).jump(is_idle, || self.timers.next_deadline());
    }
}

impl gmp_scheduler::Driver for Driver {
    fn poll(&self, proc: usize, reach: Reach, room: usize) {
        let room = match reach {
            Reach::Routine => self.timers.fire_some(proc, room),
            Reach::Everything => self.timers.fire_all(proc, room),
        };
        if self.reactor.is_expecting() && (reach == Reach::Everything || self.claim_sockets()) {
            self.reactor.dispatch(room.min(match reach {
                Reach::Routine => ROUTINE_EVENTS,
                Reach::Everything => MOST_EVENTS,
            }));
        }
    }

    fn wait(&self) {
        if self.timers.clock().is_paused() {
            self.try_jump();
        }
        self.timers.sleep(|limit| self.reactor.wait(limit));
    }

    fn interrupt(&self) {
        self.reactor.interrupt();
    }

    fn is_expecting(&self) -> bool {
        self.timers.is_expecting() || self.reactor.is_expecting()
    }

    fn quiescent(&self) {
        let clock = self.timers.clock();
        if clock.is_altered() && self.timers.is_expecting() {
            clock.suggest_jump();
        }
    }

    fn shutdown(&self) {
        self.timers.shutdown();
        self.reactor.shutdown();
    }
}
