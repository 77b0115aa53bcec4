//! Who holds what, and who is idle: the state under the scheduler's one lock. Go's `sched`.
//!
//! An M gives up its P and joins the idle Ms in one step, and a P is taken from an M only once
//! another stands ready. So **there is an idle M for every idle P**, and waking a P never has to
//! start a thread. Idle Ms beyond that number are *spare*.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use crate::ProcStats;
use crate::machine::{Orders, Seat};
use crate::processor::{ProcSlot, Processor};
use crate::shared::Shared;
use crate::threads::Threads;

pub(crate) struct Roster {
    /// The most recently idle last, which is where Ms and Ps are both taken from.
    pub(crate) idle_procs: Vec<Processor>,
    pub(crate) sleepers: VecDeque<Sleeper>,
    pub(crate) poller: Poller,
    /// The reserve P, unless an M holds it.
    pub(crate) reserve: Option<Processor>,

    /// Every lease that has a P or a holder, by its index.
    pub(crate) tenancies: BTreeMap<usize, Tenancy>,
    /// How many of them have a holder.
    pub(crate) held: usize,
    /// How many of those holders are inside an excused task, which does not count as running.
    pub(crate) excused: usize,
    spare_leases: Vec<Processor>,
    /// What each P did on leases that have been given back.
    pub(crate) history: BTreeMap<usize, ProcStats>,

    pub(crate) threads: Threads,
    /// Whether sysmon has stopped ticking, and needs its bell when a P is next taken.
    pub(crate) sysmon_parked: bool,
    /// Whether shutdown has finished.
    pub(crate) reaped: bool,
}

/// An idle M that waits on its own bell.
pub(crate) struct Sleeper {
    pub(crate) seat: Arc<Seat>,
    pub(crate) since: Instant,
}

/// The one idle M that waits in the driver instead.
pub(crate) enum Poller {
    Vacant,
    Waiting(Arc<Seat>),
    /// It has been given orders, but may still be inside `Driver::wait`.
    Leaving,
}

pub(crate) struct Tenancy {
    pub(crate) proc: usize,
    pub(crate) holder: Option<Arc<Seat>>,
}

/// An M that has been taken off the idle lists, and must now be given orders.
#[must_use]
pub(crate) struct Recruit {
    pub(crate) seat: Arc<Seat>,
    in_driver: bool,
}

/// What to do once the lock is released.
#[must_use]
pub(crate) struct Summons {
    recruit: Recruit,
    orders: Orders,
    sysmon: SysmonCall,
}

/// Whether a parked sysmon is owed its bell, once the lock is released.
#[must_use]
pub(crate) struct SysmonCall(bool);

impl Roster {
    pub(crate) fn new(reserve: Processor) -> Self {
        let mut roster = Self {
            idle_procs: Vec::new(),
            sleepers: VecDeque::new(),
            poller: Poller::Vacant,
            reserve: None,
            tenancies: BTreeMap::new(),
            held: 0,
            excused: 0,
            spare_leases: Vec::new(),
            history: BTreeMap::new(),
            threads: Threads::default(),
            sysmon_parked: false,
            reaped: false,
        };
        roster.open_tenancy(&reserve);
        roster.reserve = Some(reserve);
        roster
    }

    pub(crate) fn idle_machines(&self) -> usize {
        self.sleepers.len() + usize::from(matches!(self.poller, Poller::Waiting(_)))
    }

    pub(crate) fn is_any_running(&self) -> bool {
        self.held > self.excused
    }

    pub(crate) fn spare_machines(&self) -> usize {
        self.idle_machines() - self.idle_procs.len()
    }

    pub(crate) fn add_sleeper(&mut self, seat: Arc<Seat>) {
        let since = Instant::now();
        self.sleepers.push_back(Sleeper { seat, since });
    }

    /// The most recently idle M. The poller goes last, so that the driver stays watched.
    pub(crate) fn recruit(&mut self) -> Option<Recruit> {
        if let Some(Sleeper { seat, .. }) = self.sleepers.pop_back() {
            let in_driver = false;
            return Some(Recruit { seat, in_driver });
        }
        let Poller::Waiting(seat) = &self.poller else {
            return None;
        };
        let (seat, in_driver) = (seat.clone(), true);
        self.poller = Poller::Leaving;
        Some(Recruit { seat, in_driver })
    }

    pub(crate) fn recruit_spare(&mut self) -> Option<Recruit> {
        (self.spare_machines() > 0).then(|| self.recruit())?
    }

    /// Takes this very M off the idle lists, unless somebody has recruited it.
    pub(crate) fn withdraw(&mut self, seat: &Arc<Seat>) -> bool {
        if matches!(&self.poller, Poller::Waiting(poller) if Arc::ptr_eq(poller, seat)) {
            self.poller = Poller::Vacant;
            return true;
        }
        let is_it = |sleeper: &Sleeper| Arc::ptr_eq(&sleeper.seat, seat);
        let place = self.sleepers.iter().rposition(is_it);
        place
            .and_then(|place| self.sleepers.remove(place))
            .is_some()
    }

    /// Records that `seat` now holds `p`.
    pub(crate) fn grant(&mut self, p: &Processor, seat: &Arc<Seat>) -> SysmonCall {
        self.tenancy(p).holder = Some(seat.clone());
        self.held += 1;
        self.call_sysmon()
    }

    /// Records that nobody holds `p`.
    pub(crate) fn vacate(&mut self, p: &Processor) {
        self.tenancy(p).holder = None;
        self.held -= 1;
    }

    pub(crate) fn call_sysmon(&mut self) -> SysmonCall {
        SysmonCall(std::mem::take(&mut self.sysmon_parked))
    }

    pub(crate) fn summon(&mut self, recruit: Recruit, orders: Orders) -> Summons {
        let sysmon = match &orders {
            Orders::Run { p, .. } => self.grant(p, &recruit.seat),
            Orders::Exit => SysmonCall(false),
        };
        Summons {
            recruit,
            orders,
            sysmon,
        }
    }

    /// Gives P number `id` an empty lease, in place of any that it had.
    pub(crate) fn renew(&mut self, shared: &Shared, id: usize) -> Processor {
        let p = match self.spare_leases.pop() {
            Some(spare) => Processor { id, ..spare },
            None => Processor::new(id, &shared.leases),
        };
        p.lease.set_revoked(false);
        self.open_tenancy(&p);
        if id == shared.slots.count() && !p.is_reserve() {
            (shared.slots).push(ProcSlot::new(shared.me.clone(), &p.lease));
        }
        shared.slot(id).set_lease(&p.lease);
        p
    }

    /// Takes back a lease that has no holder, no tasks and no P any more.
    pub(crate) fn retire(&mut self, p: Processor) {
        self.tenancies.remove(&p.lease.index);
        let done = p.lease.work.counters.take();
        self.history.entry(p.id).or_default().add(&done);
        self.spare_leases.push(p);
    }

    fn open_tenancy(&mut self, p: &Processor) {
        let (proc, holder) = (p.id, None);
        (self.tenancies).insert(p.lease.index, Tenancy { proc, holder });
    }

    fn tenancy(&mut self, p: &Processor) -> &mut Tenancy {
        let tenancy = self.tenancies.get_mut(&p.lease.index);
        tenancy.expect("a P in use has a tenancy")
    }

    pub(crate) fn holder(&self, lease: usize) -> Option<&Arc<Seat>> {
        self.tenancies.get(&lease)?.holder.as_ref()
    }
}

impl Summons {
    pub(crate) fn deliver(self, shared: &Shared) {
        self.recruit.seat.orders.ring(self.orders);
        if self.recruit.in_driver {
            shared.host.driver.interrupt();
        }
        self.sysmon.deliver(shared);
    }
}

impl SysmonCall {
    pub(crate) fn deliver(self, shared: &Shared) {
        if self.0 {
            shared.sysmon.ring(());
        }
    }
}
