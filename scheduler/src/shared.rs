//! Everything that a scheduler's threads share, and the way in for those that hold no P.

use std::sync::{Arc, Weak};

use crossbeam_utils::CachePadded;

use crate::bell::Bell;
use crate::blocking::Records;
use crate::handoff::Barrier;
use crate::idle::DemandWord;
use crate::lease::{Activity, Lease};
use crate::observer::TaskInfo;
use crate::primitives::Mutex;
use crate::primitives::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::primitives::atomic::{AtomicBool, AtomicUsize, fence};
use crate::processor::{ProcSlot, Processor, RESERVE};
use crate::queue::Global;
use crate::roster::Roster;
use crate::task::Runnable;
use crate::{Config, Host};

pub(crate) struct Shared {
    pub(crate) me: Weak<Shared>,
    pub(crate) config: Config,
    pub(crate) host: Host,
    pub(crate) barrier: Barrier,

    /// How many of `slots` are in use. Changed under the roster's lock.
    procs: AtomicUsize,
    pub(crate) slots: boxcar::Vec<ProcSlot>,
    reserve: ProcSlot,
    pub(crate) leases: boxcar::Vec<Arc<Lease>>,
    /// Set once, under the roster's lock; see [`shutdown`](crate::shutdown) for the ordering.
    pub(crate) closed: AtomicBool,
    /// Whether events are wanted. It guards no data, so loom is spared it.
    pub(crate) traced: std::sync::atomic::AtomicBool,

    /// Spawns by threads that hold no P, each pushed singly, and what rings shed, in parcels.
    pub(crate) spawns: Global,
    /// Wakes from outside, kept apart so that they can overtake a backlog of new tasks.
    pub(crate) wakes: Global,
    pub(crate) demand: CachePadded<DemandWord>,
    pub(crate) roster: CachePadded<Mutex<Roster>>,
    /// Wakes sysmon, or whoever is reaping.
    pub(crate) sysmon: CachePadded<Bell<()>>,
    pub(crate) records: Box<Records>,
}

/// Why a task is runnable, which picks its global queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Spawn,
    Wake,
}

impl Shared {
    /// A scheduler with no Ps or threads yet.
    pub(crate) fn new(config: Config, host: Host) -> Arc<Self> {
        Arc::new_cyclic(|me| {
            let leases = boxcar::Vec::new();
            let reserve = Processor::new(RESERVE, &leases);
            Self {
                me: me.clone(),
                config,
                barrier: Barrier::of(&*host.os),
                host,
                procs: AtomicUsize::new(0),
                slots: boxcar::Vec::new(),
                reserve: ProcSlot::new(me.clone(), &reserve.lease),
                leases,
                closed: AtomicBool::new(false),
                traced: false.into(),
                spawns: Global::default(),
                wakes: Global::default(),
                demand: CachePadded::default(),
                roster: CachePadded::new(Mutex::new(Roster::new(reserve))),
                sysmon: CachePadded::default(),
                records: Box::new(Records::new()),
            }
        })
    }

    #[inline]
    pub(crate) fn procs(&self) -> usize {
        // ORDERING: Acquire, see `publish_procs`.
        self.procs.load(Acquire)
    }

    pub(crate) fn publish_procs(&self, procs: usize) {
        // ORDERING: Release, read by `procs`: who sees the number finds that many slots.
        self.procs.store(procs, Release);
    }

    #[inline]
    pub(crate) fn slot(&self, proc: usize) -> &ProcSlot {
        match proc {
            RESERVE => &self.reserve,
            _ => &self.slots[proc],
        }
    }

    /// Every P there has been.
    pub(crate) fn all_slots(&self) -> impl Iterator<Item = &ProcSlot> {
        let regular = self.slots.iter().map(|(_, slot)| slot);
        regular.chain([&self.reserve])
    }

    /// The lease that `proc` had a moment ago.
    #[inline]
    pub(crate) fn lease_of(&self, proc: usize) -> &Lease {
        &self.leases[self.slot(proc).lease_index()]
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    #[inline]
    pub(crate) fn global(&self, origin: Origin) -> &Global {
        match origin {
            Origin::Spawn => &self.spawns,
            Origin::Wake => &self.wakes,
        }
    }

    pub(crate) fn has_global_work(&self) -> bool {
        !self.wakes.is_empty() || !self.spawns.is_empty()
    }

    pub(crate) fn push_global(&self, origin: Origin, task: Runnable) {
        self.global(origin).push(task);
        self.announce_global(origin);
    }

    pub(crate) fn push_global_all(&self, tasks: Vec<Runnable>) {
        if !tasks.is_empty() {
            self.spawns.push_all(tasks);
            self.announce_global(Origin::Spawn);
        }
    }

    #[inline]
    fn announce_global(&self, origin: Origin) {
        // ORDERING: W2 of `idle`, and P2 of `shutdown`.
        fence(SeqCst);
        if self.is_closed() {
            return self.pushed_after_close(origin);
        }
        let demand = self.demand.load();
        if demand.wants_spinner() {
            self.start_spinner();
        } else if origin == Origin::Wake && demand.wants_reserve() {
            self.start_reserve();
        }
    }

    /// The task of a poll on `lease`, under the poll's name or else its own, which is known for as
    /// long as it is unfinished.
    pub(crate) fn describe(&self, lease: &Lease, poll: Activity) -> Option<TaskInfo> {
        let (id, spawned_at) = poll.task?;
        let own_name = || self.all_slots().find_map(|slot| slot.live.name_of(id));
        Some(TaskInfo {
            id,
            name: lease.name_of(poll).or_else(own_name),
            spawned_at,
        })
    }
}
