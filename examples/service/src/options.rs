//! The command line.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result};
use lexopt::prelude::*;

pub const HELP: &str = "\
Usage: gmp-service [OPTION...]

  --listen ADDRESS    Where to listen [127.0.0.1:3000]
  --database FILE     The SQLite database [:memory:, which is lost on exit]
  --rate N            Requests a second, beyond which the answer is 429 [10000]
  --hash-threads N    Passwords hashed at once [one for each P]
  --hash-queue N      Passwords that may wait, beyond which the answer is 503 [16]
";

pub struct Options {
    pub listen: String,
    pub database: PathBuf,
    pub rate: u64,
    pub hash_threads: usize,
    pub hash_queue: usize,
}

impl Options {
    /// `None` if help is asked for.
    pub fn from_command_line() -> Result<Option<Self>> {
        let mut options = Self {
            listen: "127.0.0.1:3000".into(),
            database: ":memory:".into(),
            rate: 10_000,
            hash_threads: gmp::runtime::Handle::current().procs(),
            hash_queue: 16,
        };
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("listen") => options.listen = value(&mut parser, "--listen")?,
                Long("database") => options.database = parser.value()?.into(),
                Long("rate") => options.rate = value(&mut parser, "--rate")?,
                Long("hash-threads") => {
                    options.hash_threads = value(&mut parser, "--hash-threads")?
                }
                Long("hash-queue") => options.hash_queue = value(&mut parser, "--hash-queue")?,
                Long("help") | Short('h') => return Ok(None),
                _ => return Err(argument.unexpected()).context("see --help"),
            }
        }
        Ok(Some(options))
    }
}

fn value<T>(parser: &mut lexopt::Parser, option: &str) -> Result<T>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static>,
{
    let text = parser.value()?.string()?;
    (text.trim().parse()).with_context(|| format!("{option} cannot be {text:?}"))
}
