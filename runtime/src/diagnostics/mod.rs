//! Seeing inside a running program. All of it works in release builds, and while tasks are stuck.
//!
//! | To learn | Use |
//! |---|---|
//! | Which task kept its thread too long | Warnings through `tracing`, and [`Stats::worst_sites`] |
//! | What every task and thread is doing now | [`Handle::dump`] |
//! | How the queues move | `GMP_SCHEDTRACE=1000`, for a line on stderr every 1,000 ms |
//! | How long tasks wait and run | [`Stats::wake_delay`] and [`Stats::poll_time`] |
//! | All the figures, in Prometheus | `Metrics`, with the feature `metrics` |
//! | What ran when, and where | `GMP_TRACE=trace.json`, or [`Handle::start_trace`] |
//!
//! ```
//! let rt = gmp::runtime::Runtime::new()?;
//! let janitor = gmp::task::Builder::new().name("janitor");
//! janitor.spawn_on(std::future::pending::<()>(), rt.handle())?;
//! assert!(rt.handle().dump().to_string().contains("janitor"));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! [`Stats::worst_sites`]: crate::runtime::Stats::worst_sites
//! [`Stats::wake_delay`]: crate::runtime::Stats::wake_delay
//! [`Stats::poll_time`]: crate::runtime::Stats::poll_time

mod dump;
mod errand;
mod histogram;
#[cfg(feature = "metrics")]
mod metrics;
mod rates;
mod schedtrace;
#[cfg(unix)]
mod signal;
mod sites;
mod stalls;
mod trace;

use std::io::{self, Write};
use std::time::{Duration, Instant};

use gmp_scheduler::primitives::Mutex;
use gmp_scheduler::{Event, Measure, Observer, Stall};

pub use dump::{Dump, Machine, Proc, SpawnSite, Task, TaskState};
pub use gmp_scheduler::Doing;
pub use histogram::Histogram;
#[cfg(feature = "metrics")]
pub use metrics::Metrics;
pub use rates::Rates;
pub use sites::StallSite;
pub(crate) use stalls::StallCallback;
pub use trace::TraceSummary;

use crate::runtime::{Handle, WeakHandle};
use errand::{Errand, Recall};

/// One runtime's diagnostics: the far side of the scheduler's [`Observer`] seam.
pub(crate) struct Diagnostics {
    runtime: WeakHandle,
    reporter: stalls::Reporter,
    pub(crate) sites: sites::Sites,
    pub(crate) rates: rates::Meter,
    pub(crate) poll_time: histogram::Recorder,
    pub(crate) wake_delay: histogram::Recorder,
    tracer: trace::Tracer,
    /// The threads that print to stderr, or `None` after shutdown.
    printers: Mutex<Option<Vec<Errand<()>>>>,
}

impl Diagnostics {
    pub(crate) fn new(runtime: WeakHandle, on_stall: Option<StallCallback>) -> Self {
        Self {
            runtime,
            reporter: stalls::Reporter::new(on_stall),
            sites: sites::Sites::default(),
            rates: rates::Meter::new(),
            poll_time: histogram::Recorder::default(),
            wake_delay: histogram::Recorder::default(),
            tracer: trace::Tracer::default(),
            printers: Mutex::new(Some(Vec::new())),
        }
    }

    /// Starts what `GMP_SCHEDTRACE` and `GMP_TRACE` ask for.
    pub(crate) fn follow_environment(runtime: &Handle) -> io::Result<()> {
        schedtrace::follow_environment(runtime)?;
        trace::follow_environment(runtime)
    }

    /// Waits until `deadline` for the trace to be written and the reports delivered.
    pub(crate) fn stop(&self, deadline: Option<Instant>) {
        let printers = self.printers.lock().take();
        self.tracer.shut_down(deadline);
        self.reporter.shut_down(deadline);
        for printer in printers.into_iter().flatten() {
            printer.finish(deadline);
        }
    }

    fn start_printer(
        &self,
        name: &str,
        body: impl FnOnce(&Recall) + Send + 'static,
    ) -> io::Result<()> {
        let mut printers = self.printers.lock();
        let printers = printers.as_mut().ok_or_else(has_shut_down)?;
        printers.push(Errand::start(name, body)?);
        Ok(())
    }
}

impl Observer for Diagnostics {
    fn stalled(&self, stall: &Stall) {
        let warning = self.sites.began(stall, Instant::now());
        self.reporter.began(stall, warning, &self.runtime);
    }

    fn stall_ended(&self, stall: &Stall) {
        let warning = self.sites.ended(stall, Instant::now());
        self.reporter.ended(stall, warning, &self.runtime);
    }

    fn event(&self, event: Event) {
        self.tracer.record(event);
    }

    fn sampled(&self, proc: usize, measure: Measure, time: Duration, count: u64) {
        match measure {
            Measure::PollTime => self.poll_time.record(proc, time, count),
            Measure::WakeDelay => self.wake_delay.record(proc, time, count),
        }
    }

    fn progressed(&self) {
        if let Some(runtime) = self.runtime.upgrade() {
            self.rates.catch_up(&runtime.scheduler().stats());
        }
    }
}

/// Whether a variable's value asks for nothing.
fn means_off(value: &str) -> bool {
    is_any_of(value, &["", "0", "off", "false", "no"])
}

fn is_any_of(value: &str, words: &[&str]) -> bool {
    (words.iter()).any(|word| word.eq_ignore_ascii_case(value.trim()))
}

fn has_shut_down() -> io::Error {
    io::Error::other("the runtime has shut down")
}

/// Writes to stderr in one piece. Unlike `eprint!`, it survives a closed pipe.
fn print(text: &str) {
    let _nowhere_to_say_so = io::stderr().write_all(text.as_bytes());
}
