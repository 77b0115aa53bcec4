//! Carrying stall reports from sysmon, which must never wait, to users' code, which may.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use gmp_scheduler::primitives::Mutex;
use gmp_scheduler::{Observer, Stall, contain_panic};

use super::handle::WeakHandle;
use super::host::ThreadSettings;

pub(super) type StallCallback = Arc<dyn Fn(&Stall) + Send + Sync>;

/// How many reports may wait for a slow callback.
const BACKLOG: usize = 1024;

pub(super) struct StallReporter {
    runtime: WeakHandle,
    /// Absent if nobody listens, or after shutdown.
    line: Mutex<Option<Line>>,
}

struct Line {
    callback: StallCallback,
    reports: SyncSender<Stall>,
    inbox: Arc<Mutex<Receiver<Stall>>>,
    /// Started by the first report. The channel closes as it ends.
    thread: Option<(JoinHandle<()>, Receiver<()>)>,
}

impl StallReporter {
    pub(super) fn new(runtime: WeakHandle, callback: Option<StallCallback>) -> Self {
        let line = Mutex::new(callback.map(|callback| {
            let (reports, inbox) = mpsc::sync_channel(BACKLOG);
            Line {
                callback,
                reports,
                inbox: Arc::new(Mutex::new(inbox)),
                thread: None,
            }
        }));
        Self { runtime, line }
    }

    /// Waits up to `limit` for the reports so far to be delivered.
    pub(super) fn stop(&self, limit: Option<Duration>) {
        let line = self.line.lock().take();
        if let Some((thread, ended)) = line.and_then(|line| line.thread)
            && thread.thread().id() != thread::current().id()
            && ended.recv_timeout(limit.unwrap_or(Duration::MAX)) != Err(RecvTimeoutError::Timeout)
        {
            let _ = thread.join();
        }
    }

    fn start(&self, line: &Line) -> Option<(JoinHandle<()>, Receiver<()>)> {
        let (callback, inbox) = (line.callback.clone(), line.inbox.clone());
        let (running, ended) = mpsc::channel();
        let settings = ThreadSettings {
            name: "gmp-stalls".into(),
            ..ThreadSettings::default()
        };
        let started = settings.spawn(self.runtime.upgrade()?, move || {
            let _running = running;
            for stall in inbox.lock().iter() {
                contain_panic(|| callback(&stall));
            }
        });
        Some((started.ok()?, ended))
    }
}

impl Observer for StallReporter {
    fn stalled(&self, stall: &Stall) {
        if let Some(line) = &mut *self.line.lock() {
            let _dropped_if_full = line.reports.try_send(stall.clone());
            // If the system refuses, the report waits for the next one's attempt.
            if line.thread.is_none() {
                line.thread = self.start(line);
            }
        }
    }
}
