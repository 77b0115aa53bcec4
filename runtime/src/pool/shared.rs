//! What a pool's handles and threads share.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use gmp_scheduler::{Job, contain_panic};

use super::auto_queue::Sizer;
use super::config::Config;
use super::engine::{self, Ending, Engine, Host, Seat, Ticket};
use super::error::ConfigError;
use super::meter::{Meter, Stamp};
use super::place::Listing;
use super::schedule::Timetable;
use super::thread::{self, Threads};
use crate::runtime::WeakHandle;
use crate::sync::Turnstile;
use crate::time::ClockHold;

pub(super) struct Shared {
    pub(super) engine: Engine<Entry>,
    pub(super) listing: Listing,
    pub(super) config: Config,
    pub(super) threads: Threads,
    pub(super) meter: Meter,
    pub(super) sizer: Option<Sizer>,
    pub(super) timetable: Timetable,
    /// Keeps the callers of `submit_when_free` in order. The engine knows only of the first.
    pub(super) turnstile: Turnstile,
    /// The runtime that the pool was built in, which its threads stay inside.
    pub(super) home: Option<WeakHandle>,
    pub(super) cancelled: Tally,
    pub(super) panicked: Tally,
    pub(super) caller_ran: Tally,
}

/// A job as the engine holds it.
pub(super) struct Entry {
    pub(super) job: Job,
    pub(super) extras: Option<Box<Extras>>,
}

impl engine::Job for Entry {
    type Guard = ClockHold;
}

/// What few jobs of a burst have.
pub(super) struct Extras {
    pub(super) stamp: Option<Stamp>,
    /// Released after the job has woken whoever awaits it.
    pub(super) hold: Option<ClockHold>,
}

impl Shared {
    pub(super) fn new(config: Config, home: Option<WeakHandle>) -> Result<Arc<Self>, ConfigError> {
        config.check(config.limits)?;
        let meter = Meter::new(&config)?;
        Ok(Arc::new_cyclic(|pool| Self {
            listing: Listing::new(pool.clone()),
            engine: Engine::new(config.limits),
            threads: Threads::default(),
            meter,
            sizer: config.auto_queue.map(Sizer::new),
            timetable: Timetable::default(),
            turnstile: Turnstile::default(),
            home,
            cancelled: Tally::default(),
            panicked: Tally::default(),
            caller_ran: Tally::default(),
            config,
        }))
    }

    #[inline]
    pub(super) fn fill(
        self: &Arc<Self>,
        seat: Seat<'_, Entry>,
        job: Job,
        hold: Option<ClockHold>,
    ) -> Ticket {
        let ticket = seat.ticket();
        let stamp = self.meter.stamp(ticket);
        let needed = stamp.is_some() || hold.is_some();
        let extras = needed.then(|| Box::new(Extras { stamp, hold }));
        seat.fill(Entry { job, extras }, self);
        ticket
    }

    pub(super) fn shutdown(&self) {
        let ending = self.engine.shutdown();
        self.timetable.close();
        self.end(ending);
    }

    /// Also takes out the jobs that have no thread, and counts them as cancelled.
    pub(super) fn shutdown_now(&self) -> Vec<Entry> {
        let ending = self.engine.shutdown();
        let entries = self.engine.drain();
        self.cancelled.add(entries.len() as u64);
        self.timetable.close();
        self.end(ending);
        entries
    }

    pub(super) fn end(&self, ending: Ending) {
        if ending == Ending::Yours {
            if let Some(hook) = &self.config.hooks.terminated {
                contain_panic(&**hook);
            }
            self.engine.terminate();
        }
    }

    /// Waits for the end of a pool that is shut down. Its own threads wait for all the others.
    pub(super) fn await_end(&self, deadline: Option<Instant>) -> bool {
        let own = thread::belongs_to(self);
        crate::task::block_in_place(|| self.engine.await_end(deadline, own))
    }
}

impl Host for Arc<Shared> {
    fn start_thread(&self) -> io::Result<()> {
        thread::start(self)
    }

    fn going_idle(&self) {
        self.meter.completed_up_to(self.engine.finished());
    }
}

/// A statistic of rare events. ORDERING: Relaxed; each is counted before the job's handle resolves.
#[derive(Default)]
pub(super) struct Tally(AtomicU64);

impl Tally {
    pub(super) fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }

    pub(super) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
