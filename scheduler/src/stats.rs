//! Counting what the scheduler does, without a line that two Ps write.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::processor::RESERVE;
use crate::shared::Shared;

/// A snapshot of a runtime. The figures are read one after another while it runs, so they add up
/// exactly only when it is idle.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// One entry per P.
    pub procs: Vec<ProcStats>,
    /// Work done on no current P: by the reserve P, and by Ps that `set_procs` has removed.
    pub other_procs: ProcStats,
    /// Tasks spawned by threads that hold no P of this runtime.
    pub outside_spawns: u64,
    /// Tasks waiting in the global queues.
    pub global_queued: usize,
    /// Ps that no thread holds.
    pub idle_procs: usize,
    /// The threads that run tasks.
    pub threads: ThreadStats,
}

/// What one P has done since the runtime started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProcStats {
    /// Tasks spawned by tasks on this P.
    pub spawns: u64,
    /// Turns given to tasks.
    pub polls: u64,
    /// Successful steals from other Ps.
    pub steals: u64,
    /// Tasks gained by those steals.
    pub stolen_tasks: u64,
    /// Times that the ring was full and sent half of itself to the global queue.
    pub overflows: u64,
    /// Tasks taken from the global queues.
    pub global_takes: u64,
    /// Times that the P ran out of work.
    pub parks: u64,
    /// Times that the P went from a stuck or blocking thread to another.
    pub handoffs: u64,
    /// Tasks now in the ring and `runnext`.
    pub queued: usize,
}

/// The threads that run tasks (Ms). The monitor and pools' threads are not among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThreadStats {
    /// Threads now.
    pub live: usize,
    /// The most there have been at once.
    pub peak: usize,
    /// Threads asleep with nothing to do.
    pub idle: usize,
    /// Threads searching for work.
    pub spinning: usize,
    /// Threads still inside a poll whose P has gone to another.
    pub without_proc: usize,
    /// Times that a thread was wanted and `max_threads` forbade it.
    pub refused_by_cap: u64,
    /// Times that the system would not start a thread.
    pub refused_by_os: u64,
}

impl Stats {
    /// The sum over all Ps, past and present.
    pub fn total(&self) -> ProcStats {
        let mut total = self.other_procs;
        self.procs.iter().for_each(|proc| total.add(proc));
        total
    }
}

impl ProcStats {
    pub(crate) fn add(&mut self, more: &Self) {
        self.spawns += more.spawns;
        self.polls += more.polls;
        self.steals += more.steals;
        self.stolen_tasks += more.stolen_tasks;
        self.overflows += more.overflows;
        self.global_takes += more.global_takes;
        self.parks += more.parks;
        self.handoffs += more.handoffs;
        self.queued += more.queued;
    }
}

/// A count with one writer, which needs no read-modify-write.
/// ORDERING: Relaxed throughout; counts guard no data.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(crate) fn add(&self, count: usize) {
        self.0.store(self.get() + count as u64, Relaxed);
    }

    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// What one lease's holders have done.
#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) spawns: Counter,
    pub(crate) polls: Counter,
    pub(crate) steals: Counter,
    pub(crate) stolen_tasks: Counter,
    pub(crate) overflows: Counter,
    pub(crate) global_takes: Counter,
    pub(crate) parks: Counter,
}

impl Counters {
    fn read(&self, read: impl Fn(&AtomicU64) -> u64) -> ProcStats {
        ProcStats {
            spawns: read(&self.spawns.0),
            polls: read(&self.polls.0),
            steals: read(&self.steals.0),
            stolen_tasks: read(&self.stolen_tasks.0),
            overflows: read(&self.overflows.0),
            global_takes: read(&self.global_takes.0),
            parks: read(&self.parks.0),
            ..ProcStats::default()
        }
    }

    /// Empties the counters, as their lease is given back.
    pub(crate) fn take(&self) -> ProcStats {
        self.read(|count| count.swap(0, Relaxed))
    }
}

impl Shared {
    pub(crate) fn stats(&self) -> Stats {
        let roster = self.roster.lock();
        let demand = self.demand.load();
        let mut stats = Stats {
            procs: vec![ProcStats::default(); self.procs()],
            other_procs: ProcStats::default(),
            outside_spawns: self.spawns.single_pushes(),
            global_queued: self.spawns.len() + self.wakes.len(),
            idle_procs: demand.idle_procs(),
            threads: ThreadStats {
                idle: roster.idle_machines(),
                spinning: demand.spinning(),
                ..roster.threads.stats
            },
        };
        let mut add = |proc: usize, more: &ProcStats| {
            const { assert!(RESERVE >= crate::MAX_PROCS) };
            let entry = stats.procs.get_mut(proc);
            entry.unwrap_or(&mut stats.other_procs).add(more);
        };
        for (&proc, past) in &roster.history {
            add(proc, past);
        }
        for (&index, tenancy) in &roster.tenancies {
            let lease = &self.leases[index];
            let mut now = lease.work.counters.read(|count| count.load(Relaxed));
            now.queued = lease.ring.glance().queued();
            add(tenancy.proc, &now);
            stats.threads.without_proc += usize::from(lease.is_revoked());
        }
        stats
    }
}
