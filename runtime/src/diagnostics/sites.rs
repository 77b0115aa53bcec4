//! Stalls by spawn site: which are the worst, and which deserve a warning.
//!
//! Warnings are limited for each site, so a noisy one cannot hide another. A program has only so
//! many sites, which bounds both the warnings and this table.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gmp_scheduler::primitives::Mutex;
use gmp_scheduler::{Id, Stall, StallKind};

/// How long a warning keeps its site quiet.
const QUIET: Duration = Duration::from_secs(10);
const WORST: usize = 10;

/// The stalls of the tasks that one line of code has spawned. Those still going on are included.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StallSite {
    /// The file, line and column.
    pub spawned_at: &'static Location<'static>,
    /// The name of the task that stalled last, if it had one.
    pub name: Option<Arc<str>>,
    /// How many stalls there have been.
    pub stalls: u64,
    /// Their time in all.
    pub total: Duration,
    /// The longest.
    pub longest: Duration,
}

impl fmt::Display for StallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spawned_at.fmt(f)?;
        if let Some(name) = &self.name {
            write!(f, " {name:?}")?;
        }
        let (stalls, total, longest) = (self.stalls, self.total, self.longest);
        write!(
            f,
            ": stalls {stalls}, total {total:.1?}, longest {longest:.1?}"
        )
    }
}

/// Leave to warn of a stall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Warning {
    /// The site's stalls since its last warning that had none.
    pub(super) suppressed: u64,
}

/// Stuck wakers have no site, and go under `None`.
#[derive(Default)]
pub(crate) struct Sites(Mutex<HashMap<Option<&'static Location<'static>>, Record>>);

#[derive(Default)]
struct Record {
    name: Option<Arc<str>>,
    stalls: u64,
    /// These two cover the stalls that have ended.
    total: Duration,
    longest: Duration,
    ongoing: Vec<Ongoing>,
    limit: Limit,
}

struct Ongoing {
    task: Option<Id>,
    kind: StallKind,
    reported_at: Instant,
    duration_then: Duration,
}

impl Ongoing {
    fn duration(&self) -> Duration {
        self.duration_then + self.reported_at.elapsed()
    }
}

#[derive(Default)]
struct Limit {
    /// When the last warning was, and the duration that it gave.
    last: Option<(Instant, Duration)>,
    suppressed: u64,
}

impl Limit {
    fn began(&mut self, duration: Duration, now: Instant) -> Option<Warning> {
        if self.last.is_some_and(|(then, _)| now - then < QUIET) {
            self.suppressed += 1;
            return None;
        }
        Some(self.warn(duration, now))
    }

    /// A stall is first reported after about the threshold, which says little of how bad it is. So
    /// its end breaks the quiet if it doubles the last figure given.
    fn ended(&mut self, duration: Duration, now: Instant) -> Option<Warning> {
        let is_news = self.last.is_some_and(|(_, told)| duration / 2 > told);
        is_news.then(|| self.warn(duration, now))
    }

    fn warn(&mut self, duration: Duration, now: Instant) -> Warning {
        self.last = Some((now, duration));
        let suppressed = std::mem::take(&mut self.suppressed);
        Warning { suppressed }
    }
}

impl Sites {
    fn with_record<R>(
        &self,
        stall: &Stall,
        change: impl FnOnce(&mut Record, Option<Id>) -> R,
    ) -> R {
        let (site, task) = (stall.task.as_ref())
            .map(|task| (task.spawned_at, task.id))
            .unzip();
        change(self.0.lock().entry(site).or_default(), task)
    }

    pub(super) fn began(&self, stall: &Stall, now: Instant) -> Option<Warning> {
        self.with_record(stall, |record, task| {
            record.name = stall.task.as_ref().and_then(|task| task.name.clone());
            record.stalls += 1;
            record.ongoing.push(Ongoing {
                task,
                kind: stall.kind,
                reported_at: now,
                duration_then: stall.duration,
            });
            record.limit.began(stall.duration, now)
        })
    }

    pub(super) fn ended(&self, stall: &Stall, now: Instant) -> Option<Warning> {
        self.with_record(stall, |record, task| {
            let place = record.ongoing.iter().position(|it| it.task == task)?;
            record.ongoing.remove(place);
            record.total = record.total.saturating_add(stall.duration);
            record.longest = record.longest.max(stall.duration);
            record.limit.ended(stall.duration, now)
        })
    }

    /// The tasks that are in a reported stall now.
    pub(super) fn stuck(&self) -> HashMap<Id, (StallKind, Duration)> {
        let sites = self.0.lock();
        let ongoing = sites.values().flat_map(|record| &record.ongoing);
        let stuck = ongoing.filter_map(|it| Some((it.task?, (it.kind, it.duration()))));
        stuck.collect()
    }

    /// How many stalls there have been, and the sites with the most time in them.
    pub(crate) fn read(&self) -> (u64, Vec<StallSite>) {
        let sites = self.0.lock();
        let stalls = sites.values().map(|record| record.stalls).sum();
        let summaries = sites.iter().filter_map(|(&site, record)| {
            let ongoing = record.ongoing.iter().map(Ongoing::duration);
            let so_far = (record.total, record.longest);
            let (total, longest) = ongoing.fold(so_far, |(total, longest), duration| {
                (total.saturating_add(duration), longest.max(duration))
            });
            Some(StallSite {
                spawned_at: site?,
                name: record.name.clone(),
                stalls: record.stalls,
                total,
                longest,
            })
        });
        let mut worst: Vec<_> = summaries.collect();
        drop(sites);
        worst.sort_by_key(|site| (Reverse(site.total), site.spawned_at));
        worst.truncate(WORST);
        (stalls, worst)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_is_quiet_after_a_warning_unless_a_stall_is_twice_as_long() {
        let (mut limit, start, ms) = (Limit::default(), Instant::now(), Duration::from_millis);
        let warning = |suppressed| Some(Warning { suppressed });
        assert_eq!(limit.began(ms(10), start), warning(0));
        assert_eq!(limit.ended(ms(50), start), warning(0));
        for _ in 0..3 {
            assert_eq!(limit.began(ms(10), start + QUIET / 2), None);
            assert_eq!(limit.ended(ms(90), start + QUIET / 2), None);
        }
        assert_eq!(limit.began(ms(10), start + QUIET), warning(3));
        assert_eq!(limit.began(ms(10), start + QUIET), None);
    }
}
