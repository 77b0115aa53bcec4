//! A service with one slow dependency: its pool sheds load, and the other stays responsive.
//!
//! ```text
//! cargo run --release --example overload
//! ```
//!
//! Reports arrive five times as fast as their database can answer, and look-ups are quick. The same
//! traffic is served twice: from one pool with an unbounded queue, as `spawn_blocking` would at its
//! cap, and then from a bounded pool for each.

use std::error::Error;
use std::thread;

use gmp::pool::{JobError, Pool, Pools};
use gmp::task::JoinSet;
use gmp::time::{Duration, Instant, interval};

const REQUESTS: usize = 200;
const BETWEEN_REQUESTS: Duration = Duration::from_millis(2);
const REPORT_TAKES: Duration = Duration::from_millis(40);
const LOOK_UP_TAKES: Duration = Duration::from_micros(200);

#[gmp::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let pools = Pools::from_pools([
        Pool::builder("shared")
            .threads(6)
            .unbounded_queue()
            .build()?,
        // A full queue is two reports for each thread, so no report waits much over 80 ms.
        Pool::fixed("reports", 4, 8)?,
        Pool::fixed("look-ups", 2, 200)?,
    ])?;

    println!("One pool for everything:");
    serve(pools.get("shared")?, pools.get("shared")?).await?;
    println!("A bounded pool for each:");
    serve(pools.get("reports")?, pools.get("look-ups")?).await?;

    println!("What the pools saw:");
    for (name, stats) in pools.stats() {
        println!(
            "  {name:<9} {:>3} completed, {:>3} rejected, mean wait in the queue {:.1?}",
            stats.completed, stats.rejected, stats.recent.mean_queue_delay
        );
    }
    pools.terminate(Duration::from_secs(5));
    Ok(())
}

async fn serve(reports: &Pool, look_ups: &Pool) -> Result<(), JobError> {
    let (reports, look_ups) = gmp::try_join!(
        traffic(reports, REPORT_TAKES),
        traffic(look_ups, LOOK_UP_TAKES)
    )?;
    summarise("reports", reports);
    summarise("look-ups", look_ups);
    Ok(())
}

/// Sends requests at a steady rate, and returns the latency of those that were answered.
async fn traffic(pool: &Pool, takes: Duration) -> Result<Vec<Duration>, JobError> {
    let (mut arrivals, mut requests) = (interval(BETWEEN_REQUESTS), JoinSet::new());
    for _ in 0..REQUESTS {
        arrivals.tick().await;
        requests.spawn(handle(pool.clone(), takes));
    }
    let outcomes = requests.join_all().await.into_iter();
    outcomes.filter_map(Result::transpose).collect()
}

/// One request. `None` is where a real service would answer 503 at once.
async fn handle(pool: Pool, takes: Duration) -> Result<Option<Duration>, JobError> {
    let arrived = Instant::now();
    let Ok(query) = pool.submit(move || thread::sleep(takes)) else {
        return Ok(None);
    };
    query.await?;
    Ok(Some(arrived.elapsed()))
}

fn summarise(name: &str, mut latencies: Vec<Duration>) {
    latencies.sort();
    let answered = latencies.len();
    let percentile = |p| {
        latencies
            .get(answered * p / 100)
            .copied()
            .unwrap_or_default()
    };
    println!(
        "  {name:<9} {answered:>3} answered, {:>3} shed, median {:.1?}, p99 {:.1?}",
        REQUESTS - answered,
        percentile(50),
        percentile(99)
    );
}
