//! Counts the lines, words and bytes of a directory tree, with a task per file.
//!
//! ```text
//! cargo run --release --example word_count -- [DIR]
//! ```
//!
//! The tasks call `std::fs` directly: if one waits for the disk, its P goes to another thread.
//! Counts follow `wc` in the C locale. Symbolic links inside the tree are not followed.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use gmp::runtime::{Runtime, Stats};
use gmp::task::JoinHandle;

#[derive(Clone, Copy, Default)]
struct Totals {
    lines: u64,
    words: u64,
    bytes: u64,
    files: u64,
    unreadable: u64,
}

impl AddAssign for Totals {
    fn add_assign(&mut self, more: Self) {
        self.lines += more.lines;
        self.words += more.words;
        self.bytes += more.bytes;
        self.files += more.files;
        self.unreadable += more.unreadable;
    }
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("word_count: {error}");
        ExitCode::from(2)
    })
}

fn run() -> io::Result<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let root = PathBuf::from(arguments.next().unwrap_or_else(|| ".".into()));
    if arguments.next().is_some() || matches!(root.to_str(), Some("-h" | "--help")) {
        return Err(io::Error::other("usage: word_count [DIR]"));
    }

    let runtime = Runtime::new()?;
    let start = Instant::now();
    let totals = runtime.block_on(async {
        match root.is_dir() {
            true => spawn_directory(root).await,
            false => spawn_file(root).await,
        }
    })?;

    let Totals {
        lines,
        words,
        bytes,
        files,
        unreadable,
    } = totals;
    let mut out = io::stdout().lock();
    writeln!(out, "{lines} lines, {words} words, {bytes} bytes")?;
    let elapsed = start.elapsed();
    writeln!(
        out,
        "{files} files read, {unreadable} unreadable, in {elapsed:.1?}\n"
    )?;
    print_spread(&mut out, &runtime.handle().stats())?;
    Ok(ExitCode::from(u8::from(unreadable > 0)))
}

fn spawn_directory(path: PathBuf) -> JoinHandle<Totals> {
    gmp::spawn(async move {
        let mut tasks = Vec::new();
        let mut totals = Totals::default();
        if let Err(error) = spawn_entries(&path, &mut tasks) {
            totals += unreadable(&path, &error);
        }
        for task in tasks {
            totals += task.await.expect("counting does not panic");
        }
        totals
    })
}

fn spawn_entries(directory: &Path, tasks: &mut Vec<JoinHandle<Totals>>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => tasks.push(spawn_directory(entry.path())),
            // Links, and pipes and devices, which may never end.
            Ok(kind) if !kind.is_file() => {}
            // If its type cannot be read, opening it will say why.
            Ok(_) | Err(_) => tasks.push(spawn_file(entry.path())),
        }
    }
    Ok(())
}

fn spawn_file(path: PathBuf) -> JoinHandle<Totals> {
    gmp::spawn(async move { count(&path).unwrap_or_else(|error| unreadable(&path, &error)) })
}

fn unreadable(path: &Path, error: &io::Error) -> Totals {
    eprintln!("word_count: {path:?}: {error}");
    Totals {
        unreadable: 1,
        ..Totals::default()
    }
}

fn count(path: &Path) -> io::Result<Totals> {
    let mut file = File::open(path)?;
    let mut totals = Totals {
        files: 1,
        ..Totals::default()
    };
    let mut in_word = false;
    let mut buffer = [0; 32 << 10];
    loop {
        let chunk = match file.read(&mut buffer) {
            Ok(0) => return Ok(totals),
            Ok(read) => &buffer[..read],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        totals.bytes += chunk.len() as u64;
        totals.lines += chunk.iter().filter(|&&byte| byte == b'\n').count() as u64;
        for &byte in chunk {
            // A printable byte starts a word and white space ends it. Any other does neither.
            let printable = byte.is_ascii_graphic();
            let space = matches!(byte, b' ' | b'\t'..=b'\r');
            totals.words += u64::from(printable & !in_word);
            in_word = printable | (in_word & !space);
        }
    }
}

fn print_spread(out: &mut impl Write, stats: &Stats) -> io::Result<()> {
    let all_polls = stats.total().polls.max(1) as f64;
    writeln!(
        out,
        "    P    polls  share   spawns   stolen  from global  hand-offs"
    )?;
    let numbered = (stats.procs.iter().enumerate()).map(|(id, proc)| (id.to_string(), proc));
    let reserve = (stats.other_procs.polls > 0).then(|| ("extra".into(), &stats.other_procs));
    for (name, proc) in numbered.chain(reserve) {
        writeln!(
            out,
            "{name:>5} {:>8} {:>5.0}% {:>8} {:>8} {:>12} {:>10}",
            proc.polls,
            100.0 * proc.polls as f64 / all_polls,
            proc.spawns,
            proc.stolen_tasks,
            proc.global_takes,
            proc.handoffs,
        )?;
    }
    Ok(())
}
