//! Execution traces: the Ms put events in [`buffers`], and a thread takes them out a hundred times a
//! second, makes a [`timeline`] of them and writes that as [`json`].

mod buffers;
mod json;
mod timeline;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use gmp_scheduler::primitives::Mutex;
use gmp_scheduler::{Doing, Event, EventKind};

use super::errand::{Errand, Recall};
use crate::runtime::Handle;
use buffers::{Buffers, Entry, Timed};
use json::Json;
use timeline::Timeline;

const VARIABLE: &str = "GMP_TRACE";

/// How often events go to the file, and so about how much a crash loses.
const ROUND: Duration = Duration::from_millis(10);

/// What [`Handle::stop_trace`] returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceSummary {
    /// The scheduler's events that reached the file.
    pub events: u64,
    /// Those that came faster than they could be written. The trace marks each gap.
    pub dropped: u64,
}

#[derive(Default)]
pub(super) struct Tracer {
    /// Made for the first trace.
    buffers: OnceLock<Buffers>,
    /// Locked for the whole of a start or a stop.
    turn: Mutex<()>,
    /// Never locked while a file is opened or written, so that shutdown keeps its time limit.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    writer: Option<Errand<io::Result<TraceSummary>>>,
    shut_down: bool,
}

impl Tracer {
    #[inline]
    pub(super) fn record(&self, event: Event) {
        if let Some(buffers) = self.buffers.get() {
            buffers.record(event);
        }
    }

    pub(super) fn shut_down(&self, deadline: Option<Instant>) {
        let mut state = self.state.lock();
        state.shut_down = true;
        if let Some(Err(error)) = state.writer.take().and_then(|it| it.finish(deadline)) {
            super::print(&format!("gmp: {error}\n"));
        }
    }
}

impl Handle {
    /// Starts to write an execution trace to `path`, replacing any file there, until
    /// [`stop_trace`](Self::stop_trace) or shutdown. `GMP_TRACE=path` does this from the start.
    ///
    /// The file is Chrome's trace JSON, which [Perfetto](https://ui.perfetto.dev) opens, even if the
    /// process is killed first. It grows by about 250 bytes a poll.
    ///
    /// # Errors
    /// If the file cannot be written, a trace is being taken already, or the runtime has shut down.
    pub fn start_trace(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let (path, tracer) = (path.as_ref().to_owned(), &self.diagnostics().tracer);
        let _turn = tracer.turn.lock();
        let state = tracer.state.lock();
        if state.shut_down {
            return Err(super::has_shut_down());
        }
        if state.writer.is_some() {
            let problem = "this runtime is being traced already";
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, problem));
        }
        drop(state);
        let json = File::create(&path).and_then(Json::begin);
        let json = json.map_err(|error| cannot_write(&path, &error))?;
        let mut state = tracer.state.lock();
        if state.shut_down {
            return Err(super::has_shut_down());
        }
        let session = Session::begin(self.clone(), json);
        let body = move |recall: &Recall| {
            session
                .run(recall)
                .map_err(|error| cannot_write(&path, &error))
        };
        state.writer = Some(Errand::start("gmp-trace", body)?);
        Ok(())
    }

    /// Ends the trace, and blocks until the rest of it is in the file.
    ///
    /// # Errors
    /// If no trace is being taken. Also if a write failed, which ended the trace at that point.
    pub fn stop_trace(&self) -> io::Result<TraceSummary> {
        crate::task::block_in_place(|| {
            let tracer = &self.diagnostics().tracer;
            let _turn = tracer.turn.lock();
            let writer = tracer.state.lock().writer.take();
            let untraced = || io::Error::new(io::ErrorKind::NotFound, "no trace is being taken");
            let written = writer.ok_or_else(untraced)?.finish(None);
            written.unwrap_or_else(|| Err(io::Error::other("the trace's thread panicked")))
        })
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(
        error.kind(),
        format!("cannot write a trace to {path:?}: {error}"),
    )
}

/// One trace. Events are recorded for as long as it exists.
struct Session {
    runtime: Handle,
    timeline: Timeline,
    /// Taken from the buffers, and not yet on the timeline.
    pending: Vec<Timed>,
}

impl Session {
    fn begin(runtime: Handle, json: Json) -> Self {
        let origin = Instant::now();
        buffers_of(&runtime).open();
        runtime.scheduler().set_traced(true);
        // A poll that is stuck already would otherwise never show.
        let under_way = runtime.scheduler().machines().into_iter().filter_map(|it| {
            let Doing::Polling(task) = it.doing else {
                return None;
            };
            let (machine, proc) = (it.number, it.proc.map(|proc| proc as u32));
            let entry = match proc {
                Some(proc) => Entry::Event(Event {
                    proc,
                    machine,
                    kind: EventKind::Poll(task),
                }),
                None => Entry::WithoutProc { machine, task },
            };
            Some((origin, entry))
        });
        Self {
            pending: under_way.collect(),
            timeline: Timeline::new(json, origin),
            runtime,
        }
    }

    fn run(mut self, recall: &Recall) -> io::Result<TraceSummary> {
        let mut spare = Vec::new();
        loop {
            let goes_on = recall.sleep(ROUND);
            // The buffers are emptied one after another, so only up to now is everything in hand.
            let horizon = Instant::now();
            buffers_of(&self.runtime).collect(&mut spare, &mut self.pending);
            self.pending.sort_by_key(|&(at, _)| at);
            let complete = self.pending.partition_point(|&(at, _)| at <= horizon);
            for (at, entry) in self.pending.drain(..complete) {
                self.timeline.add(at, entry)?;
            }
            match goes_on {
                true => self.timeline.publish()?,
                false => return self.timeline.end(horizon),
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.runtime.scheduler().set_traced(false);
        buffers_of(&self.runtime).close();
    }
}

fn buffers_of(runtime: &Handle) -> &Buffers {
    runtime
        .diagnostics()
        .tracer
        .buffers
        .get_or_init(Buffers::new)
}

/// A process's first runtime gets the path as it is. The next gets `trace.2.json` for `trace.json`.
pub(super) fn follow_environment(runtime: &Handle) -> io::Result<()> {
    static TRACED: std::sync::Mutex<u64> = std::sync::Mutex::new(0);

    let value = std::env::var_os(VARIABLE).unwrap_or_default();
    if super::means_off(&value.to_string_lossy()) {
        return Ok(());
    }
    if super::is_any_of(&value.to_string_lossy(), &["1", "on", "true", "yes"]) {
        let problem = format!("{VARIABLE} is {value:?}, but must be a path such as trace.json");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    }
    let mut path = value
        .to_str()
        .map_or_else(|| PathBuf::from(&value), |text| text.trim().into());
    let mut traced = TRACED
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner);
    if *traced > 0 {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!(".{}", *traced + 1));
        if let Some(extension) = path.extension() {
            name.extend([".".as_ref(), extension]);
        }
        path.set_file_name(name);
    }
    runtime.start_trace(path).map_err(|error| {
        io::Error::new(error.kind(), format!("{VARIABLE} is {value:?}: {error}"))
    })?;
    *traced += 1;
    Ok(())
}
