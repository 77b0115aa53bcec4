//! A pool's recent throughput, rejections and queue delay.
//!
//! Reading the clock would double the cost of a short job. So while jobs come slowly each one is
//! timed and counted as it happens, and in a burst one in [`SPARSE`] stands for the rest.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gmp_scheduler::primitives::Mutex;

use super::config::Config;
use super::engine::Ticket;
use super::error::ConfigError;
use super::stats::Recent;
use crate::window::{RollingCounter, RollingMax};

/// The first `DENSE` events in each `SLICE` are all sampled, and after them one in `SPARSE`.
const SLICE: Duration = Duration::from_millis(10);
const DENSE: u32 = 64;
const SPARSE: u8 = 128;

#[derive(Default)]
struct Sampler {
    slice_began: Option<Instant>,
    samples: u32,
}

impl Sampler {
    /// How many events the one sampled `now` stands for, itself and those to be skipped.
    fn weight(&mut self, now: Instant) -> u8 {
        if self.slice_began.is_none_or(|began| now - began > SLICE) {
            self.slice_began = Some(now);
            self.samples = 0;
        }
        self.samples += 1;
        if self.samples > DENSE { SPARSE } else { 1 }
    }
}

/// Tells a thread after which of its jobs to report what has been completed.
#[derive(Default)]
pub(super) struct Pace {
    sampler: Sampler,
    skip: u8,
}

impl Pace {
    #[inline]
    pub(super) fn is_due(&mut self) -> bool {
        let due = self.skip == 0;
        if due {
            self.skip = self.sampler.weight(Instant::now());
        }
        self.skip -= 1;
        due
    }
}

/// When a job was admitted, and how many jobs it stands for.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    admitted: Instant,
    weight: u64,
}

pub(super) struct Meter {
    /// The next ticket to be timed. ORDERING: Relaxed, as it is used under the engine's lock.
    next_timed: AtomicU64,
    sampler: Mutex<Sampler>,
    /// How many jobs `completed` has been told of. ORDERING: Relaxed; it guards no data.
    reported: AtomicU64,
    completed: RollingCounter,
    rejected: RollingCounter,
    timed: RollingCounter,
    delay_nanos: RollingCounter,
    longest_delay_nanos: RollingMax,
}

impl Meter {
    pub(super) fn new(config: &Config) -> Result<Self, ConfigError> {
        let (window, buckets) = config.stats_window;
        let impossible =
            |error| ConfigError::new(&config.name, "stats_window", format!("is wrong: {error}"));
        let counter = || RollingCounter::new(window, buckets).map_err(impossible);
        Ok(Self {
            next_timed: AtomicU64::new(0),
            sampler: Mutex::default(),
            reported: AtomicU64::new(0),
            completed: counter()?,
            rejected: counter()?,
            timed: counter()?,
            delay_nanos: counter()?,
            longest_delay_nanos: RollingMax::new(window, buckets).map_err(impossible)?,
        })
    }

    /// For a job that is being admitted, if it is to be timed.
    #[inline]
    pub(super) fn stamp(&self, ticket: Ticket) -> Option<Stamp> {
        (ticket.0 >= self.next_timed.load(Relaxed)).then(|| self.sample(ticket))
    }

    #[cold]
    fn sample(&self, ticket: Ticket) -> Stamp {
        let admitted = Instant::now();
        let weight = self.sampler.lock().weight(admitted).into();
        self.next_timed.store(ticket.0 + weight, Relaxed);
        Stamp { admitted, weight }
    }

    /// A thread has taken the job with this stamp.
    #[cold]
    pub(super) fn started(&self, Stamp { admitted, weight }: Stamp) {
        let delay = admitted.elapsed().as_nanos() as u64;
        self.timed.add(weight);
        self.delay_nanos.add(delay.saturating_mul(weight));
        self.longest_delay_nanos.record(delay as i64);
    }

    /// The pool has finished `total` jobs in its life.
    pub(super) fn completed_up_to(&self, total: u64) {
        let reported = self.reported.fetch_max(total, Relaxed);
        if total > reported {
            self.completed.add(total - reported);
        }
    }

    pub(super) fn rejected(&self) {
        self.rejected.increment();
    }

    pub(super) fn rejected_total(&self) -> u64 {
        self.rejected.total()
    }

    pub(super) fn recent(&self) -> Recent {
        let window = self.completed.window();
        let mean = self.delay_nanos.sum().checked_div(self.timed.sum());
        let longest = self.longest_delay_nanos.max().map(i64::unsigned_abs);
        Recent {
            window,
            completed: self.completed.sum(),
            rejected: self.rejected.sum(),
            mean_queue_delay: Duration::from_nanos(mean.unwrap_or(0)),
            max_queue_delay: Duration::from_nanos(longest.unwrap_or(0)),
        }
    }
}
