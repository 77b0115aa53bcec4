//! Putting Ms to sleep and waking them, so that no task waits beside an idle P and no more threads
//! wake than there is work for. This is Go's spinning protocol.
//!
//! A *spinner* is an M that holds a P and is searching for work. While there is one, adding work
//! wakes nobody. So whoever stops spinning, or gives up a P, must look once more:
//!
//! ```text
//! Waker:    W1 queue the task,                    W2 fence,  W3 read the demand word.
//! Sleeper:  S1 stop spinning or give up the P,    S2 fence,  S3 look at every queue.
//! ```
//!
//! If W2 comes first, S3 finds the task. If S2 does, W3 sees S1, and starts a spinner if a P is
//! idle and none is left. A spinner that has found work does the same as one that gives up, so
//! wake-ups spread one M at a time, and only while there is more work in sight.
//!
//! Go counts a spinner before it knows that there is a P for it, and needs `needspinning` to repair
//! that. Here it is counted under the lock that gives it the P.
//!
//! A P's own ring needs less, because its holder will run those tasks anyway. Only the push that
//! makes a ring non-empty pays for W2. A push to an empty `runnext` wakes nobody at all, as that task
//! usually runs next on the same P, unless such tasks have lately been worth stealing. Nor
//! does a batch of events that the P expects to have served very soon. Sysmon repairs a wrong guess.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use crate::lease::Lease;
use crate::machine::{Orders, Seat, Start};
use crate::primitives::atomic::Ordering::{Relaxed, SeqCst};
use crate::primitives::atomic::{AtomicU32, fence};
use crate::processor::{Processor, RESERVE};
use crate::roster::{Poller, Roster};
use crate::shared::Shared;

/// Fruitless searches after which pushes to `runnext` stop waking idle Ps.
const EAGER_SEARCHES: u8 = 4;

const IDLE_PROC: u32 = 1;
const SPINNER: u32 = 1 << 11;
/// Every P is stuck, so the reserve P may run.
const RESERVE_OPEN: u32 = 1 << 30;
const RESERVE_HELD: u32 = 1 << 31;

/// What a producer reads to know whether to wake anybody.
/// ORDERING: Relaxed throughout; the fences W2 and S2 order it.
#[derive(Default)]
pub(crate) struct DemandWord {
    word: AtomicU32,
    eager: AtomicU8,
}

#[derive(Clone, Copy)]
pub(crate) struct Demand(u32);

impl Demand {
    #[inline]
    pub(crate) fn idle_procs(self) -> usize {
        (self.0 % SPINNER) as usize
    }

    #[inline]
    pub(crate) fn spinning(self) -> usize {
        (self.0 % RESERVE_OPEN / SPINNER) as usize
    }

    #[inline]
    pub(crate) fn wants_spinner(self) -> bool {
        self.idle_procs() > 0 && self.spinning() == 0
    }

    pub(crate) fn is_reserve_open(self) -> bool {
        self.0 & RESERVE_OPEN != 0
    }

    #[inline]
    pub(crate) fn wants_reserve(self) -> bool {
        self.0 == RESERVE_OPEN
    }
}

impl DemandWord {
    #[inline]
    pub(crate) fn load(&self) -> Demand {
        Demand(self.word.load(Relaxed))
    }

    pub(crate) fn set_reserve_open(&self, open: bool) {
        match open {
            true => self.word.fetch_or(RESERVE_OPEN, Relaxed),
            false => self.word.fetch_and(!RESERVE_OPEN, Relaxed),
        };
    }

    /// Whether a push to an empty `runnext` should wake an idle P.
    #[inline]
    pub(crate) fn is_eager(&self) -> bool {
        self.eager.load(Relaxed) > 0
    }

    pub(crate) fn stole_next(&self) {
        if self.eager.load(Relaxed) != EAGER_SEARCHES {
            self.eager.store(EAGER_SEARCHES, Relaxed);
        }
    }

    pub(crate) fn searched_in_vain(&self) {
        let _already_off = (self.eager).fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
    }
}

/// Where an M that has given up its P waits.
#[must_use]
pub(crate) enum Rest {
    InDriver,
    OnBell,
    /// Nowhere: it has its orders already.
    Ordered(Orders),
}

impl Shared {
    /// Puts a P on the idle list. The caller sees to it that there is an idle M for it.
    pub(crate) fn add_idle_proc(&self, roster: &mut Roster, p: Processor) {
        roster.idle_procs.push(p);
        self.demand.word.fetch_add(IDLE_PROC, Relaxed);
    }

    pub(crate) fn remove_idle_proc(&self, roster: &mut Roster, place: usize) -> Processor {
        self.demand.word.fetch_sub(IDLE_PROC, Relaxed);
        roster.idle_procs.remove(place)
    }

    fn take_idle_proc(&self, roster: &mut Roster, start: Start) -> Option<Orders> {
        let p = roster.idle_procs.pop()?;
        match start {
            Start::Spinning => self.demand.word.fetch_add(SPINNER - IDLE_PROC, Relaxed),
            _ => self.demand.word.fetch_sub(IDLE_PROC, Relaxed),
        };
        Some(Orders::Run { p, start })
    }

    fn take_reserve(&self, roster: &mut Roster, start: Start) -> Option<Orders> {
        let open = self.demand.load().is_reserve_open() && !self.is_closed();
        let p = roster.reserve.take_if(|_| open)?;
        self.demand.word.fetch_or(RESERVE_HELD, Relaxed);
        Some(Orders::Run { p, start })
    }

    /// W3. Go's `wakep`.
    #[inline]
    pub(crate) fn wake_if_wanted(&self) {
        if self.demand.load().wants_spinner() {
            self.start_spinner();
        }
    }

    #[inline(never)]
    pub(crate) fn start_spinner(&self) {
        let mut roster = self.roster.lock();
        if self.demand.load().spinning() > 0 {
            return;
        }
        if let Some(orders) = self.take_idle_proc(&mut roster, Start::Spinning) {
            let recruit = roster.recruit().expect("an idle P has an idle M");
            let summons = roster.summon(recruit, orders);
            drop(roster);
            summons.deliver(self);
        }
    }

    /// Sets a spare M, if there is one, to work on the reserve P. Sysmon makes up for any miss.
    #[cold]
    pub(crate) fn start_reserve(&self) {
        let mut roster = self.roster.lock();
        if roster.spare_machines() > 0
            && let Some(orders) = self.take_reserve(&mut roster, Start::Polling)
        {
            let recruit = roster.recruit().expect("there is a spare M");
            let summons = roster.summon(recruit, orders);
            drop(roster);
            summons.deliver(self);
        }
    }

    /// Counts the caller as a spinner, unless half of the busy Ps have one already.
    pub(crate) fn try_start_spinning(&self) -> bool {
        let demand = self.demand.load();
        let busy = self.procs().saturating_sub(demand.idle_procs());
        let allowed = 2 * demand.spinning() < busy;
        if allowed {
            self.demand.word.fetch_add(SPINNER, Relaxed);
        }
        allowed
    }

    /// S1 to S3 for a spinner that has found work. Go's `resetspinning`.
    pub(crate) fn stop_spinning(&self) {
        self.demand.word.fetch_sub(SPINNER, Relaxed);
        // ORDERING: S2.
        fence(SeqCst);
        if self.demand.load().wants_spinner() && self.has_work() {
            self.start_spinner();
        }
    }

    /// Stops counting the holder of `lease` as a spinner, if a waker has caught it being one.
    /// Producers would otherwise leave their work to an M that is not looking.
    pub(crate) fn discount_spinner(&self, lease: &Lease) {
        if lease.take_spinner() {
            self.stop_spinning();
        }
    }

    /// S3: whether a spinner could find anything, `runnext` aside.
    fn has_work(&self) -> bool {
        let mut procs = (0..self.procs()).chain([RESERVE]);
        self.has_global_work() || procs.any(|proc| self.lease_of(proc).ring.waiting() > 0)
    }

    /// S1 to S3 for an M whose ring is empty. Gives up `p`, or what is left of it if it was revoked.
    pub(crate) fn go_idle(&self, seat: &Arc<Seat>, p: Processor, spinning: bool) -> Rest {
        let mut roster = self.roster.lock();
        roster.vacate(&p);
        // Only under the lock is the mark more than a hint.
        let sysmon = p.lease.is_revoked().then(|| roster.call_sysmon());
        if sysmon.is_some() {
            roster.retire(p);
        } else if p.is_reserve() {
            self.demand.word.fetch_and(!RESERVE_HELD, Relaxed);
            roster.reserve = Some(p);
        } else {
            self.add_idle_proc(&mut roster, p);
        }
        if spinning {
            self.demand.word.fetch_sub(SPINNER, Relaxed);
        }
        if self.is_closed() {
            return Rest::Ordered(Orders::Exit);
        }
        let rest = if let Poller::Vacant = roster.poller {
            roster.poller = Poller::Waiting(seat.clone());
            Rest::InDriver
        } else {
            roster.add_sleeper(seat.clone());
            Rest::OnBell
        };
        let last = !roster.is_any_running();
        drop(roster);
        if let Some(sysmon) = sysmon {
            sysmon.deliver(self);
        }

        // ORDERING: S2.
        fence(SeqCst);
        let demand = self.demand.load();
        if demand.wants_spinner() && self.has_work() {
            if let Some(orders) = self.resume(seat) {
                return Rest::Ordered(orders);
            }
            self.start_spinner();
        } else if demand.wants_reserve() && !self.wakes.is_empty() {
            self.start_reserve();
        } else if last {
            self.host.driver.quiescent();
        }
        rest
    }

    /// Makes this idle M the spinner that is wanted, which saves waking another.
    fn resume(&self, seat: &Arc<Seat>) -> Option<Orders> {
        let mut roster = self.roster.lock();
        if !self.demand.load().wants_spinner() || !roster.withdraw(seat) {
            return None;
        }
        let orders = self.take_idle_proc(&mut roster, Start::Spinning);
        Some(self.grant_self(roster, seat, orders.expect("a P is idle")))
    }

    /// Finds the poller a P to deliver its events on. Without one it waits on its bell, and leaves
    /// them to the Ms that hold the Ps.
    pub(crate) fn leave_driver(&self, seat: &Arc<Seat>) -> Option<Orders> {
        let mut roster = self.roster.lock();
        if let Poller::Leaving = std::mem::replace(&mut roster.poller, Poller::Vacant) {
            return None;
        }
        let orders = self.take_idle_proc(&mut roster, Start::Polling);
        match orders.or_else(|| self.take_reserve(&mut roster, Start::Polling)) {
            Some(orders) => Some(self.grant_self(roster, seat, orders)),
            None => {
                roster.add_sleeper(seat.clone());
                None
            }
        }
    }

    fn grant_self(
        &self,
        mut roster: impl std::ops::DerefMut<Target = Roster>,
        seat: &Arc<Seat>,
        orders: Orders,
    ) -> Orders {
        if let Orders::Run { p, .. } = &orders {
            let sysmon = roster.grant(p, seat);
            drop(roster);
            sysmon.deliver(self);
        }
        orders
    }
}
