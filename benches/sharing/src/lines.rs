//! From the threads' records to what happened on each cache line.
//!
//! A line's *owner* is whoever wrote it most. Stacks belong to threads, and rings to Ps, which change
//! threads. So a line is counted both ways, and the lower count stands.

use std::collections::BTreeMap;

use crate::hooks::{Record, Use};

const LINE: usize = 64;

/// What one thread did to one word while it held one P.
struct Touch<'a> {
    word: usize,
    thread: usize,
    proc: Option<usize>,
    used: &'a Use,
}

/// One cache line.
pub struct Line<'a> {
    pub reads: u64,
    pub writes: u64,
    /// Writes by others than the owner.
    pub foreign_writes: u64,
    /// The most reads by others, of words that nobody wrote, that a write can have made miss.
    pub false_misses: u64,
    most_written: &'a Use,
}

impl<'a> Line<'a> {
    fn of(touches: &[Touch<'a>]) -> Self {
        let writes = touches.iter().map(|touch| touch.used.writes).sum();
        let is_written = |word| touches.iter().any(|t| t.word == word && t.used.writes > 0);
        let count = |who: fn(&Touch<'_>) -> Result<usize, usize>| {
            let mut by_writer = BTreeMap::<_, u64>::new();
            for touch in touches {
                *by_writer.entry(who(touch)).or_default() += touch.used.writes;
            }
            let owner = by_writer.into_iter().max_by_key(|&(_, writes)| writes);
            let (owner, own_writes) = owner.expect("the line was touched");
            let bystanders = (touches.iter()).filter(|t| who(t) != owner && !is_written(t.word));
            let reads: u64 = bystanders.map(|touch| touch.used.reads).sum();
            (writes - own_writes, reads.min(writes))
        };
        let (by_thread, by_proc) = (count(|t| Err(t.thread)), count(|t| t.proc.ok_or(t.thread)));
        let uses = || touches.iter().map(|touch| touch.used);
        Self {
            reads: uses().map(|used| used.reads).sum(),
            writes,
            foreign_writes: by_thread.0.min(by_proc.0),
            false_misses: by_thread.1.min(by_proc.1),
            most_written: (uses().max_by_key(|used| used.writes)).expect("the line was touched"),
        }
    }

    /// The place in gmp's source that writes it most, if it is written often.
    pub fn writer(&self) -> Option<String> {
        let frames = self.most_written.writer.as_ref()?.to_string();
        let mut places = frames.lines().filter_map(|line| {
            let start = line
                .find("/scheduler/src/")
                .or(line.find("/runtime/src/"))?;
            Some(line[start + 1..].rsplit_once(':')?.0)
        });
        let is_wrapper = |place: &str| place.contains("primitives") || place.contains("/lock.rs");
        places.find(|place| !is_wrapper(place)).map(str::to_owned)
    }
}

/// Every line that was touched.
pub fn lines(records: &[Record]) -> Vec<Line<'_>> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for (thread, record) in records.iter().enumerate() {
        for (&(word, proc), used) in &record.words {
            lines.entry(word / LINE).or_default().push(Touch {
                word,
                thread,
                proc,
                used,
            });
        }
    }
    lines.values().map(|touches| Line::of(touches)).collect()
}
