//! Builds the pools that an Elasticsearch 7.6 node has by default, and prints their table.
//!
//! ```text
//! cargo run --example elasticsearch_pools         # for this machine
//! cargo run --example elasticsearch_pools -- 16   # for 16 processors
//! ```
//!
//! Threads start only as jobs arrive, so a pool that is never used costs none.

use std::error::Error;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use gmp::pool::{AutoQueue, Builder, Kind, Pool, Pools, sizing};

fn main() -> ExitCode {
    let outcome = processors().and_then(run);
    outcome.map_or_else(
        |error| {
            eprintln!("elasticsearch_pools: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn processors() -> Result<usize, Box<dyn Error>> {
    let Some(argument) = std::env::args_os().nth(1) else {
        return Ok(sizing::processors());
    };
    let count = argument.to_string_lossy().trim().parse::<NonZeroUsize>();
    let problem =
        |_| format!("the one argument is a number of processors, 1 or more, not {argument:?}");
    Ok(count.map_err(problem)?.get())
}

fn run(processors: usize) -> Result<(), Box<dyn Error>> {
    let pools = default_pools(processors)?;

    println!(
        "{:<20} {:<10} {:<10} queue or keep-alive",
        "pool", "kind", "threads"
    );
    for info in pools.info() {
        let (core, max) = (info.core_threads, info.max_threads);
        let (threads, bound) = match (info.kind, info.queue_capacity) {
            (Kind::Scaling, _) => (format!("{core} to {max}"), format!("{:?}", info.keep_alive)),
            (_, Some(jobs)) => (max.to_string(), jobs.to_string()),
            (_, None) => (max.to_string(), "unbounded".to_owned()),
        };
        let kind = format!("{:?}", info.kind);
        println!("{:<20} {kind:<10} {threads:<10} {bound}", info.name);
    }

    let thread = pools.get("search")?.submit(std::thread::current)?.wait()?;
    println!("\nA search ran on {}.", thread.name().unwrap_or_default());

    match pools.terminate(Duration::from_secs(10)) {
        true => Ok(()),
        false => Err("some jobs were still running at the deadline".into()),
    }
}

fn default_pools(p: usize) -> Result<Pools, Box<dyn Error>> {
    const UNBOUNDED: usize = usize::MAX;
    let five_minutes = Duration::from_secs(300);
    let (half_to_5, half_to_10) = (sizing::half(p, 5), sizing::half(p, 10));
    let twice = sizing::times(p, 2, 1, usize::MAX);

    let mut pools = Pools::from_pools([Pool::direct("same")])?;
    for builder in [
        scaling(
            "generic",
            4,
            sizing::times(p, 4, 128, 512),
            Duration::from_secs(30),
        ),
        fixed("write", p, 200),
        fixed("get", p, 1000),
        fixed("analyze", 1, 16),
        fixed("listener", half_to_10, UNBOUNDED),
        fixed("force_merge", 1, UNBOUNDED),
        auto_queue("search", sizing::one_and_a_half(p), 1000, 2000),
        auto_queue("search_throttled", 1, 100, 200),
        scaling("management", 1, 5, five_minutes),
        scaling("flush", 1, half_to_5, five_minutes),
        scaling("warmer", 1, half_to_5, five_minutes),
        scaling("snapshot", 1, half_to_5, five_minutes),
        scaling("refresh", 1, half_to_10, five_minutes),
        scaling("fetch_shard_started", 1, twice, five_minutes),
        scaling("fetch_shard_store", 1, twice, five_minutes),
    ] {
        let thread_name = format!("elasticsearch[node-1][{}][T#{{n}}]", builder.name());
        pools.add(builder.thread_name(thread_name).build()?)?;
    }
    Ok(pools)
}

fn fixed(name: &str, threads: usize, queue: usize) -> Builder {
    Pool::builder(name).threads(threads).queue_capacity(queue)
}

fn scaling(name: &str, core: usize, max: usize, keep_alive: Duration) -> Builder {
    Pool::builder(name)
        .core_threads(core)
        .max_threads(max)
        .keep_alive(keep_alive)
        .grow_before_queueing()
        .unbounded_queue()
}

/// Elasticsearch's lowest bound is also its highest, so that it never moves. This one can fall.
fn auto_queue(name: &str, threads: usize, queue: usize, frame: usize) -> Builder {
    Pool::builder(name).threads(threads).auto_queue(AutoQueue {
        initial: queue,
        min: queue / 10,
        max: queue,
        frame,
        ..AutoQueue::default()
    })
}
