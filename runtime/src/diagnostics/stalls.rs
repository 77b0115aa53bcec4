//! Carrying stall reports from sysmon, which must never wait, to users' code, which may. A
//! `tracing` subscriber is users' code too.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use gmp_scheduler::primitives::Mutex;
use gmp_scheduler::{Stall, contain_panic};

use super::errand::{Errand, Recall};
use super::sites::Warning;
use crate::runtime::{Handle, WeakHandle, claim_thread};

pub(crate) type StallCallback = Arc<dyn Fn(&Stall) + Send + Sync>;

/// How many reports may wait for a slow callback or subscriber.
const BACKLOG: usize = 1024;

pub(super) struct Reporter {
    /// Absent after shutdown.
    line: Mutex<Option<Line>>,
}

struct Line {
    callback: Option<StallCallback>,
    reports: Arc<Mutex<VecDeque<Report>>>,
    /// Started by the first report.
    thread: Option<Errand<()>>,
}

enum Report {
    Call(StallCallback, Stall),
    Warn(&'static str, Stall, Warning),
}

impl Reporter {
    pub(super) fn new(callback: Option<StallCallback>) -> Self {
        let line = Mutex::new(Some(Line {
            callback,
            reports: Arc::default(),
            thread: None,
        }));
        Self { line }
    }

    pub(super) fn began(&self, stall: &Stall, warning: Option<Warning>, runtime: &WeakHandle) {
        self.send(runtime, |callback| match callback {
            Some(callback) => Some(Report::Call(callback.clone(), stall.clone())),
            None => Some(Report::Warn("stall", stall.clone(), warning?)),
        });
    }

    pub(super) fn ended(&self, stall: &Stall, warning: Option<Warning>, runtime: &WeakHandle) {
        self.send(runtime, |callback| match callback {
            Some(_) => None,
            None => Some(Report::Warn("stall ended", stall.clone(), warning?)),
        });
    }

    fn send(
        &self,
        runtime: &WeakHandle,
        report: impl FnOnce(Option<&StallCallback>) -> Option<Report>,
    ) {
        let Some(line) = &mut *self.line.lock() else {
            return;
        };
        let mut reports = line.reports.lock();
        if reports.len() < BACKLOG {
            reports.extend(report(line.callback.as_ref()));
        }
        if reports.is_empty() {
            return;
        }
        drop(reports);
        match (&line.thread, runtime.upgrade()) {
            (Some(thread), _) => thread.unpark(),
            // If the system refuses, the report waits for the next one's attempt.
            (None, Some(runtime)) => {
                let reports = line.reports.clone();
                let body = move |recall: &Recall| deliver(&runtime, &reports, recall);
                line.thread = Errand::start("gmp-stalls", body).ok();
            }
            (None, None) => {}
        }
    }

    /// Waits until `deadline` for the reports so far to be delivered.
    pub(super) fn shut_down(&self, deadline: Option<Instant>) {
        let line = self.line.lock().take();
        if let Some(thread) = line.and_then(|line| line.thread) {
            thread.finish(deadline);
        }
    }
}

fn deliver(runtime: &Handle, reports: &Mutex<VecDeque<Report>>, recall: &Recall) {
    claim_thread(runtime);
    let _current = runtime.enter();
    loop {
        let last_round = recall.has_come();
        let report = reports.lock().pop_front();
        match report {
            Some(report) => contain_panic(|| match report {
                Report::Call(callback, stall) => callback(&stall),
                Report::Warn(headline, stall, warning) => warn(headline, &stall, warning),
            }),
            None if last_round => return,
            None => thread::park(),
        }
    }
}

fn warn(headline: &str, stall: &Stall, Warning { suppressed }: Warning) {
    let task = stall.task.as_ref();
    tracing::warn!(
        target: "gmp::stall",
        task_id = task.map(|task| task.id.as_u64()),
        task_name = task.and_then(|task| task.name.as_deref()),
        spawned_at = task.map(|task| tracing::field::display(task.spawned_at)),
        duration_ms = stall.duration.as_millis() as u64,
        kind = %stall.kind,
        handed_off = stall.handed_off,
        out_of_threads = stall.out_of_threads.then_some(true),
        suppressed,
        "{headline}"
    );
}
