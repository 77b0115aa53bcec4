//! Sysmon: the thread that looks at every P a thousand times a second, and steps in when an M has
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

mod suspect;

use std::time::{Duration, Instant};

use suspect::{Suspect, Verdict};

use crate::handoff::Kept;
use crate::lease::{Activity, Lease, Nudge};
use crate::machine::AbortOnPanic;
use crate::processor::RESERVE;
use crate::roster::Poller;
use crate::shared::Shared;
use crate::task::memory;
use crate::{StallKind, Urgency};

/// The tick while nothing is wrong. It costs about 1% of a core, and a stall lasts about two.
const CALM_TICK: Duration = Duration::from_millis(1);
/// The tick for [`ALERT_FOR`] after sysmon has had to act, as stalls seldom come alone.
const ALERT_TICK: Duration = Duration::from_micros(250);
const ALERT_FOR: Duration = Duration::from_millis(500);
/// The tick for [`RAPID_TICKS`] after a blocked M, whose P's next task may well block too.
const RAPID_TICK: Duration = Duration::from_micros(20);
const RAPID_TICKS: u8 = 8;

/// Polls longer than this on average are slow: worth another core, and 61 of them are a long wait.
const SLOW_POLL: Duration = Duration::from_micros(5);
/// How long an M may keep its P while it overflows its ring on every tick. The work that waits is
/// then of its own making, and each further spawn would cost it twice as much without a P.
const SPAWN_GRACE: Duration = Duration::from_millis(10);
/// How long a glut lasts after a P last began a new poll.
const GLUT_LINGER: Duration = Duration::from_millis(100);
/// This many polls on one P in one tick show that its queue is not all long computations.
const GLUT_ENDING_POLLS: u32 = 8;
/// How long the reserve P stays open after every P was last seen stuck.
const RESERVE_LINGER: Duration = Duration::from_millis(10);
/// How many Ms without a P are sampled each tick, beyond those last seen wanting a CPU.
const RESAMPLED: usize = 4;

const CHORE_INTERVAL: Duration = Duration::from_secs(1);
/// Batches of free task cells given back per tick: about 100 µs of work.
const TRIM_STEP: usize = 32;

pub(crate) fn main(shared: &Shared) {
    let _abort = AbortOnPanic;
    let now = Instant::now();
    let mut sysmon = Sysmon {
        shared,
        now,
        watches: Vec::new(),
        reserve: Watch::default(),
        retaken: Vec::new(),
        resample: 0,
        rapid_ticks: 0,
        alert_until: now,
        reserve_until: now,
        glut_until: now,
        expire_at: None,
        trim_at: now,
    };
    while !shared.is_closed() {
        let tick = sysmon.tick();
        shared.sysmon.wait_for(sysmon.park().unwrap_or(Some(tick)));
    }
    shared.reap();
}

struct Sysmon<'a> {
    shared: &'a Shared,
    /// When this tick began.
    now: Instant,
    watches: Vec<Watch>,
    reserve: Watch,
    /// Ms that have lost their P to sysmon and are still in that poll.
    retaken: Vec<Suspect>,
    resample: usize,
    rapid_ticks: u8,
    alert_until: Instant,
    reserve_until: Instant,
    /// In a *glut* the queues hold nothing but long computations, so a hand-off would only start
    /// another, and make every thread of the process wait longer for a core.
    glut_until: Instant,
    expire_at: Option<Instant>,
    trim_at: Instant,
}

/// What the last tick saw of one P.
#[derive(Default)]
struct Watch {
    /// The lease and its beat.
    seen: (usize, u64),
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
    /// Looks at everything once, and returns how long to sleep.
    fn tick(&mut self) -> Duration {
        let now = Instant::now();
        let elapsed = now - std::mem::replace(&mut self.now, now);
        self.rapid_ticks = self.rapid_ticks.saturating_sub(1);
        self.follow_retaken();

        // The reserve P goes first, as it serves the tasks that must stay prompt.
        let mut reserve = std::mem::take(&mut self.reserve);
        self.watch(RESERVE, &mut reserve, elapsed);
        self.reserve = reserve;

        let mut watches = std::mem::take(&mut self.watches);
        let procs = self.shared.procs();
        for removed in watches.drain(procs.min(watches.len())..) {
            self.retaken.extend(removed.suspect);
        }
        watches.resize_with(procs, Watch::default);
        let (mut best, mut worst) = (Standing::Stuck, Standing::Moving);
        for (proc, watch) in watches.iter_mut().enumerate() {
            let standing = self.watch(proc, watch, elapsed);
            (best, worst) = (best.min(standing), worst.max(standing));
        }
        self.watches = watches;

        self.tend_reserve(best >= Standing::Still && worst == Standing::Stuck);
        self.chores();
        if self.rapid_ticks > 0 {
            RAPID_TICK
        } else if self.is_alert() {
            ALERT_TICK
        } else {
            CALM_TICK
        }
    }

    fn is_alert(&self) -> bool {
        self.now < self.alert_until
    }

    fn watch(&mut self, proc: usize, watch: &mut Watch, elapsed: Duration) -> Standing {
        let lease = self.shared.lease_of(proc);
        let activity = lease.activity();
        let seen = (lease.index, lease.beat());
        let (last_lease, last_beat) = std::mem::replace(&mut watch.seen, seen);

        let same = |suspect: &mut Suspect| suspect.is_in(lease, activity);
        if let Some(mut suspect) = watch.suspect.take_if(same) {
            let standing = self.stuck(proc, lease, &mut suspect);
            match suspect.lost_its_proc() {
                true => self.retaken.push(suspect),
                false => watch.suspect = Some(suspect),
            }
            return standing;
        }
        if let Some(suspect) = watch.suspect.take() {
            suspect.acquit(self.shared, self.now);
        }
        let polls = u32::try_from(seen.1.wrapping_sub(last_beat)).unwrap_or(u32::MAX);
        let polls = (last_lease == lease.index).then_some(polls);
        let flowing =
            self.shared.demand.load().idle_procs() > 0 || polls >= Some(GLUT_ENDING_POLLS);
        if self.now < self.glut_until && proc != RESERVE {
            self.glut_until = self.now + if flowing { Duration::ZERO } else { GLUT_LINGER };
        }
        watch.suspect = activity.map(|activity| self.suspect(lease, activity));
        // Once may be a P that has only just woken.
        let seems_slow =
            activity.is_some() && polls.is_some_and(|polls| SLOW_POLL * polls < elapsed);
        if std::mem::replace(&mut watch.seemed_slow, seems_slow) && seems_slow {
            self.slow(lease);
        }
        Standing::Moving
    }

    fn suspect(&self, lease: &Lease, activity: Activity) -> Suspect {
        let mut suspect = Suspect::new(lease, activity, self.now);
        // A sample costs system calls, which a calm tick does not spend on a first sight.
        if self.is_alert() {
            suspect.examine(self.shared, self.now);
        }
        suspect
    }

    fn slow(&self, lease: &Lease) {
        lease.nudge(Nudge::Slow);
        if lease.ring.glance().queued() > 0 {
            self.shared.wake_if_wanted();
        }
    }

    /// Deals with an M that is in the same poll as on the last tick.
    fn stuck(&mut self, proc: usize, lease: &Lease, suspect: &mut Suspect) -> Standing {
        let shared = self.shared;
        lease.nudge(Nudge::Stuck);
        if let Some(urgency) = lease.plea() {
            let _retried_next_tick = shared.hand_off(lease, suspect.beat(), urgency);
            return Standing::Stuck;
        }

        let own = lease.ring.glance().queued() > 0;
        let spawns = proc != RESERVE && !shared.spawns.is_empty();
        let waiting = own || spawns || self.wakes_wait();
        let demand = shared.demand.load();
        let helped = demand.idle_procs() + demand.spinning() > 0;
        if waiting && helped {
            shared.wake_if_wanted();
            self.alert_until = self.now + ALERT_FOR;
        }
        let wanted = waiting && !helped && shared.config.handoff;

        let verdict = match wanted || suspect.is_due(shared, self.now) {
            true => suspect.examine(shared, self.now),
            false => suspect.verdict(),
        };
        match verdict {
            _ if !wanted => {}
            Verdict::Stalled(kind) => self.retake(proc, lease, suspect, kind),
            Verdict::Dozing => self.rapid_ticks = self.rapid_ticks.max(1),
            Verdict::Working => self.alert_until = self.now + ALERT_FOR,
            Verdict::Undecided => {}
        }
        suspect.report_if_due(shared, self.now);
        match verdict {
            _ if suspect.lost_its_proc() => Standing::Moving,
            Verdict::Stalled(_) | Verdict::Working => Standing::Stuck,
            Verdict::Dozing | Verdict::Undecided => Standing::Still,
        }
    }

    /// Whether a woken task, or an event that nobody is waiting for, may need a P.
    fn wakes_wait(&self) -> bool {
        let unwatched = || matches!(self.shared.roster.lock().poller, Poller::Vacant);
        !self.shared.wakes.is_empty() || (self.shared.host.driver.is_expecting() && unwatched())
    }

    fn retake(&mut self, proc: usize, lease: &Lease, suspect: &mut Suspect, kind: StallKind) {
        if !suspect.is_surely_blocked() && !self.may_compete(proc, lease, suspect, kind) {
            return;
        }
        match self
            .shared
            .hand_off(lease, suspect.beat(), Urgency::WithinCap)
        {
            Ok(()) => {
                suspect.handed_off();
                self.alert_until = self.now + ALERT_FOR;
                if kind == StallKind::Blocked {
                    self.rapid_ticks = RAPID_TICKS;
                }
            }
            Err(Kept::NoThread) => suspect.out_of_threads(),
            Err(Kept::NoNeed) => {}
        }
    }

    /// Whether to add a thread beside one that wants a CPU too.
    fn may_compete(
        &mut self,
        proc: usize,
        lease: &Lease,
        suspect: &mut Suspect,
        kind: StallKind,
    ) -> bool {
        if suspect.has_overflowed(lease) && suspect.age(self.now) < SPAWN_GRACE {
            return false;
        }
        let in_backlog = kind == StallKind::Computing && proc != RESERVE;
        if in_backlog && self.now < self.glut_until {
            return false;
        }
        let at_limit = self.runnable_retaken() >= self.shared.procs();
        if at_limit && in_backlog {
            self.glut_until = self.now + GLUT_LINGER;
        }
        !at_limit
    }

    /// How many Ms that lost their P compete for a CPU, going by a bounded number of new samples.
    fn runnable_retaken(&mut self) -> usize {
        let count = self.retaken.len();
        for _ in 0..RESAMPLED.min(count) {
            self.resample = (self.resample + 1) % count;
            self.retaken[self.resample].resample(self.now);
        }
        let runnable = self
            .retaken
            .iter_mut()
            .filter(|suspect| suspect.wants_cpu());
        let still = runnable.filter_map(|suspect| suspect.resample(self.now).then_some(()));
        still.take(self.shared.procs()).count()
    }

    fn follow_retaken(&mut self) {
        let (shared, now) = (self.shared, self.now);
        let moved_on = |suspect: &mut Suspect| {
            suspect.report_if_due(shared, now);
            !suspect.is_still_stuck(shared)
        };
        for suspect in self.retaken.extract_if(.., moved_on) {
            suspect.acquit(shared, now);
        }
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
        if shared.demand.load().wants_reserve() && self.wakes_wait() && shared.staff_reserve() {
            self.alert_until = self.now + ALERT_FOR;
        }
    }

    fn chores(&mut self) {
        let now = self.now;
        if self.expire_at.is_none_or(|at| at <= now) {
            let keep_alive = self.shared.config.keep_alive;
            let next = self.shared.expire_machines(now).unwrap_or(keep_alive);
            self.expire_at = Some(now + next.min(CHORE_INTERVAL));
        }
        if self.trim_at <= now && memory::is_hoarding() && memory::trim(TRIM_STEP) {
            self.trim_at = now + CHORE_INTERVAL;
        }
    }

    /// If there is nothing to watch, stops ticking until a P is taken or for the returned time.
    fn park(&mut self) -> Option<Option<Duration>> {
        let shared = self.shared;
        let demand = shared.demand.load();
        let open_case = |watch: &Watch| watch.suspect.is_some();
        let unreported = self.retaken.iter().any(Suspect::awaits_report)
            || self.watches.iter().chain([&self.reserve]).any(open_case);
        // Linux may leave a woken thread behind a computing one until its own next tick, 4 ms
        // away. Each of ours makes it choose again.
        let crowded = self.is_alert() && self.retaken.iter().any(Suspect::wants_cpu);
        let busy = demand.idle_procs() < shared.procs() || demand.is_reserve_open();
        if busy || unreported || crowded {
            return None;
        }
        let mut roster = shared.roster.lock();
        let returned = self
            .retaken
            .iter()
            .any(|suspect| !suspect.is_still_stuck(shared));
        if roster.idle_procs.len() < shared.procs() || roster.reserve.is_none() || returned {
            return None;
        }
        roster.sysmon_parked = true;
        drop(roster);
        let expire_in = shared.expire_machines(self.now);
        let trim_in = memory::is_hoarding().then(|| self.trim_at.duration_since(self.now));
        Some(expire_in.into_iter().chain(trim_in).min())
    }
}
