//! A P in an M's hands, and every way that a task gets into its ring.
//!
//! Each of them ends in [`Held::settle`], which is the old M's half of [`handoff`](crate::handoff).

use std::cell::Cell;

use crate::context::Restore;
use crate::handoff::Barrier;
use crate::insight::{Watcher, Weight, sample_wake};
use crate::lease::Lease;
use crate::primitives::atomic::Ordering::SeqCst;
use crate::primitives::atomic::fence;
use crate::processor::Processor;
use crate::queue::{Global, Pushed};
use crate::shared::{Origin, Shared};
use crate::stats::Counters;
use crate::task::{Again, LiveList, Runnable, contain_panic};
use crate::{Id, Reach};

pub(crate) struct Held<'a> {
    pub(crate) shared: &'a Shared,
    pub(crate) p: Processor,
    live: &'a LiveList,
    barrier: Barrier,
    /// Whether this is no M but the reaper, whose lease serves only to name the task that it drops.
    pub(crate) reaping: bool,
    /// Whether this reaper is counted as waiting.
    pub(crate) waits: Cell<bool>,
    route: Cell<Route>,
    /// The last task that was put in `runnext`.
    last_next: Cell<Option<Id>>,
    pub(crate) watcher: Watcher,
}

/// Where the tasks go that this M wakes.
#[derive(Clone, Copy)]
pub(super) enum Route {
    /// To `runnext`: the waker is a task, and has probably left it something in the cache.
    Next,
    /// The same, during a poll that is being timed.
    Sampled(Weight),
    /// To the back of the ring, so that events keep their order.
    Back,
    /// To the global queue of wakes, as the ring may hold a long backlog.
    Global,
}

impl<'a> Held<'a> {
    pub(crate) fn new(shared: &'a Shared, p: Processor, machine: u32) -> Self {
        Self {
            shared,
            live: &shared.slot(p.id).live,
            p,
            barrier: shared.barrier,
            reaping: false,
            waits: Cell::new(false),
            route: Cell::new(Route::Next),
            last_next: Cell::new(None),
            watcher: Watcher::new(machine),
        }
    }

    #[inline(always)]
    pub(super) fn lease(&self) -> &Lease {
        &self.p.lease
    }

    #[inline(always)]
    pub(super) fn counters(&self) -> &Counters {
        &self.lease().work.counters
    }

    /// Whether this is a P of `shared`, as far as its holder knows. A wrong yes is put right by
    /// `settle`.
    #[inline(always)]
    pub(crate) fn serves(&self, shared: *const Shared) -> bool {
        std::ptr::eq(self.shared, shared) && !self.lease().is_revoked()
    }

    /// Gives `task` one turn, and queues it behind the ring if it wants another.
    #[inline(always)]
    pub(super) fn run<const WATCHED: bool>(&self, task: Runnable) {
        let again = match WATCHED {
            true => self.watched_turn(task),
            false => self.turn(task),
        };
        match again {
            None => {}
            Some((task, Again::Woken)) if self.lease().is_revoked() => {
                self.shared.push_global(Origin::Wake, task);
            }
            Some((task, _)) => self.append(task),
        }
    }

    /// Gives a turn to a task that has overtaken the ring, and must not end up behind it.
    pub(super) fn run_ahead(&self, task: Runnable) {
        if let Some((task, _)) = self.watched_turn(task) {
            self.shared.push_global(Origin::Wake, task);
        }
    }

    #[inline(always)]
    fn turn(&self, task: Runnable) -> Option<(Runnable, Again)> {
        self.lease().begin_task(&task);
        self.counters().polls.add(1);
        task.run(self.live)
    }

    /// A turn that is traced or timed, if either is called for.
    #[inline(never)]
    fn watched_turn(&self, task: Runnable) -> Option<(Runnable, Again)> {
        let timed = self.before_poll(&task);
        if let Some(timed) = &timed {
            self.route.set(Route::Sampled(timed.weight));
        }
        let again = self.turn(task);
        if let Some(timed) = timed {
            self.route.set(Route::Next);
            let weight = timed.weight;
            self.after_poll(timed);
            (again.iter()).for_each(|(task, _)| sample_wake(task, weight));
        }
        again
    }

    /// Adds to the back of the ring, and wakes nobody.
    #[inline(always)]
    fn append(&self, task: Runnable) {
        if let Pushed::Overflow(tasks) = self.p.queue.push(task) {
            self.overflow(tasks);
        }
        self.settle(Origin::Spawn);
    }

    #[inline(always)]
    pub(crate) fn push_spawned(&self, task: Runnable) {
        self.counters().spawns.add(1);
        self.push_next(task, Origin::Spawn);
    }

    #[inline]
    pub(crate) fn push_woken(&self, task: Runnable) {
        match self.route.get() {
            Route::Next => self.push_next(task, Origin::Wake),
            route => self.push_along(route, task),
        }
    }

    #[inline(never)]
    fn push_along(&self, route: Route, task: Runnable) {
        self.sample_wake(&task);
        match route {
            Route::Next | Route::Sampled(_) => self.push_next(task, Origin::Wake),
            // The first is this M's own to run; `poll_driver` looks at how many there are.
            Route::Back => self.append(task),
            Route::Global => self.shared.push_global(Origin::Wake, task),
        }
    }

    #[inline]
    fn sample_wake(&self, task: &Runnable) {
        match self.route.get() {
            Route::Next => {}
            Route::Sampled(weight) => sample_wake(task, weight),
            Route::Back | Route::Global => sample_wake(task, Weight::ONE),
        }
    }

    /// Queues a task because one that it awaits has finished.
    ///
    /// A joiner that comes up twice in a row is collecting a batch of tasks that wait in the ring.
    /// From `runnext` it would park again after each of them, which triples their cost; from the
    /// back of the ring it finds them all done.
    #[inline]
    pub(crate) fn push_joiner(&self, task: Runnable) {
        if self.last_next.get() == Some(task.id()) && self.p.queue.ring().waiting() > 0 {
            self.sample_wake(&task);
            self.push_back(task);
            self.settle(Origin::Wake);
        } else {
            self.push_woken(task);
        }
    }

    #[inline(always)]
    fn push_next(&self, task: Runnable, origin: Origin) {
        self.last_next.set(Some(task.id()));
        match self.p.queue.push_next(task) {
            Some(displaced) => self.push_back(displaced),
            None if self.shared.demand.is_eager() => self.shared.wake_if_wanted(),
            None => {}
        }
        self.settle(origin);
    }

    /// The caller settles afterwards.
    #[inline]
    pub(super) fn push_back(&self, task: Runnable) {
        match self.p.queue.push(task) {
            Pushed::Behind => self.shared.wake_if_wanted(),
            Pushed::First => self.announce(),
            Pushed::Overflow(tasks) => self.overflow(tasks),
        }
    }

    /// Tells idle Ps that the ring has something to steal.
    #[inline]
    pub(super) fn announce(&self) {
        // ORDERING: W2 of `idle`.
        fence(SeqCst);
        self.shared.wake_if_wanted();
    }

    #[inline(never)]
    fn overflow(&self, tasks: Vec<Runnable>) {
        self.counters().overflows.add(1);
        self.shared.push_global_all(tasks);
    }

    /// O2 and O3 of [`handoff`](crate::handoff). `origin` is that of any task in `runnext`.
    #[inline(always)]
    pub(super) fn settle(&self, origin: Origin) {
        self.barrier.after_push();
        if self.lease().is_revoked() {
            self.flush(origin);
        }
    }

    /// Moves everything to the global queues.
    #[cold]
    pub(super) fn flush(&self, origin: Origin) {
        let ring = self.p.queue.ring();
        // What the reserve P has came by way of a wake, and keeps that rank.
        let woken = match origin {
            _ if self.p.is_reserve() => usize::MAX,
            Origin::Wake => 1,
            Origin::Spawn => 0,
        };
        for task in std::iter::from_fn(|| ring.pop_next().or_else(|| ring.pop())).take(woken) {
            self.shared.push_global(Origin::Wake, task);
        }
        self.shared.push_global_all(ring.drain().collect());
    }

    /// Takes a batch from a global queue: one task to run, and the rest into the ring.
    #[inline]
    pub(super) fn refill(&self, origin: Origin) -> Option<Runnable> {
        let global = self.shared.global(origin);
        let (task, count) = global.pop_batch(self.shared.procs(), &self.p.queue)?;
        self.counters().global_takes.add(count);
        if origin == Origin::Wake && count > 1 {
            self.lease().note_woken(count - 1);
        }
        self.gained(count - 1);
        Some(task)
    }

    pub(super) fn take_one(&self, global: &Global) -> Option<Runnable> {
        global
            .pop()
            .inspect(|_| self.counters().global_takes.add(1))
    }

    /// Follows the arrival of `count` tasks in the ring from another queue.
    pub(super) fn gained(&self, count: usize) {
        if count > 0 {
            self.settle(Origin::Spawn);
            self.announce();
        }
    }

    /// Lets the driver wake tasks, along `route`.
    pub(super) fn poll_driver(&self, reach: Reach, route: Route) {
        let _route = Restore::replace(&self.route, route);
        let room = self.p.queue.room();
        self.pause_polls();
        self.lease().begin_wakers();
        contain_panic(|| self.shared.host.driver.poll(self.p.id, reach, room));
        self.lease().rest();
        let woken = room.saturating_sub(self.p.queue.room());
        if woken > 0 {
            self.lease().note_woken(woken);
            // Waking an M for a handful of short polls cost a server a tenth more CPU.
            let waiting = self.p.queue.ring().waiting();
            if waiting > 1 && !self.p.poll_time.is_soon_done(waiting) {
                self.announce();
            }
        }
    }
}
