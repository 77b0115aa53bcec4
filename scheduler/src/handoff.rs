//! Taking a P from an M that is inside a poll. Go's `handoffp`.
//!
//! Go marks its system calls and preempts everything else. We can do neither: the old M runs on,
//! and may spawn or wake at any moment. So a ring never changes producer. The P gets a new lease,
//! and the old ring is emptied from both sides:
//!
//! ```text
//! Taker:  T1 mark the lease revoked,  T2 barrier,  T3 empty its ring as any thief would.
//! Old M:  O1 put a task in its ring,  O2 barrier,  O3 if revoked, move the ring to the global queue.
//! ```
//!
//! If T2 comes first, O3 sees the mark; if O2 does, T3 finds the task. O2 runs on every push, so it
//! is only a compiler fence where T2 can be a barrier on the whole process. A mistake here would
//! delay a task until the old M's poll ends, but could be no data race.
//!
//! Shrinking and shutdown take Ps away by the same steps.

use std::sync::atomic::compiler_fence;

use crate::context;
use crate::lease::Lease;
use crate::machine::{Held, Orders, Start};
use crate::primitives::atomic::Ordering::SeqCst;
use crate::primitives::atomic::fence;
use crate::shared::Shared;
use crate::threads::NoThread;
use crate::{EventKind, Os};

/// Whether a hand-off may start a thread beyond `max_threads`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// At the cap, the P stays and its work waits.
    WithinCap = 1,
    /// The caller waits for other tasks, so keeping the P could deadlock.
    BeyondCap = 2,
}

/// How T2 and O2 are paid for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Barrier {
    ByTaker,
    ByBoth,
}

impl Barrier {
    pub(crate) fn of(os: &dyn Os) -> Self {
        match os.has_process_barrier() {
            true => Self::ByTaker,
            false => Self::ByBoth,
        }
    }

    /// ORDERING: O2.
    #[inline(always)]
    pub(crate) fn after_push(self) {
        match self {
            Self::ByTaker => compiler_fence(SeqCst),
            Self::ByBoth => fence(SeqCst),
        }
    }
}

/// Why a P stayed where it was.
pub(crate) enum Kept {
    /// The holder has moved on, or has lost the P already.
    NoNeed,
    NoThread,
}

impl Shared {
    /// ORDERING: T2.
    pub(crate) fn barrier_after_revoking(&self) {
        fence(SeqCst);
        if self.barrier == Barrier::ByTaker {
            self.host.os.process_barrier();
        }
    }

    /// Gives the P on `lease` to another M, if its holder is still at `beat`.
    pub(crate) fn hand_off(&self, lease: &Lease, beat: u64, urgency: Urgency) -> Result<(), Kept> {
        loop {
            let mut roster = self.roster.lock();
            let tenancy = roster.tenancies.get(&lease.index).ok_or(Kept::NoNeed)?;
            let (id, holder) = (tenancy.proc, tenancy.holder.clone().ok_or(Kept::NoNeed)?);
            // A hint only: the holder may be anywhere in its loop by the time it is marked.
            if lease.is_revoked() || lease.beat() != beat {
                return Err(Kept::NoNeed);
            }
            let Some(recruit) = roster.recruit_spare() else {
                drop(roster);
                match self.add_machine(urgency) {
                    Ok(()) => continue,
                    Err(NoThread::Closed) => return Err(Kept::NoNeed),
                    Err(NoThread::AtCap | NoThread::Refused(_)) => return Err(Kept::NoThread),
                }
            };
            // T1. The new M does T2 and T3.
            lease.set_revoked(true);
            let p = roster.renew(self, id);
            roster.history.entry(id).or_default().handoffs += 1;
            let is_own = |held: &Held<'_>| std::ptr::eq(&*held.p.lease, lease);
            let start = Start::Inheriting {
                lease: lease.index,
                willingly: context::with_held(|held| held.is_some_and(is_own)),
            };
            let to = recruit.seat.number;
            let summons = roster.summon(recruit, Orders::Run { p, start });
            drop(roster);
            self.emit(id, holder.number, || EventKind::HandOff { to });
            summons.deliver(self);
            holder.holds(None);
            return Ok(());
        }
    }
}
