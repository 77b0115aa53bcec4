//! One program, with hand-off off and then on: how late is a heartbeat while other tasks block?
//!
//! ```text
//! cargo run --release --example blocking
//! ```

use std::io;

use gmp::runtime::Builder;
use gmp::task;
use gmp::time::{Duration, Instant, interval_at};

const PROCS: usize = 2;
const CALL: Duration = Duration::from_millis(200);

fn main() -> io::Result<()> {
    for handoff in [false, true] {
        println!("hand-off {}:", if handoff { "on" } else { "off" });
        let runtime = Builder::new()
            .procs(PROCS)
            .handoff(handoff)
            .on_stall(|stall| println!("  {stall}"))
            .build()?;
        let mut delays = runtime.block_on(program())?;
        delays.sort();
        let (median, worst) = (delays[delays.len() / 2], delays[delays.len() - 1]);
        println!("  the heartbeat was late by {median:.2?} at the median, {worst:.2?} at worst");
    }
    Ok(())
}

async fn program() -> io::Result<Vec<Duration>> {
    let heartbeat = gmp::spawn(heartbeat(Instant::now()));
    for _ in 0..PROCS {
        // As a synchronous database driver or name look-up would.
        let call = async { std::thread::sleep(CALL) };
        task::Builder::new().name("slow call").spawn(call)?;
    }
    Ok(heartbeat.await?)
}

/// Beats every millisecond from `start` for as long as a call takes, and returns how late each beat was.
async fn heartbeat(start: Instant) -> Vec<Duration> {
    let mut beats = interval_at(start, Duration::from_millis(1));
    let mut delays = Vec::new();
    loop {
        let due = beats.tick().await;
        delays.push(due.elapsed());
        if due >= start + CALL {
            return delays;
        }
    }
}
