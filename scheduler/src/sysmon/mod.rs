//! Sysmon: the thread that looks at every P about once a millisecond, and steps in when an M has
//! been inside the same poll on two looks while other work waits.
//!
//! | If work waits and | Sysmon |
//! |---|---|
//! | a P is idle | wakes it |
//! | the M is blocked | hands its P on |
//! | the M is computing | hands its P on, unless `procs` Ms that lost theirs still want a CPU |
//! | the M only lacks a CPU | leaves it: another thread would lack one too |
//! | every P stays stuck | opens the reserve P to tasks woken from outside |
//!
//! As long as polls return, no task depends on sysmon for its turn. It parks while every P is idle.
//! It also dismisses spare Ms, trims the free lists, and is the reaper at shutdown.

mod pace;
mod retake;
mod suspect;
mod tide;

use std::time::{Duration, Instant};

use pace::Pace;
use retake::Retaker;
use suspect::{Suspect, Verdict};
use tide::Tide;

use crate::handoff::Kept;
use crate::lease::{Lease, Nudge};
use crate::machine::AbortOnPanic;
use crate::processor::RESERVE;
use crate::roster::Poller;
use crate::shared::{Origin, Shared};
use crate::task::memory::{self, KeepCells};
use crate::{Role, StallKind};

/// Polls longer than this on average are slow: worth another core, and 61 of them are a long wait.
const SLOW_POLL: Duration = Duration::from_micros(5);
/// This many polls on one P in one tick show that its work is flowing.
const FLOWING_POLLS: u32 = 8;
/// How long the reserve P stays open after every P was last seen stuck.
const RESERVE_LINGER: Duration = Duration::from_millis(10);

/// How often the observer is told to read the counters.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
const CHORE_INTERVAL: Duration = Duration::from_secs(1);
/// Batches of free task cells given back per tick: about 100 µs of work.
const TRIM_STEP: usize = 32;

pub(crate) fn main(shared: &Shared) {
    let _abort = AbortOnPanic;
    let now = Instant::now();
    let mut sysmon = Sysmon {
        shared,
        now,
        pace: Pace::new(now),
        retaker: Retaker::new(shared, now),
        reserve_until: now,
        expire_at: now,
        trim_at: now,
        tide: Tide::default(),
        progress_at: now,
    };
    let mut watches = Watches::default();
    let mut trimmer = KeepCells::trimmed();
    while !shared.is_closed() {
        sysmon.tick(&mut watches);
        let tick = sysmon.pace.next_tick(sysmon.now);
        let sleep = sysmon.park(&watches).unwrap_or(Some(tick));
        let nap = sleep.map_or(CHORE_INTERVAL, |sleep| sleep.min(CHORE_INTERVAL));
        if shared.sysmon.wait_for(Some(nap)).is_none() && sleep != Some(nap) {
            // Idle for so long that the free lists are not worth waking for.
            drop(trimmer);
            // Other threads may have dropped a burst's handles meanwhile.
            sysmon.tide.observe(memory::allocated());
            if !sysmon.tide.has_ebbed() {
                shared.sysmon.wait_for(sleep.map(|sleep| sleep - nap));
            }
            trimmer = KeepCells::trimmed();
        }
    }
    shared.reap();
    sysmon.tide.observe(memory::allocated());
    if sysmon.tide.has_ebbed() {
        shared.host.os.release_memory();
    }
}

struct Sysmon<'a> {
    shared: &'a Shared,
    /// When this tick began.
    now: Instant,
    pace: Pace,
    retaker: Retaker<'a>,
    reserve_until: Instant,
    expire_at: Instant,
    trim_at: Instant,
    tide: Tide,
    progress_at: Instant,
}

#[derive(Default)]
struct Watches {
    procs: Vec<Watch>,
    reserve: Watch,
}

/// What the last tick saw of one P.
#[derive(Default)]
struct Watch {
    lease: usize,
    beat: u64,
    /// Whether it was in a poll, and had begun few since the tick before.
    seemed_slow: bool,
    suspect: Option<Suspect>,
}

/// How one P stands after this tick.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Moving,
    /// In the same poll, perhaps for want of a CPU.
    Still,
    /// In the same poll by its own doing.
    Stuck,
}

impl Sysmon<'_> {
    /// Looks at everything once.
    fn tick(&mut self, watches: &mut Watches) {
        let now = Instant::now();
        let elapsed = now - std::mem::replace(&mut self.now, now);
        self.pace.begin_tick(now);
        self.retaker.follow_up(now);

        // The reserve P goes first, as it serves the tasks that must stay prompt.
        let reserve_beat = watches.reserve.beat;
        self.watch(RESERVE, &mut watches.reserve, elapsed);
        if watches.reserve.beat != reserve_beat {
            self.pace.stay_alert(now);
        }

        let procs = self.shared.procs();
        for removed in watches.procs.drain(procs.min(watches.procs.len())..) {
            self.retaker.follow(removed.suspect);
        }
        watches.procs.resize_with(procs, Watch::default);
        let (mut best, mut worst) = (Standing::Stuck, Standing::Moving);
        for (proc, watch) in watches.procs.iter_mut().enumerate() {
            let standing = self.watch(proc, watch, elapsed);
            (best, worst) = (best.min(standing), worst.max(standing));
        }

        self.tend_reserve(best >= Standing::Still && worst == Standing::Stuck);
        self.chores();
    }

    fn watch(&mut self, proc: usize, watch: &mut Watch, elapsed: Duration) -> Standing {
        let (shared, now) = (self.shared, self.now);
        let lease = shared.lease_of(proc);
        let (activity, beat) = (lease.activity(), lease.beat());
        let polls = u32::try_from(beat.wrapping_sub(watch.beat)).unwrap_or(u32::MAX);
        let polls = (watch.lease == lease.index).then_some(polls);
        (watch.lease, watch.beat) = (lease.index, beat);
        if polls > Some(0) {
            self.pace.see_polls();
        }

        if let Some(mut suspect) = watch
            .suspect
            .take_if(|suspect| suspect.is_in(lease, activity))
        {
            let standing = self.stuck(proc, lease, &mut suspect);
            match suspect.lost_its_proc() {
                true => self.retaker.follow(Some(suspect)),
                false => watch.suspect = Some(suspect),
            }
            return standing;
        }
        let computed = watch.suspect.as_ref().is_some_and(Suspect::is_computing);
        if let Some(suspect) = watch.suspect.take() {
            suspect.acquit(shared, now);
        }
        if shared.answer_plea(lease, beat, now) {
            self.pace.stay_alert(now);
            self.pace.expect_more_blocking();
            return Standing::Moving;
        }

        let flowing = polls >= Some(FLOWING_POLLS);
        if proc != RESERVE && (flowing || shared.demand.load().idle_procs() > 0) {
            self.retaker.end_glut(now);
        } else if computed {
            self.retaker.prolong_glut(now);
        }
        watch.suspect = activity.map(|activity| Suspect::new(lease, activity, now));
        if let Some(suspect) = &mut watch.suspect
            && !flowing
            && !self.retaker.in_glut(now)
        {
            // It may have been in this poll for most of the tick already.
            self.pace.look_soon();
            if self.pace.is_alert(now) {
                suspect.examine(shared, now);
            }
        }

        // Once may be a P that has only just woken.
        let slow = activity.is_some() && polls.is_some_and(|polls| SLOW_POLL * polls < elapsed);
        if std::mem::replace(&mut watch.seemed_slow, slow) && slow {
            lease.nudge(Nudge::Slow);
            if lease.ring.glance().queued() > 0 {
                shared.wake_if_wanted();
            }
        }
        Standing::Moving
    }

    /// Deals with an M that is in the same poll as on the last tick.
    fn stuck(&mut self, proc: usize, lease: &Lease, suspect: &mut Suspect) -> Standing {
        let (shared, now) = (self.shared, self.now);
        lease.nudge(Nudge::Stuck);
        shared.discount_spinner(lease);
        if let Some(urgency) = lease.plea() {
            // It said that it would block, so this is a stall only while no thread can be had.
            if let Err(Kept::NoThread) = shared.hand_off(lease, suspect.beat(), urgency) {
                suspect.out_of_threads();
                suspect.report_if_due(shared, now);
            }
            return Standing::Stuck;
        }

        let own = lease.ring.glance().queued() > 0;
        let spawns = proc != RESERVE && !shared.spawns.is_empty();
        let waiting = own || spawns || self.wakes_wait();
        let demand = shared.demand.load();
        let helped = demand.idle_procs() + demand.spinning() > 0;
        if waiting && helped {
            shared.wake_if_wanted();
        }
        let wanted = waiting && !helped && shared.config.handoff;

        if wanted {
            suspect.examine(shared, now);
        }
        let verdict = suspect.verdict();
        match verdict {
            _ if !wanted => {}
            Verdict::Stalled(kind) if self.retaker.retake(proc, lease, suspect, now) => {
                self.pace.stay_alert(now);
                if kind == StallKind::Blocked {
                    self.pace.expect_more_blocking();
                }
            }
            Verdict::Stalled(_) if proc != RESERVE => rescue_woken(shared, lease),
            Verdict::Dozing => self.pace.look_at_once(),
            Verdict::Working | Verdict::Unseen if !self.retaker.in_glut(now) => {
                self.pace.look_soon()
            }
            _ => {}
        }
        suspect.report_if_due(shared, now);
        match verdict {
            _ if suspect.lost_its_proc() => Standing::Moving,
            Verdict::Stalled(_) | Verdict::Working => Standing::Stuck,
            Verdict::Dozing | Verdict::Undecided | Verdict::Unseen => Standing::Still,
        }
    }

    /// Whether a woken task, or an event that nobody is waiting for, may need a P.
    fn wakes_wait(&self) -> bool {
        let unwatched = || matches!(self.shared.roster.lock().poller, Poller::Vacant);
        !self.shared.wakes.is_empty() || (self.shared.host.driver.is_expecting() && unwatched())
    }

    fn tend_reserve(&mut self, all_stuck: bool) {
        let shared = self.shared;
        if all_stuck && shared.config.handoff {
            self.reserve_until = self.now + RESERVE_LINGER;
        }
        let open = self.now < self.reserve_until;
        if open != shared.demand.load().is_reserve_open() {
            shared.demand.set_reserve_open(open);
        }
        if shared.demand.load().wants_reserve() && self.wakes_wait() {
            shared.staff_reserve();
        }
    }

    fn chores(&mut self) {
        let now = self.now;
        if self.expire_at <= now {
            let keep_alive = self.shared.config.keep_alive;
            let next = self.shared.expire_machines(now).unwrap_or(keep_alive);
            self.expire_at = now + next.min(CHORE_INTERVAL);
        }
        if self.progress_at <= now {
            self.progress_at = now + PROGRESS_INTERVAL;
            self.shared.host.observer.progressed();
        }
        self.tide.observe(memory::allocated());
        if self.trim_at <= now && self.may_have_memory_to_return() && memory::trim(TRIM_STEP) {
            self.trim_at = now + CHORE_INTERVAL;
            self.tide.observe(memory::allocated());
            if self.tide.has_settled() {
                self.release_memory();
            }
        }
    }

    fn may_have_memory_to_return(&self) -> bool {
        memory::is_hoarding() || self.tide.has_ebbed()
    }

    /// On a thread of its own, as it may take longer than a stall is allowed to.
    fn release_memory(&self) {
        let os = self.shared.host.os.clone();
        let release = Box::new(move || os.release_memory());
        if let Ok(thread) = self.shared.host.os.spawn(Role::Sysmon, release) {
            self.shared.roster.lock().threads.handles.push(thread);
        }
    }

    /// If there is nothing to watch, stops ticking until a P is taken or for the returned time.
    fn park(&mut self, watches: &Watches) -> Option<Option<Duration>> {
        let shared = self.shared;
        let demand = shared.demand.load();
        let mut watches = watches.procs.iter().chain([&watches.reserve]);
        if demand.idle_procs() < shared.procs()
            || demand.is_reserve_open()
            || self.pace.expects_work()
            || watches.any(|watch| watch.suspect.is_some())
            // Linux may leave a woken thread behind a computing one until its own next tick, 4 ms
            // away. Each of ours makes it choose again.
            || (self.pace.is_alert(self.now) && self.retaker.has_runnable())
        {
            return None;
        }
        let mut roster = shared.roster.lock();
        let all_idle = roster.idle_procs.len() == shared.procs() && roster.reserve.is_some();
        if !all_idle || self.retaker.has_returned() {
            return None;
        }
        roster.sysmon_parked = true;
        drop(roster);
        self.pace.park(self.now);
        shared.host.observer.progressed();
        let expire_in = shared.expire_machines(self.now);
        let trim_in =
            (self.may_have_memory_to_return()).then(|| self.trim_at.duration_since(self.now));
        let report_in = self.retaker.next_report(self.now);
        Some([expire_in, trim_in, report_in].into_iter().flatten().min())
    }
}

/// Moves the woken tasks out of the ring of a P that stays stuck, to where the reserve P looks.
/// Those ahead of them have to come out first, and join the other backlog.
fn rescue_woken(shared: &Shared, lease: &Lease) {
    let (ahead, woken) = lease.find_woken();
    if woken > 0 {
        let mut tasks = std::iter::from_fn(|| lease.ring.pop());
        shared.push_global_all(tasks.by_ref().take(ahead).collect());
        tasks
            .take(woken)
            .for_each(|task| shared.push_global(Origin::Wake, task));
    }
}
