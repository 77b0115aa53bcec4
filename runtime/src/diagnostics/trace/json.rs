//! Chrome's trace format: a JSON array of records, whose closing bracket may be missing.
//!
//! A write that is cut short, by `SIGKILL` or a full disk, ends on a page of the file. So no record
//! lies across two pages, and whatever is left can be read.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, Write as _};
use std::time::Duration;

use gmp_scheduler::{MAX_PROCS, TaskInfo};
use json_writer::{JSONObjectWriter, JSONWriter, JSONWriterValue};

const PAGE: usize = 4096;
/// Characters kept of a name or a path. Two of them fit a page however they are escaped.
const MAX_TEXT: usize = 256;
const WRITE_SIZE: usize = 64 * PAGE;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lane {
    P(u32),
    M(u32),
}

impl Lane {
    /// The process and thread that stand for it. Viewers take 0 for the kernel's idle thread.
    fn ids(self) -> (u32, u32) {
        match self {
            Self::P(proc) => (1, 1000 + proc),
            Self::M(machine) => (2, machine.wrapping_add(10_000)),
        }
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::P(proc) if proc as usize == MAX_PROCS => f.write_str("reserve P"),
            Self::P(proc) => write!(f, "P{proc}"),
            Self::M(machine) => write!(f, "M{machine}"),
        }
    }
}

/// A slice, or one end of it.
pub(super) enum Span {
    Whole(Duration, Duration),
    From(Duration),
    Until(Duration),
}

struct Micros(Duration);

impl JSONWriterValue for Micros {
    fn write_json<W: JSONWriter>(self, writer: &mut W) {
        (self.0.as_nanos() as u64 as f64 / 1000.0).write_json(writer);
    }
}

/// A string for Perfetto, which shows an escaped slash with its backslash and stops at a NUL.
struct Text<'a>(&'a str);

impl JSONWriterValue for Text<'_> {
    fn write_json<W: JSONWriter>(self, writer: &mut W) {
        for (place, part) in self.0.split('/').enumerate() {
            writer.json_fragment(if place == 0 { "\"" } else { "/" });
            match part.contains('\0') {
                true => writer.json_string_part(&part.replace('\0', "\u{FFFD}")),
                false => writer.json_string_part(part),
            }
        }
        writer.json_fragment("\"");
    }
}

pub(super) struct Json {
    file: File,
    /// How much has gone to the file.
    written: u64,
    text: String,
    /// Scratch space.
    site: String,
}

impl Json {
    pub(super) fn begin(file: File) -> io::Result<Self> {
        let mut json = Self {
            file,
            written: 0,
            text: String::new(),
            site: String::new(),
        };
        json.describe(Lane::P(0), "process_name", "Ps");
        json.describe(Lane::M(0), "process_name", "Ms");
        json.flush().map(|()| json)
    }

    pub(super) fn name_lane(&mut self, lane: Lane) {
        self.describe(lane, "thread_name", &lane.to_string());
    }

    fn describe(&mut self, lane: Lane, what: &str, name: &str) {
        self.record(lane, "M", what, |record| {
            record.object("args").value("name", name)
        });
    }

    pub(super) fn slice(&mut self, lane: Lane, span: Span, task: &TaskInfo) {
        let mut site = std::mem::take(&mut self.site);
        site.clear();
        let (file, line) = (task.spawned_at.file(), task.spawned_at.line());
        write!(site, "{}:{line}", clipped(file)).expect("a string takes anything");
        let (phase, at, length) = match span {
            Span::Whole(began, ended) => ("X", began, Some(ended - began)),
            Span::From(began) => ("B", began, None),
            Span::Until(ended) => ("E", ended, None),
        };
        self.record(
            lane,
            phase,
            task.name.as_deref().map_or(&site, clipped),
            |record| {
                record.value("ts", Micros(at));
                if let Some(length) = length {
                    record.value("dur", Micros(length));
                }
                let mut details = record.object("args");
                details.value("task", task.id.as_u64() as f64);
                if task.name.is_some() {
                    details.value("spawned_at", Text(&site));
                }
            },
        );
        self.site = site;
    }

    pub(super) fn mark(&mut self, lane: Lane, at: Duration, name: &str, details: &[(&str, &str)]) {
        self.record(lane, "i", name, |record| {
            record.value("ts", Micros(at));
            record.value("s", "t");
            let mut object = record.object("args");
            (details.iter()).for_each(|&(key, value)| object.value(key, value));
        });
    }

    fn record(
        &mut self,
        lane: Lane,
        phase: &str,
        name: &str,
        rest: impl FnOnce(&mut JSONObjectWriter<'_, String>),
    ) {
        let start = self.text.len();
        let offset = self.written + start as u64;
        self.text.push_str(if offset == 0 { "[\n" } else { ",\n" });
        let (process, thread) = lane.ids();
        let mut record = JSONObjectWriter::new(&mut self.text);
        record.value("ph", phase);
        record.value("pid", process);
        record.value("tid", thread);
        record.value("name", Text(name));
        rest(&mut record);
        record.end();
        let room = PAGE - (offset % PAGE as u64) as usize;
        if self.text.len() - start > room {
            self.text.insert_str(start, &" ".repeat(room));
        }
    }

    pub(super) fn flush_if_full(&mut self) -> io::Result<()> {
        match self.text.len() < WRITE_SIZE {
            true => Ok(()),
            false => self.flush(),
        }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(self.text.as_bytes())?;
        self.written += self.text.len() as u64;
        self.text.clear();
        Ok(())
    }

    pub(super) fn end(&mut self) -> io::Result<()> {
        self.text.push_str("\n]\n");
        self.flush()
    }
}

fn clipped(text: &str) -> &str {
    if text.len() <= MAX_TEXT {
        return text;
    }
    (text.char_indices().nth(MAX_TEXT)).map_or(text, |(end, _)| &text[..end])
}
