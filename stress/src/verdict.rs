//! The checks, and how a run fails.

use std::backtrace::Backtrace;
use std::fmt::Display;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use gmp::runtime::Handle;

use crate::ledger::Count;
use crate::plan::Plan;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// A future or a value was never dropped.
    Leaked,
    DroppedTwice,
    /// A message was sent and did not arrive.
    Lost,
    /// A message arrived twice, or although its send had failed.
    Duplicated,
    /// A result, an error or an order was not the promised one.
    Wrong,
    /// Something panicked that was not meant to.
    Panic,
    Hang,
    Threads,
    Descriptors,
    Memory,
}

const NAMES: [(Check, &str); 10] = [
    (Check::Leaked, "leaked"),
    (Check::DroppedTwice, "dropped-twice"),
    (Check::Lost, "lost"),
    (Check::Duplicated, "duplicated"),
    (Check::Wrong, "wrong"),
    (Check::Panic, "panic"),
    (Check::Hang, "hang"),
    (Check::Threads, "threads"),
    (Check::Descriptors, "descriptors"),
    (Check::Memory, "memory"),
];

impl FromStr for Check {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = (NAMES.iter()).find(|(_, name)| name.eq_ignore_ascii_case(text.trim()));
        named.map(|&(check, _)| check).ok_or("no such check")
    }
}

/// The round in progress and, while it has one, its runtime.
static CURRENT: Mutex<Option<(Plan, Option<Handle>)>> = Mutex::new(None);

/// Sets what a failure reports on.
pub fn report_on(plan: Plan, runtime: Option<Handle>) {
    let _previous = CURRENT.lock().unwrap().replace((plan, runtime));
}

/// Reports, and ends the process with status 1.
pub fn fail(check: Check, detail: impl Display) -> ! {
    // Held to the end, so that only the first failure is reported.
    let current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
    let name = NAMES.iter().find(|(named, _)| *named == check);
    eprintln!("FAILED {}: {detail}", name.map_or("", |(_, name)| name));
    if let Some((plan, runtime)) = &*current {
        let Plan { seed, procs, .. } = plan;
        let handoff = format!("{:?}", plan.handoff).to_lowercase();
        let scarce = if plan.scarce { " --scarce" } else { "" };
        eprintln!("again with: --seed {seed} --procs {procs} --handoff {handoff}{scarce} --repeat");
        eprintln!("{plan:?}");
        runtime.iter().cloned().for_each(print_stats);
    }
    std::process::exit(1)
}

/// On another thread, since whatever failed may hold a lock that the statistics need.
fn print_stats(runtime: Handle) {
    let (printed, wait) = mpsc::channel::<()>();
    let _ = thread::Builder::new().spawn(move || {
        eprintln!("{:?}", runtime.stats());
        eprintln!("blocking: {:?}", runtime.blocking_stats());
        drop(printed);
    });
    let _ = wait.recv_timeout(Duration::from_secs(10));
}

#[track_caller]
pub fn ensure(holds: bool, promise: &str) {
    if !holds {
        let site = std::panic::Location::caller();
        fail(
            Check::Wrong,
            format_args!("expected that {promise} ({site})"),
        );
    }
}

/// Makes any panic a failure, even one that the runtime would contain. Scenes panic by
/// `resume_unwind`, which skips the hook.
pub fn fail_on_panic(scarce: bool) {
    std::panic::set_hook(Box::new(move |panic| {
        if !(scarce && panic.to_string().contains(NO_THREAD)) {
            let trace = Backtrace::capture();
            fail(Check::Panic, format_args!("{panic}\n{trace}"));
        }
    }));
}

/// What gmp says of a job for which the system has no thread.
pub const NO_THREAD: &str = "could not start a thread";

/// A time limit that counts only its own naps, so a process that was stopped has not used it up.
pub struct Patience {
    left: Duration,
    nap: Duration,
}

impl Patience {
    pub fn new(limit: Duration) -> Self {
        let nap = Duration::from_micros(50);
        Self { left: limit, nap }
    }

    /// Sleeps a little, and says whether there was time left for that.
    pub fn nap(&mut self) -> bool {
        thread::sleep(self.nap);
        self.left = self.left.saturating_sub(self.nap);
        self.nap = (self.nap * 2).min(Duration::from_millis(2));
        !self.left.is_zero()
    }
}

/// How often [`settle`] has found a problem. While this grows, a wait with a limit is under way.
pub static UNSETTLED: Count = Count::new();

/// Waits until there is no `problem`, and fails if it outlasts `limit`.
pub fn settle(check: Check, limit: Duration, problem: impl Fn() -> Option<String>) {
    let mut patience = Patience::new(limit);
    while let Some(problem) = problem() {
        UNSETTLED.add(1);
        if !patience.nap() {
            fail(check, problem);
        }
    }
}
