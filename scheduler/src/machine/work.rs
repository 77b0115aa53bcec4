//! Choosing the next task while a P has some of its own. Go's `schedule`.

use super::held::Route;
use super::{Held, Searcher, Start};
use crate::Reach;
use crate::lease::Nudge;
use crate::primitives::MODEL;
use crate::shared::Origin;
use crate::task::Runnable;

/// Every so many tasks, one comes from the global queue first. Go's figure, a prime so as not to
/// fall in step with a program's own cycles.
const CHECK_INTERVAL: u32 = if MODEL { 3 } else { 61 };

/// How many tasks in a row may come from `runnext`. Go preempts a pair that keep waking each other;
/// we cannot. tokio's 3 is fairer than it need be, and throws away a warm cache.
const NEXT_STREAK: u32 = if MODEL { 2 } else { 32 };

/// For how many checks after a stall woken tasks go ahead of the ring.
const HURRIED_CHECKS: u8 = if MODEL { 1 } else { 3 };

/// Runs tasks until there are none to be found or the P is taken away. The ring is then empty.
pub(super) fn run(held: &Held<'_>, start: Start, searcher: &mut Searcher) {
    let mut work = Work {
        held,
        streak: 0,
        hurried: 0,
    };
    held.resume_sampling();
    work.look_ahead();
    let mut found = match start {
        Start::Spinning => work.search(searcher),
        Start::Polling => {
            held.poll_driver(Reach::Everything, Route::Back);
            Flow::Continue
        }
        Start::Inheriting { lease, willingly } => work.inherit(lease, willingly),
    };
    while let Flow::Continue = found {
        found = work.step(searcher);
    }
    held.pause_polls();
    held.lease().rest();
    held.flush(Origin::Spawn);
}

#[must_use]
enum Flow {
    Continue,
    GiveUp,
}

struct Work<'a> {
    held: &'a Held<'a>,
    /// How many tasks in a row have come from `runnext`.
    streak: u32,
    /// For how many more checks the ring is taken to hold a backlog of long polls.
    hurried: u8,
}

impl Work<'_> {
    /// Runs one task.
    #[inline(always)]
    fn step(&mut self, searcher: &mut Searcher) -> Flow {
        let held = self.held;
        if held.lease().is_revoked() {
            return Flow::GiveUp;
        }
        match held.lease().has_nudge() {
            true => self.watched_steps(searcher),
            false => self.advance::<false>(searcher),
        }
    }

    /// Runs tasks until the polls up to the next check need no watching.
    #[inline(never)]
    fn watched_steps(&mut self, searcher: &mut Searcher) -> Flow {
        let held = self.held;
        loop {
            if let Some(nudge) = held.lease().take_nudge() {
                self.heed(nudge);
                if held.lease().is_revoked() {
                    return Flow::GiveUp;
                }
            }
            let flow = self.advance::<true>(searcher);
            let over = matches!(flow, Flow::GiveUp) || held.lease().is_revoked();
            if over || !held.is_watched_within(held.p.until_check.get()) {
                return flow;
            }
        }
    }

    /// Leaves the fast path if a poll up to the next check has to be watched.
    #[inline]
    fn look_ahead(&self) {
        if self.held.is_watched_within(CHECK_INTERVAL) {
            self.held.lease().nudge(Nudge::Watch);
        }
    }

    #[inline(always)]
    fn advance<const WATCHED: bool>(&mut self, searcher: &mut Searcher) -> Flow {
        let held = self.held;
        let mut task = None;
        if held.p.until_check.get() == 0 {
            if held.p.is_reserve() && !held.shared.demand.load().is_reserve_open() {
                return Flow::GiveUp;
            }
            task = self.check();
            if task.is_none() && held.lease().is_revoked() {
                return Flow::GiveUp;
            }
            self.look_ahead();
        }
        match task.or_else(|| self.pop()) {
            Some(task) => self.run::<WATCHED>(task),
            None => return self.search(searcher),
        }
        Flow::Continue
    }

    #[inline(always)]
    fn run<const WATCHED: bool>(&mut self, task: Runnable) {
        let until_check = &self.held.p.until_check;
        until_check.set(
            until_check
                .get()
                .checked_sub(1)
                .unwrap_or(CHECK_INTERVAL - 1),
        );
        self.held.run::<WATCHED>(task);
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<Runnable> {
        let ring = self.held.p.queue.ring();
        let Some(next) = ring.pop_next() else {
            self.streak = 0;
            return ring.pop();
        };
        self.streak += 1;
        if self.streak <= NEXT_STREAK {
            return Some(next);
        }
        self.streak = 0;
        Some(self.end_streak(next))
    }

    /// Sends `next` to the back of the ring, if anything waits there.
    #[inline(never)]
    fn end_streak(&self, next: Runnable) -> Runnable {
        let Some(oldest) = self.held.p.queue.ring().pop() else {
            return next;
        };
        self.held.push_back(next);
        self.held.settle(Origin::Spawn);
        oldest
    }

    #[inline(never)]
    fn search(&mut self, searcher: &mut Searcher) -> Flow {
        self.streak = 0;
        match searcher.find_work(self.held) {
            Some(task) => self.run::<true>(task),
            None => return Flow::GiveUp,
        }
        Flow::Continue
    }

    /// The 61st tick: lets in what a busy P would otherwise never see.
    #[inline(never)]
    fn check(&mut self) -> Option<Runnable> {
        let held = self.held;
        let glance = held.p.queue.ring().glance();
        if glance.queued() == 0 {
            // The search that follows looks at everything, in a better order. But it stops at the
            // first source that has work, so it must not be the only one to get a look.
            if !held.shared.has_global_work() {
                return None;
            }
        } else if glance.queued() > 1 {
            // Tasks that only yield announce nothing.
            held.shared.wake_if_wanted();
        }
        match self.hurried {
            0 => self.admit_wakes(),
            _ => {
                self.hurried -= 1;
                self.serve_wakes();
            }
        }
        match held.p.is_reserve() || held.lease().is_revoked() {
            true => None,
            false => held.take_one(&held.shared.spawns),
        }
    }

    /// Queues, behind what the ring has, tasks that events and other threads have woken.
    fn admit_wakes(&self) {
        let held = self.held;
        held.poll_driver(Reach::Routine, Route::Back);
        // Fewer than it runs between two checks, so that the ring drains and the global queue gets
        // its turn. One goes in even if the ring is full.
        let most = (held.p.queue.room() / 2).clamp(1, CHECK_INTERVAL as usize / 3);
        for task in std::iter::from_fn(|| held.take_one(&held.shared.wakes)).take(most) {
            held.push_back(task);
            held.lease().note_woken(1);
            held.settle(Origin::Spawn);
        }
    }

    #[cold]
    fn heed(&mut self, nudge: Nudge) {
        if nudge != Nudge::Watch {
            self.held.resume_sampling();
        }
        match nudge {
            Nudge::Watch => {}
            Nudge::Slow if self.hurried == 0 => self.held.p.until_check.set(0),
            Nudge::Slow => self.serve_wakes(),
            Nudge::Stuck => self.hurry(),
        }
    }

    fn hurry(&mut self) {
        self.hurried = HURRIED_CHECKS;
        self.held.p.poll_time.observe_stall();
        self.serve_wakes();
    }

    /// Runs woken tasks, and those that they wake, ahead of the ring.
    fn serve_wakes(&self) {
        let held = self.held;
        let (ring, wakes) = (held.p.queue.ring(), &held.shared.wakes);
        // While many wait already, further events keep their order better in the driver.
        if wakes.len() < CHECK_INTERVAL as usize {
            held.poll_driver(Reach::Everything, Route::Global);
        }
        if held.lease().is_revoked() {
            return;
        }
        let Some(first) = held.take_one(wakes) else {
            return;
        };
        held.run_ahead(first);
        for _ in 1..CHECK_INTERVAL {
            if held.lease().is_revoked() || held.lease().is_nudged() {
                return;
            }
            match ring.pop_next() {
                Some(follow_up) => held.run::<true>(follow_up),
                None => match held.take_one(wakes) {
                    Some(task) => held.run_ahead(task),
                    None => return,
                },
            }
        }
    }

    /// T2 and T3 of [`handoff`](crate::handoff).
    fn inherit(&mut self, lease: usize, willingly: bool) -> Flow {
        let held = self.held;
        if !willingly {
            held.shared.barrier_after_revoking();
        }
        let old = &held.shared.leases[lease].ring;
        if let Some(next) = old.pop_next() {
            let displaced = held.p.queue.push_next(next);
            debug_assert!(displaced.is_none(), "a new lease is empty");
        }
        held.p.queue.extend(std::iter::from_fn(|| old.pop()));
        held.settle(Origin::Spawn);
        if held.p.queue.ring().glance().queued() > 1 {
            held.announce();
        }
        if !held.lease().is_revoked() {
            self.hurry();
        }
        Flow::Continue
    }
}
