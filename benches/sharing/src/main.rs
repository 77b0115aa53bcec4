//! Counts, for each operation of each scene, the writes to cache lines that Ps share, and prints
//! the table that `docs/scale.md` explains. `checks/sharing` builds it with the calls that it counts.

mod hooks;
mod lines;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{env, thread};

use gmp_sharing::{SCENES, play};

use crate::lines::Line;

/// How many Ps are busy, of how many.
const SHAPES: [(usize, usize); 4] = [(2, 2), (1, 2), (8, 8), (2, 64)];
/// A line's writer is named if it is reached this often for each operation.
const WORTH_NAMING: f64 = 0.005;

/// ORDERING: Relaxed; it guards no data.
static PLAYING: AtomicBool = AtomicBool::new(false);

fn tally() -> bool {
    hooks::record(|record| record.operations += 1);
    PLAYING.load(Relaxed)
}

fn watch() {
    thread::sleep(Duration::from_millis(50));
    hooks::RECORDING.store(true, Relaxed);
    thread::sleep(Duration::from_millis(400));
    hooks::RECORDING.store(false, Relaxed);
    PLAYING.store(false, Relaxed);
}

fn main() {
    let filter = env::args().nth(1).unwrap_or_default().to_lowercase();
    println!("| Scene | Busy Ps | Operations | Reads | Writes | Foreign | On one line | False |");
    println!("|---|---|--:|--:|--:|--:|---|---|");
    for &(name, scene) in SCENES.iter().filter(|(name, _)| name.contains(&filter)) {
        for (busy, procs) in SHAPES {
            PLAYING.store(true, Relaxed);
            play(scene, busy, procs, tally, watch);
            println!("| {name} | {busy} of {procs} | {} |", figures());
        }
    }
}

fn figures() -> String {
    let records = hooks::take_records();
    let lines = lines::lines(&records);
    assert!(!lines.is_empty(), "nothing was counted: use checks/sharing");
    let operations: u64 = records.iter().map(|record| record.operations).sum();
    let each = |count: u64| count as f64 / operations as f64;
    let total = |count: fn(&Line<'_>) -> u64| each(lines.iter().map(count).sum());
    let worst = |count: fn(&Line<'_>) -> u64| {
        let line = lines.iter().max_by_key(|line| count(line));
        let line = line.expect("there are lines");
        let figure = each(count(line));
        match (figure >= WORTH_NAMING).then(|| line.writer()).flatten() {
            Some(writer) => format!("{figure:.3} {writer}"),
            None => format!("{figure:.3}"),
        }
    };
    format!(
        "{operations} | {:.0} | {:.0} | {:.3} | {} | {}",
        total(|line| line.reads),
        total(|line| line.writes),
        total(|line| line.foreign_writes),
        worst(|line| line.foreign_writes),
        worst(|line| line.false_misses),
    )
}
