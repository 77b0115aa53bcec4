//! Factors the numbers on standard input, one to a line, on every core and in order.
//!
//! ```text
//! seq 4000000000 4000001000 | cargo run --release --example pipeline
//! ```
//!
//! ```text
//!          +-- jobs --> workers --(an answer each)--+
//! reader --+                                        +--> printer
//!          +-- turns, in the order of the input ----+
//! ```
//!
//! The channels are bounded, so a slow consumer slows the reader and memory stays flat. The end of
//! the input closes them, which ends each stage in turn. An error in any stage cancels the others.

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;

use gmp::runtime::Handle;
use gmp::sync::{Receiver, Sender, TaskGroup, channel, oneshot};

/// How many lines may be between the reader and the printer.
const IN_FLIGHT: usize = 256;

/// A line of output, or why there is none.
type Answer = io::Result<String>;

struct Job {
    line_number: usize,
    line: io::Result<String>,
    reply: oneshot::Sender<Answer>,
}

#[gmp::main]
async fn main() -> ExitCode {
    let (job_sender, jobs) = channel(IN_FLIGHT);
    let (turn_sender, turns) = channel(IN_FLIGHT);

    // A read of standard input cannot be cancelled, so it gets a thread that nobody waits for.
    thread::spawn(move || read(&job_sender, &turn_sender));

    let stages = TaskGroup::new();
    for _ in 0..Handle::current().procs() {
        stages.spawn(work(jobs.clone())).await;
    }
    stages.spawn(print(turns)).await;

    match stages.wait().await {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("pipeline: {error}");
            ExitCode::FAILURE
        }
        Ok(_) | Err(_) => ExitCode::SUCCESS,
    }
}

fn read(jobs: &Sender<Job>, turns: &Sender<oneshot::Receiver<Answer>>) {
    for (line_number, line) in (1..).zip(io::stdin().lines()) {
        if line.as_ref().is_ok_and(|line| line.trim().is_empty()) {
            continue;
        }
        let (reply, turn) = oneshot::channel();
        let job = Job {
            line_number,
            line,
            reply,
        };
        if turns.blocking_send(turn).is_err() || jobs.blocking_send(job).is_err() {
            return; // The later stages have stopped.
        }
    }
}

async fn work(jobs: Receiver<Job>) -> io::Result<()> {
    while let Some(job) = jobs.recv().await {
        // A bad line goes to the printer like any answer, so all before it are printed first.
        let answer = job.line.and_then(|line| factor(line.trim()));
        let located = |error| io::Error::other(format!("line {}: {error}", job.line_number));
        if job.reply.send(answer.map_err(located)).is_err() {
            break; // The printer has stopped.
        }
    }
    Ok(())
}

async fn print(turns: Receiver<oneshot::Receiver<Answer>>) -> io::Result<()> {
    while let Some(turn) = turns.recv().await {
        let answer = turn.await.map_err(io::Error::other)??;
        // This may block. If it does, the P goes to another thread and the workers carry on.
        writeln!(io::stdout(), "{answer}")?;
    }
    Ok(())
}

fn factor(text: &str) -> Answer {
    let mut rest: u32 = text.parse().map_err(|_| {
        io::Error::other(format!("{text:?} is not a number from 0 to {}", u32::MAX))
    })?;
    let mut answer = format!("{rest}:");
    let mut divisor = 2;
    while rest > 1 {
        if divisor > rest / divisor {
            divisor = rest;
        }
        while rest.is_multiple_of(divisor) {
            answer += &format!(" {divisor}");
            rest /= divisor;
        }
        divisor += 1;
    }
    Ok(answer)
}
