//! The command line.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use lexopt::prelude::*;

use crate::plan::Handoff;
use crate::verdict::Check;

pub const USAGE: &str = "\
usage: gmp-stress [OPTION...]

  --seed N         of the first round; each later round adds 1 (default: random)
  --repeat         give every round that same seed
  --seconds S      start no round after this long (default: 10, without --operations)
  --operations N   start no round after this many
  --procs N        Ps, from 1 to 1024 (default: 1, 2, 8 and 64 in turn)
  --handoff MODE   on, forced or off (default: each in turn)
  --scarce         the system may refuse threads and descriptors
  --patience S     how long without progress is a failure (default: 30)
  --plant CHECK    break one check on purpose: leaked, dropped-twice, lost, duplicated,
                   wrong, panic, hang, threads, descriptors or memory";

pub struct Options {
    pub seed: u64,
    pub repeat: bool,
    duration: Option<Duration>,
    operations: Option<u64>,
    pub procs: Option<usize>,
    pub handoff: Option<Handoff>,
    pub scarce: bool,
    pub patience: Duration,
    pub plant: Option<Check>,
}

impl Options {
    pub fn parse() -> Result<Self, lexopt::Error> {
        let mut options = Self {
            seed: RandomState::new().hash_one(()) >> 24,
            repeat: false,
            duration: None,
            operations: None,
            procs: None,
            handoff: None,
            scarce: false,
            patience: Duration::from_secs(30),
            plant: None,
        };
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("seed") => options.seed = parser.value()?.parse_with(count)?,
                Long("repeat") => options.repeat = true,
                Long("seconds") => options.duration = Some(parser.value()?.parse_with(seconds)?),
                Long("operations") => options.operations = Some(parser.value()?.parse_with(count)?),
                Long("procs") => options.procs = Some(parser.value()?.parse_with(procs)?),
                Long("handoff") => options.handoff = Some(parser.value()?.parse()?),
                Long("scarce") => options.scarce = true,
                Long("patience") => options.patience = parser.value()?.parse_with(seconds)?,
                Long("plant") => options.plant = Some(parser.value()?.parse()?),
                Short('h') | Long("help") => {
                    println!("{USAGE}");
                    std::process::exit(0);
                }
                _ => return Err(argument.unexpected()),
            }
        }
        if options.operations.is_none() {
            options.duration.get_or_insert(Duration::from_secs(10));
        }
        Ok(options)
    }

    pub fn is_done(&self, elapsed: Duration, operations: u64) -> bool {
        self.duration.is_some_and(|limit| elapsed >= limit)
            || self.operations.is_some_and(|limit| operations >= limit)
    }
}

fn count(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.trim().replace('_', "").parse()
}

fn seconds(text: &str) -> Result<Duration, Box<dyn std::error::Error + Send + Sync>> {
    Ok(Duration::try_from_secs_f64(text.trim().parse()?)?)
}

fn procs(text: &str) -> Result<usize, &'static str> {
    let procs = text.trim().parse().ok().filter(|n| (1..=1024).contains(n));
    procs.ok_or("--procs must be from 1 to 1024")
}
