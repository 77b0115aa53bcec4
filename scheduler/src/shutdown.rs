//! Stopping: every unfinished future is dropped once, and every thread is joined.
//!
//! *Closing* revokes every lease, so each M sends what it has to the global queue and exits when its
//! poll returns. One thread, the *reaper*, then cancels whatever is queued or parked. It does that
//! before it waits for stuck Ms, which may be waiting for something that a parked task owns. The
//! reaper is sysmon, so that a caller's time limit holds even if a destructor blocks. A destructor
//! that says it will block, as `block_on` does, starts a further reaper for the remaining tasks.
//!
//! Threads outside may be pushing at any moment:
//!
//! ```text
//! Pusher:  P1 push to the global queue,  P2 fence,  P3 if closed, call the reaper.
//! Reaper:  R1 close,                     R2 fence,  R3 empty the global queue.
//! ```
//!
//! A waker never drops a future itself, since it may be called under a lock that the future's
//! destructor takes. The reaper instead stays until every listed task has finished. Only a spawn
//! can come later than that, and then its own thread empties the queue.

use crate::machine::{Held, Orders};
use crate::observer::TaskInfo;
use crate::primitives::atomic::Ordering::{Relaxed, SeqCst};
use crate::primitives::atomic::fence;
use crate::processor::{Processor, RESERVE};
use crate::shared::{Origin, Shared};
use crate::task::{Runnable, TaskRef, contain_panic, memory};
use crate::{Role, Urgency, context};

/// How far a shutdown got while its caller waited.
#[derive(Debug, PartialEq, Eq)]
pub enum Stopped {
    /// Every task is dropped and every thread joined.
    Fully,
    /// It goes on in the background. These tasks were inside a poll or a destructor.
    Partly(Vec<TaskInfo>),
}

/// Counts a reaper as waiting, once however deeply its waits nest.
pub(crate) struct Waiting<'a>(&'a Held<'a>);

impl<'a> Waiting<'a> {
    #[cold]
    pub(crate) fn begin(reaper: &'a Held<'a>, urgency: Urgency) -> Option<Self> {
        let waiting = (!reaper.waits.replace(true)).then(|| {
            reaper.shared.roster.lock().threads.waiting_reapers += 1;
            Self(reaper)
        });
        reaper.shared.add_reaper(urgency);
        waiting
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.waits.set(false);
        self.0.shared.roster.lock().threads.waiting_reapers -= 1;
    }
}

impl Shared {
    pub(crate) fn close(&self) {
        let mut roster = self.roster.lock();
        // R1
        if self.closed.swap(true, Relaxed) {
            return;
        }
        while let Some(last) = roster.idle_procs.len().checked_sub(1) {
            let p = self.remove_idle_proc(&mut roster, last);
            roster.retire(p);
        }
        for (&index, tenancy) in &roster.tenancies {
            // T1 of `handoff`.
            self.leases[index].set_revoked(tenancy.holder.is_some());
        }
        let mut dismissed = Vec::new();
        while let Some(recruit) = roster.recruit() {
            dismissed.push(roster.summon(recruit, Orders::Exit));
        }
        drop(roster);
        for summons in dismissed {
            summons.deliver(self);
        }
        self.sysmon.ring(());
    }

    /// Runs once, after `close`.
    pub(crate) fn reap(&self) {
        let held = self.roster.lock().held;
        // ORDERING: R2, and T2 of `handoff` if any M can still push.
        match held {
            0 => fence(SeqCst),
            _ => self.barrier_after_revoking(),
        }
        // Every list closes before any destructor runs.
        let lists: Vec<_> = self.all_slots().map(|slot| slot.live.close()).collect();
        let mut unfinished: Vec<TaskRef> = lists.into_iter().flatten().collect();
        // No destructor runs until every task is where a second reaper could find it, and the driver
        // has let go of whatever they might wait on.
        let mut doomed: Vec<_> = unfinished.iter().filter_map(TaskRef::abort).collect();
        for (_, lease) in &self.leases {
            doomed.extend(lease.ring.drain());
        }
        self.spawns.push_all(doomed);
        contain_panic(|| self.host.driver.shutdown());

        let reaper = self.new_reaper();
        loop {
            // An M drops or queues all that it holds before it counts as gone.
            let machines = self.roster.lock().threads.stats.live;
            self.cancel_global_as(&reaper);
            unfinished.retain(|task| !task.is_done());
            if machines == 0 && unfinished.is_empty() {
                break;
            }
            self.sysmon.wait();
        }
        self.roster.lock().reaped = true;
        // For pushers that called the reaper just before it left.
        self.cancel_global_as(&reaper);
    }

    /// Follows `reap`.
    pub(crate) fn join_machines(&self) {
        let threads = std::mem::take(&mut self.roster.lock().threads.handles);
        threads.into_iter().for_each(|thread| thread.join());
        memory::empty_depot();
    }

    fn new_reaper(&self) -> Held<'_> {
        // It is no M, and polls nothing that a trace could show.
        let mut reaper = Held::new(self, Processor::new(RESERVE, &self.leases), u32::MAX);
        reaper.p.lease.set_revoked(true);
        reaper.reaping = true;
        reaper
    }

    fn doomed(&self) -> impl Iterator<Item = Runnable> {
        std::iter::from_fn(|| self.wakes.pop().or_else(|| self.spawns.pop()))
    }

    /// R3
    fn cancel_global_as(&self, reaper: &Held<'_>) {
        let cancel = |task| {
            reaper.p.lease.begin_task(&task);
            drop(task);
        };
        context::with(|context| context.holding(reaper, || self.doomed().for_each(cancel)));
        reaper.p.lease.rest();
    }

    /// Starts another reaper if there are tasks to drop and every reaper is waiting, perhaps for one
    /// of them.
    #[cold]
    fn add_reaper(&self, urgency: Urgency) {
        let mut roster = self.roster.lock();
        let threads = &mut roster.threads;
        if threads.waiting_reapers <= threads.extra_reapers || !self.has_global_work() {
            return;
        }
        if urgency == Urgency::WithinCap && threads.stats.live >= self.config.max_threads {
            return;
        }
        let shared = self.me.upgrade().expect("the reaper has a reference");
        let body = Box::new(move || {
            shared.cancel_global_as(&shared.new_reaper());
            shared.roster.lock().threads.extra_reapers -= 1;
            // For a pusher that counted on this one just as it left.
            shared.add_reaper(Urgency::BeyondCap);
            shared.machine_gone();
        });
        // Under the lock, so that it is counted before it can be gone.
        if let Ok(thread) = self.host.os.spawn(Role::Sysmon, body) {
            threads.handles.retain(|thread| !thread.is_finished());
            threads.handles.push(thread);
            threads.stats.live += 1;
            threads.extra_reapers += 1;
        }
    }

    /// P3
    #[cold]
    pub(crate) fn pushed_after_close(&self, origin: Origin) {
        let roster = self.roster.lock();
        let (reaped, waiting) = (roster.reaped, roster.threads.waiting_reapers > 0);
        drop(roster);
        if reaped {
            // A woken task has finished by now, so what is queued is another thread's late spawn.
            if origin == Origin::Spawn {
                self.doomed().for_each(drop);
            }
            return;
        }
        self.sysmon.ring(());
        if waiting {
            self.add_reaper(Urgency::BeyondCap);
        }
    }

    /// The tasks that Ms are inside of.
    pub(crate) fn running_tasks(&self) -> Vec<TaskInfo> {
        let leases = self.leases.iter();
        let running = leases.filter_map(|(_, lease)| self.describe(lease, lease.activity()?));
        running.collect()
    }
}
