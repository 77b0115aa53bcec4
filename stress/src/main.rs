//! Uses every part of gmp at once, at random, and checks that nothing is lost.
//!
//! A run is a series of [rounds](round). Each builds a runtime from its seed, has some
//! [actors](actor) play [scenes] on it, and shuts it down, often in mid-flight. Meanwhile the main
//! thread watches for a hang, and afterwards it checks that the process holds what it held before.
//!
//! A seed fixes what is asked of the runtime, but not how its threads interleave. So a failure may
//! take many repeats of its round to come back.

mod actor;
mod footprint;
mod ledger;
mod options;
mod plan;
mod plant;
mod round;
mod scenes;
mod verdict;

use std::process::ExitCode;
use std::time::Instant;

use footprint::Footprint;
use ledger::TOTALS;
use options::Options;
use plan::Plan;

fn main() -> ExitCode {
    let options = match Options::parse() {
        Ok(options) => options,
        Err(error) => {
            eprintln!("gmp-stress: {error}\n\n{}", options::USAGE);
            return ExitCode::from(2);
        }
    };
    println!("seed {}", options.seed);
    verdict::fail_on_panic(options.scarce);
    let before = Footprint::at_rest();
    let began = Instant::now();
    let mut rounds = 0;
    while rounds == 0 || !options.is_done(began.elapsed(), TOTALS.operations.get()) {
        let step = if options.repeat { 0 } else { rounds };
        round::supervise(Plan::new(options.seed.wrapping_add(step), &options));
        before.expect_again(options.patience);
        rounds += 1;
    }
    println!(
        "ok: {} operations in {rounds} rounds and {:.1} s, with {} hand-offs and {} refusals",
        TOTALS.operations.get(),
        began.elapsed().as_secs_f64(),
        TOTALS.handoffs.get(),
        TOTALS.refusals.get(),
    );
    ExitCode::SUCCESS
}
