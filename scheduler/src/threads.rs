//! Starting Ms within the cap, and letting spare ones go.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::machine::{self, Orders, Seat};
use crate::shared::Shared;
use crate::{Role, Thread, ThreadStats, Urgency};

#[derive(Default)]
pub(crate) struct Threads {
    pub(crate) stats: ThreadStats,
    /// Every M's thread that has not been seen to end.
    pub(crate) handles: Vec<Box<dyn Thread>>,
    /// Reapers beyond the first.
    pub(crate) extra_reapers: usize,
    /// Reapers whose destructor is waiting.
    pub(crate) waiting_reapers: usize,
    /// Whether the thread that began the shutdown waits without a limit, and so can join the Ms
    /// itself, while sysmon exits beside them.
    pub(crate) caller_joins: bool,
    next_number: u32,
}

/// Why there is no new M.
pub(crate) enum NoThread {
    AtCap,
    Refused(io::Error),
    Closed,
}

/// How soon to look again for the end of a thread that was told to exit.
const EXIT_CHECK: Duration = Duration::from_millis(10);

impl Shared {
    /// Starts one more M, as a spare.
    pub(crate) fn add_machine(&self, urgency: Urgency) -> Result<(), NoThread> {
        let number = {
            let mut roster = self.roster.lock();
            let threads = &mut roster.threads.stats;
            if self.is_closed() {
                return Err(NoThread::Closed);
            }
            let cap = self.procs().saturating_add(self.config.max_threads);
            if urgency == Urgency::WithinCap && threads.live >= cap {
                threads.refused_by_cap += 1;
                return Err(NoThread::AtCap);
            }
            threads.live += 1;
            let next = &mut roster.threads.next_number;
            std::mem::replace(next, next.wrapping_add(1))
        };

        let seat = Arc::new(Seat::new(number));
        let shared = self.me.upgrade().expect("the caller has a reference");
        let its_seat = seat.clone();
        let body = Box::new(move || machine::main(&shared, its_seat));
        let started = self.host.os.spawn(Role::Machine, body);

        let mut roster = self.roster.lock();
        let threads = &mut roster.threads;
        match started {
            Ok(thread) => {
                threads.handles.push(thread);
                threads.stats.peak = threads.stats.peak.max(threads.stats.live);
                if self.is_closed() {
                    seat.orders.ring(Orders::Exit);
                    return Err(NoThread::Closed);
                }
                roster.add_sleeper(seat);
                Ok(())
            }
            Err(error) => {
                threads.stats.refused_by_os += 1;
                drop(roster);
                self.machine_gone();
                Err(NoThread::Refused(error))
            }
        }
    }

    /// Starts the reserve P, on a new M if need be.
    pub(crate) fn staff_reserve(&self) {
        let has_spare = self.roster.lock().spare_machines() > 0;
        if has_spare || self.add_machine(Urgency::WithinCap).is_ok() {
            self.start_reserve();
        }
    }

    pub(crate) fn machine_gone(&self) {
        let mut roster = self.roster.lock();
        roster.threads.stats.live -= 1;
        if self.is_closed() && roster.threads.stats.live == 0 {
            drop(roster);
            self.sysmon.ring(());
        }
    }

    /// Dismisses the spare Ms that have been idle for the keep-alive, and returns how soon this
    /// could have more to do. Work goes to the most recently idle M, so a trickle of it keeps only
    /// that one alive.
    pub(crate) fn expire_machines(&self, now: Instant) -> Option<Duration> {
        let mut roster = self.roster.lock();
        let mut next = None;
        while roster.spare_machines() > 0
            && let Some(oldest) = roster.sleepers.front()
        {
            let idle_for = now.saturating_duration_since(oldest.since);
            if idle_for < self.config.keep_alive {
                next = Some(self.config.keep_alive - idle_for);
                break;
            }
            oldest.seat.orders.ring(Orders::Exit);
            roster.sleepers.pop_front();
        }
        // A thread's stack is freed only when its handle goes too.
        let staying = roster.idle_machines() + roster.held;
        let handles = &mut roster.threads.handles;
        if handles.len() > staying {
            handles.retain(|thread| !thread.is_finished());
        }
        (handles.len() > staying).then_some(EXIT_CHECK).or(next)
    }
}
