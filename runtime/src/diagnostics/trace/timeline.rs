//! From events in order of time to slices and marks on lanes.
//!
//! A poll is a slice on its M's lane and on its P's. A hand-off ends the one on the P's lane, while
//! the other goes on.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use gmp_scheduler::{Event, EventKind, TaskInfo};

use super::TraceSummary;
use super::buffers::Entry;
use super::json::{Json, Lane, Span};

pub(super) struct Timeline {
    json: Json,
    origin: Instant,
    /// Every lane that has been named, and the poll that is going on in it.
    lanes: BTreeMap<Lane, Option<Poll>>,
    summary: TraceSummary,
}

struct Poll {
    task: TaskInfo,
    began: Duration,
    /// The poll's other lane.
    twin: Option<Lane>,
    /// Whether the file has its beginning already.
    published: bool,
}

impl Timeline {
    pub(super) fn new(json: Json, origin: Instant) -> Self {
        Self {
            json,
            origin,
            lanes: BTreeMap::new(),
            summary: TraceSummary::default(),
        }
    }

    pub(super) fn add(&mut self, at: Instant, entry: Entry) -> io::Result<()> {
        let at = at - self.origin;
        match entry {
            Entry::Event(event) => self.event(at, event),
            Entry::WithoutProc { machine, task } => self.begin(Lane::M(machine), None, at, task),
            Entry::Gap { proc, dropped } => {
                self.summary.dropped += dropped;
                let proc = Lane::P(proc);
                if let Some(machine) = self.finish(proc, at) {
                    self.finish(machine, at);
                }
                self.mark(
                    proc,
                    at,
                    "events dropped",
                    &[("count", &dropped.to_string())],
                );
            }
        }
        self.json.flush_if_full()
    }

    fn event(&mut self, at: Duration, event: Event) {
        self.summary.events += 1;
        let (proc, machine) = (Lane::P(event.proc), Lane::M(event.machine));
        match event.kind {
            EventKind::Poll(task) => {
                self.begin(proc, Some(machine), at, task.clone());
                self.begin(machine, Some(proc), at, task);
            }
            EventKind::Pause => self.pause(proc, machine, at),
            EventKind::Park => {
                self.pause(proc, machine, at);
                self.mark(proc, at, "park", &[]);
            }
            EventKind::Steal { victim, tasks } => {
                let from =
                    victim.map_or("a P just handed off".into(), |it| Lane::P(it).to_string());
                self.mark(
                    proc,
                    at,
                    "steal",
                    &[("from", &from), ("tasks", &tasks.to_string())],
                );
            }
            EventKind::HandOff { to } => {
                self.finish(proc, at);
                let [of, from, heir] = [proc, machine, Lane::M(to)].map(|lane| lane.to_string());
                for lane in [proc, Lane::M(to)] {
                    self.mark(
                        lane,
                        at,
                        "hand-off",
                        &[("of", &of), ("from", &from), ("to", &heir)],
                    );
                }
            }
        }
    }

    fn pause(&mut self, proc: Lane, machine: Lane, at: Duration) {
        self.finish(machine, at);
        // The P may be another M's by now.
        if self
            .lane(proc)
            .as_ref()
            .is_some_and(|poll| poll.twin == Some(machine))
        {
            self.finish(proc, at);
        }
    }

    fn lane(&mut self, lane: Lane) -> &mut Option<Poll> {
        self.lanes.entry(lane).or_insert_with(|| {
            self.json.name_lane(lane);
            None
        })
    }

    fn begin(&mut self, lane: Lane, twin: Option<Lane>, began: Duration, task: TaskInfo) {
        self.finish(lane, began);
        *self.lane(lane) = Some(Poll {
            task,
            began,
            twin,
            published: false,
        });
    }

    /// Ends any poll on `lane`, and returns its other lane.
    fn finish(&mut self, lane: Lane, at: Duration) -> Option<Lane> {
        let poll = self.lane(lane).take()?;
        let span = match poll.published {
            true => Span::Until(at),
            false => Span::Whole(poll.began, at),
        };
        self.json.slice(lane, span, &poll.task);
        poll.twin
    }

    fn mark(&mut self, lane: Lane, at: Duration, name: &str, details: &[(&str, &str)]) {
        self.lane(lane);
        self.json.mark(lane, at, name, details);
    }

    /// Writes out all there is, with the polls that are going on: one of them may never end.
    pub(super) fn publish(&mut self) -> io::Result<()> {
        for (&lane, poll) in &mut self.lanes {
            if let Some(poll) = poll.as_mut().filter(|poll| !poll.published) {
                poll.published = true;
                self.json.slice(lane, Span::From(poll.began), &poll.task);
            }
        }
        self.json.flush()
    }

    pub(super) fn end(&mut self, at: Instant) -> io::Result<TraceSummary> {
        for lane in Vec::from_iter(self.lanes.keys().copied()) {
            self.finish(lane, at - self.origin);
        }
        self.json.end().map(|()| self.summary)
    }
}
