//! One poll that sysmon has its eye on, and the evidence for why it has not returned.
//!
//! The CPU clock alone cannot tell a blocked thread from one that is waiting for a CPU, and a
//! scheduler that confuses them answers overload with more threads. The thread's state can. Where
//! the system does not give it, a thread that gains no CPU time is *presumed* blocked, but counts
//! against the limit for computing threads until it has stayed that way for [`PROOF_OF_SLEEP`].

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::lease::{Activity, Lease};
use crate::machine::Seat;
use crate::shared::Shared;
use crate::{RunState, Sample, Stall, StallKind, TaskInfo};

/// This much of its own CPU time in one poll makes an M a computing one.
const COMPUTING: Duration = Duration::from_millis(1);
/// This much shows that it is not merely waiting for a CPU.
const WORKING: Duration = Duration::from_micros(100);
/// How long an M of unknown state must gain little CPU time to be presumed blocked.
const PRESUMED_BLOCKED: Duration = Duration::from_millis(1);
/// How long before a report the thread is first sampled, so that the report can say what it is doing.
const INQUEST: Duration = Duration::from_millis(4);
/// Longer than the system keeps a runnable thread waiting, short of gross overload.
const PROOF_OF_SLEEP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// It has been sampled once at most.
    Unseen,
    /// Too early to say, or it is waiting for a CPU.
    Undecided,
    /// Asleep just now; a second sample will tell.
    Dozing,
    /// On its way to computing.
    Working,
    Stalled(StallKind),
}

/// Judges a thread by two samples, `span` apart.
fn judge(first: Sample, last: Sample, span: Duration) -> Verdict {
    let gained = cpu_gained(first, last);
    let idle = gained.is_none_or(|gained| gained < span / 2);
    match (last.state, gained) {
        (Some(RunState::Sleeping), _) if idle && !span.is_zero() => {
            Verdict::Stalled(StallKind::Blocked)
        }
        (_, Some(gained)) if gained >= COMPUTING => Verdict::Stalled(StallKind::Computing),
        (Some(RunState::Sleeping), _) => Verdict::Dozing,
        (_, Some(gained)) if gained >= WORKING => Verdict::Working,
        (None, Some(_)) if span >= PRESUMED_BLOCKED => Verdict::Stalled(StallKind::Blocked),
        (_, None) if span >= PRESUMED_BLOCKED => Verdict::Stalled(StallKind::Unknown),
        _ if span.is_zero() => Verdict::Unseen,
        _ => Verdict::Undecided,
    }
}

fn cpu_gained(first: Sample, last: Sample) -> Option<Duration> {
    Some(last.cpu_time?.saturating_sub(first.cpu_time?))
}

pub(super) struct Suspect {
    lease: usize,
    activity: Activity,
    since: Instant,
    evidence: Option<Evidence>,
    overflows: u64,
    /// The last reason found for a stall, and the task, looked up while it was unfinished.
    charge: Option<(StallKind, Option<TaskInfo>)>,
    handed_off: bool,
    out_of_threads: bool,
    reported: bool,
}

struct Evidence {
    seat: Arc<Seat>,
    first: (Instant, Sample),
    last: (Instant, Sample),
    /// When it was last seen to want a CPU, or could have been.
    ran_at: Instant,
    verdict: Verdict,
}

impl Evidence {
    fn update(&mut self, now: Instant) {
        let (then, before) = self.last;
        // A sample costs 5 µs or more, and a computation seldom turns into anything else.
        let computing = self.verdict == Verdict::Stalled(StallKind::Computing);
        if then == now || (computing && now - then < COMPUTING) {
            return;
        }
        let sample = self.seat.sample();
        self.last = (now, sample);
        if cpu_gained(before, sample).is_some_and(|gained| !gained.is_zero()) {
            self.ran_at = now;
        }
        // The latest span counts too: a task that computed for long may have blocked since.
        self.verdict = match judge(before, sample, now - then) {
            blocked @ Verdict::Stalled(StallKind::Blocked) if sample.state.is_some() => blocked,
            _ => judge(self.first.1, sample, now - self.first.0),
        };
    }
}

impl Suspect {
    pub(super) fn new(lease: &Lease, activity: Activity, now: Instant) -> Self {
        Self {
            lease: lease.index,
            activity,
            since: now,
            evidence: None,
            overflows: lease.work.counters.overflows.get(),
            charge: None,
            handed_off: false,
            out_of_threads: false,
            reported: false,
        }
    }

    pub(super) fn beat(&self) -> u64 {
        self.activity.beat
    }

    pub(super) fn age(&self, now: Instant) -> Duration {
        now - self.since
    }

    /// Whether its ring has overflowed since this was last asked.
    pub(super) fn has_overflowed(&mut self, lease: &Lease) -> bool {
        let overflows = lease.work.counters.overflows.get();
        std::mem::replace(&mut self.overflows, overflows) != overflows
    }

    pub(super) fn is_in(&self, lease: &Lease, activity: Option<Activity>) -> bool {
        self.lease == lease.index && Some(self.activity) == activity
    }

    pub(super) fn is_still_stuck(&self, shared: &Shared) -> bool {
        shared.leases[self.lease].activity() == Some(self.activity)
    }

    pub(super) fn verdict(&self) -> Verdict {
        (self.evidence.as_ref()).map_or(Verdict::Unseen, |evidence| evidence.verdict)
    }

    /// Takes a new sample of the thread.
    pub(super) fn examine(&mut self, shared: &Shared, now: Instant) {
        if let Some(evidence) = &mut self.evidence {
            evidence.update(now);
        } else {
            let seat = shared.roster.lock().holder(self.lease).cloned();
            self.evidence = seat.map(|seat| {
                let sample = seat.sample();
                Evidence {
                    seat,
                    first: (now, sample),
                    last: (now, sample),
                    ran_at: now,
                    verdict: judge(sample, sample, Duration::ZERO),
                }
            });
        }
        if let Verdict::Stalled(kind) = self.verdict() {
            let describe = || shared.describe(&shared.leases[self.lease], self.activity);
            let task = self.charge.take().map_or_else(describe, |(_, task)| task);
            self.charge = Some((kind, task));
        }
    }

    /// Whether the system itself says that the thread is blocked.
    pub(super) fn is_surely_blocked(&self) -> bool {
        self.verdict() == Verdict::Stalled(StallKind::Blocked) && !self.wants_cpu()
    }

    /// Whether the thread competed for a CPU at its last sample, or may have.
    pub(super) fn wants_cpu(&self) -> bool {
        self.evidence.as_ref().is_some_and(|evidence| {
            let (at, sample) = evidence.last;
            match sample.state {
                Some(state) => state == RunState::Runnable,
                None => at - evidence.ran_at < PROOF_OF_SLEEP,
            }
        })
    }

    /// Takes a new sample of a thread that has lost its P, and says whether it wants a CPU.
    pub(super) fn resample(&mut self, now: Instant) -> bool {
        if let Some(evidence) = &mut self.evidence {
            evidence.update(now);
        }
        self.wants_cpu()
    }

    pub(super) fn handed_off(&mut self) {
        self.handed_off = true;
    }

    pub(super) fn lost_its_proc(&self) -> bool {
        self.handed_off
    }

    pub(super) fn out_of_threads(&mut self) {
        self.out_of_threads = true;
    }

    pub(super) fn is_computing(&self) -> bool {
        self.verdict() == Verdict::Stalled(StallKind::Computing)
    }

    /// How soon [`report_if_due`](Self::report_if_due) has something to do.
    pub(super) fn next_look(&self, shared: &Shared, now: Instant) -> Option<Duration> {
        let until_due = shared.config.stall_threshold.saturating_sub(self.age(now));
        (!self.reported).then(|| until_due.saturating_sub(INQUEST).max(COMPUTING))
    }

    pub(super) fn report_if_due(&mut self, shared: &Shared, now: Instant) {
        let until_due = shared.config.stall_threshold.saturating_sub(self.age(now));
        if self.reported {
            return;
        }
        // Two samples are enough, and there may be hundreds of suspects.
        if until_due.is_zero() {
            self.examine(shared, now);
            self.report(shared, now);
        } else if until_due <= INQUEST && self.evidence.is_none() {
            self.examine(shared, now);
        }
    }

    fn report(&mut self, shared: &Shared, now: Instant) {
        if !self.reported
            && let Some(stall) = self.stall(now)
        {
            self.reported = true;
            shared.host.observer.stalled(&stall);
        }
    }

    /// The poll has ended.
    pub(super) fn acquit(mut self, shared: &Shared, now: Instant) {
        if self.handed_off || self.out_of_threads {
            self.report(shared, now);
        }
        if self.reported
            && let Some(stall) = self.stall(now)
        {
            shared.host.observer.stall_ended(&stall);
        }
    }

    fn stall(&self, now: Instant) -> Option<Stall> {
        let (kind, task) = self.charge.clone()?;
        Some(Stall {
            task,
            duration: self.age(now),
            kind,
            handed_off: self.handed_off,
            out_of_threads: self.out_of_threads,
        })
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn verdict(state: Option<RunState>, gained_us: Option<u64>, span_us: u64) -> Verdict {
        let sample = |cpu_us| Sample {
            cpu_time: gained_us.map(|_| Duration::from_micros(cpu_us)),
            state,
        };
        let last = sample(500 + gained_us.unwrap_or(0));
        judge(sample(500), last, Duration::from_micros(span_us))
    }

    #[test]
    fn a_thread_that_only_lacks_a_cpu_is_never_stalled() {
        let runnable = Some(RunState::Runnable);
        assert_eq!(verdict(runnable, Some(0), 1_000_000), Verdict::Undecided);
        assert_eq!(verdict(runnable, Some(999), 1_000_000), Verdict::Working);
        let computing = Verdict::Stalled(StallKind::Computing);
        assert_eq!(verdict(runnable, Some(1000), 1_000_000), computing);
    }

    #[test]
    fn a_sleeping_thread_is_blocked_only_if_it_gained_little_cpu() {
        let sleeping = Some(RunState::Sleeping);
        assert_eq!(verdict(sleeping, Some(0), 0), Verdict::Dozing);
        assert_eq!(verdict(sleeping, Some(200), 250), Verdict::Dozing);
        let blocked = Verdict::Stalled(StallKind::Blocked);
        assert_eq!(verdict(sleeping, Some(5), 20), blocked);
        assert_eq!(verdict(sleeping, None, 20), blocked);
    }

    #[test]
    fn without_the_state_a_verdict_takes_a_millisecond() {
        assert_eq!(verdict(None, Some(0), 999), Verdict::Undecided);
        let blocked = Verdict::Stalled(StallKind::Blocked);
        assert_eq!(verdict(None, Some(0), 1000), blocked);
        assert_eq!(
            verdict(None, None, 1000),
            Verdict::Stalled(StallKind::Unknown)
        );
    }
}
