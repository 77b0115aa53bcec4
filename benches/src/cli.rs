//! The command line, and the choice of workloads that it makes.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use lexopt::prelude::*;

use crate::child::Request;
use crate::{Params, Workload, instructions};

/// The text of `--help`.
pub const HELP: &str = "\
Compares gmp with its peers.

Usage: gmp-benches [FILTER...] [OPTIONS]
       gmp-benches --child WORKLOAD CONTENDER PROCS SIZE [--ops N]

A filter is a workload's name, a family's name, or part of a workload's name.
Lists take commas or spaces. Numbers may be written 100_000, 100k, 1e5 or 10^5.

  --list             Describe the workloads instead of running them
  --procs LIST       Ps, or what the workload varies in their place
  --size LIST        Sizes, in place of each workload's own
  --contenders LIST  Who runs; `all` adds those that run only on request
  --rounds N         Measurements of each contender [5; 1 with --instructions]
  --timeout SECONDS  Kill a measurement after this long [120]
  --instructions     Count instructions with hand-off on and off (callgrind)
  --ops N            Stop Rust contenders after N operations, with no warm-up
  --smoke            Only check the Rust contenders, once each at a tiny size
  --markdown         Print the tables as Markdown
  --json FILE        Also write every round's figures
  --chart FILE       Also draw each workload's first metric, as SVG
  --child            Take one measurement in this process, as for a profiler
";

const MAX_PROCS: u64 = 1024;

/// What the command line asks for.
#[derive(Debug)]
pub enum Action {
    /// Print [`HELP`].
    Help,
    /// Describe the selected workloads.
    List(Options),
    /// Measure the selected workloads.
    Compare(Options),
    /// Take one measurement.
    Child(Request),
    /// Be a [`Spinner`](crate::process::Spinner).
    Spin,
}

/// The settings of a comparison.
#[derive(Debug, Default)]
pub struct Options {
    filters: Vec<String>,
    procs: Vec<usize>,
    sizes: Vec<u64>,
    contenders: Vec<String>,
    smoke: bool,
    pub(crate) rounds: usize,
    pub(crate) timeout: Duration,
    pub(crate) ops: Option<u64>,
    /// Count instructions in place of time.
    pub(crate) instructions: bool,
    /// Print Markdown.
    pub markdown: bool,
    /// Where to write JSON.
    pub json: Option<PathBuf>,
    /// Where to write the chart.
    pub chart: Option<PathBuf>,
}

/// Reads the arguments that follow the program's name.
pub fn parse(args: impl IntoIterator<Item = OsString>, all: &[Workload]) -> Result<Action> {
    let mut parser = lexopt::Parser::from_args(args);
    let mut options = Options {
        timeout: Duration::from_secs(120),
        ..Options::default()
    };
    let (mut rounds, mut child, mut describe) = (None, false, false);
    let known = contender_names(all);
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    while let Some(arg) = parser.next()? {
        match arg {
            Value(text) => options.filters.extend(words(&text.string()?)),
            Long("procs" | "threads") => {
                for word in list(&mut parser, is_number)? {
                    options
                        .procs
                        .push(number("--procs", &word, MAX_PROCS)? as usize);
                }
            }
            Long("size" | "sizes") => {
                for word in list(&mut parser, is_number)? {
                    options.sizes.push(number("--size", &word, u64::MAX)?);
                }
            }
            Long("contenders" | "contender") => {
                let names = list(&mut parser, |word| known.contains(word))?;
                options.contenders.extend(names);
            }
            Long("rounds") => rounds = Some(single(&mut parser, "--rounds", 10_000)? as usize),
            Long("timeout") => {
                options.timeout = Duration::from_secs(single(&mut parser, "--timeout", u64::MAX)?);
            }
            Long("ops") => options.ops = Some(single(&mut parser, "--ops", u64::MAX)?),
            Long("json") => options.json = Some(parser.value()?.into()),
            Long("chart") => options.chart = Some(parser.value()?.into()),
            Long("instructions") => options.instructions = true,
            Long("markdown") => options.markdown = true,
            Long("smoke") => options.smoke = true,
            Long("list") => describe = true,
            Long("child") => child = true,
            Long("spin") => return Ok(Action::Spin),
            Long("help") | Short('h') => return Ok(Action::Help),
            _ => bail!("{}; see --help", arg.unexpected()),
        }
    }
    if options.smoke {
        options.ops = Some(1);
    }
    options.rounds = rounds.unwrap_or(if options.instructions || options.smoke {
        1
    } else {
        5
    });
    Ok(if child {
        Action::Child(request(&options)?)
    } else if describe {
        Action::List(options)
    } else {
        Action::Compare(options)
    })
}

fn request(options: &Options) -> Result<Request> {
    let [workload, contender, procs, size] = &options.filters[..] else {
        bail!("--child takes WORKLOAD CONTENDER PROCS SIZE, such as: yield gmp 1 200");
    };
    Ok(Request {
        workload: workload.clone(),
        contender: contender.clone(),
        params: Params {
            procs: number("PROCS", procs, MAX_PROCS)? as usize,
            size: number("SIZE", size, u64::MAX)?,
        },
        ops: options.ops,
    })
}

/// Splits a list, and spells its items as our names are spelled.
fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c == ',' || c == ';' || c.is_whitespace());
    let spell = |word: &str| match word.starts_with(char::is_alphabetic) {
        true => word.to_lowercase().replace('_', "-"),
        false => word.to_lowercase(),
    };
    words.filter(|word| !word.is_empty()).map(spell).collect()
}

/// An option's value, and the arguments after it that `belong` to the list.
fn list(parser: &mut lexopt::Parser, belong: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let mut items = words(&parser.value()?.string()?);
    let mut rest = parser.raw_args()?;
    while let Some(arg) = rest.next_if(|arg| {
        let more = words(&arg.to_string_lossy());
        more.first().is_none_or(|word| belong(word))
    }) {
        items.extend(words(&arg.to_string_lossy()));
    }
    ensure!(!items.is_empty(), "an option was given an empty list");
    Ok(items)
}

fn single(parser: &mut lexopt::Parser, option: &str, max: u64) -> Result<u64> {
    number(
        option,
        &parser.value()?.string()?.trim().to_lowercase(),
        max,
    )
}

fn number(option: &str, word: &str, max: u64) -> Result<u64> {
    let plain = word.replace('_', "").replace("10^", "1e");
    let plain = plain.replace('k', "e3").replace('m', "e6");
    let valid = |value: &f64| value.fract() == 0.0 && (1.0..=max as f64).contains(value);
    let value = plain.parse().ok().filter(valid);
    value.map(|value| value as u64).with_context(|| match max {
        u64::MAX => format!("{option} takes whole numbers from 1 up, not {word:?}"),
        _ => format!("{option} takes whole numbers from 1 to {max}, not {word:?}"),
    })
}

fn contender_names(workloads: &[Workload]) -> BTreeSet<&'static str> {
    let contenders = workloads.iter().flat_map(|workload| &workload.contenders);
    contenders.map(|c| c.name).chain(["all"]).collect()
}

impl Options {
    /// Narrows `all` to the workloads, points and contenders asked for.
    pub fn select(&self, all: Vec<Workload>) -> Result<Vec<Workload>> {
        let mut names = BTreeSet::new();
        for filter in &self.filters {
            let exact = |w: &&Workload| w.name == filter || w.family == filter;
            let mut found = Vec::from_iter(all.iter().filter(exact));
            if found.is_empty() {
                found.extend(all.iter().filter(|w| w.name.contains(filter)));
            }
            ensure!(
                !found.is_empty(),
                "no workload matches {filter:?}; see --list"
            );
            names.extend(found.iter().map(|workload| workload.name));
        }
        let known = contender_names(&all);
        if let Some(name) = self
            .contenders
            .iter()
            .find(|name| !known.contains(name.as_str()))
        {
            let known = Vec::from_iter(known).join(", ");
            bail!("no contender is named {name:?}; choose from {known}");
        }
        let chosen = all
            .into_iter()
            .filter(|w| names.is_empty() || names.contains(w.name));
        let mut chosen = Vec::from_iter(chosen);
        if self.instructions {
            chosen = chosen
                .into_iter()
                .filter_map(instructions::recast)
                .collect();
            ensure!(
                !chosen.is_empty(),
                "--instructions needs a workload that times gmp's tasks in ns/op, such as yield"
            );
        }
        chosen.into_iter().map(|w| self.narrow(w)).collect()
    }

    fn narrow(&self, mut workload: Workload) -> Result<Workload> {
        if !self.procs.is_empty() {
            workload.procs.clone_from(&self.procs);
        }
        if !self.sizes.is_empty() {
            workload.sizes.clone_from(&self.sizes);
        } else if self.smoke {
            workload.sizes = vec![workload.smoke_size];
        }
        for &size in &workload.sizes {
            workload.check_size(size)?;
        }
        workload
            .contenders
            .retain(|contender| match &self.contenders[..] {
                [] if self.smoke => contender.needs.is_empty(),
                [] => !contender.on_request,
                names => names
                    .iter()
                    .any(|name| name == contender.name || name == "all"),
            });
        Ok(workload)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workloads;

    fn select(args: &[&str]) -> Result<Vec<Workload>> {
        match parse(args.iter().map(OsString::from), &workloads::all())? {
            Action::Compare(options) => options.select(workloads::all()),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn lists_are_read_however_they_are_typed() {
        for args in [
            &[
                "Spawn_Burst",
                "--procs=1,4",
                "--size=1e5",
                "--contenders=tokio,go",
            ][..],
            &[
                "--procs",
                "1,",
                "4",
                "--size",
                "100K",
                "--contenders",
                "Go",
                "tokio",
                "spawn-burst",
            ],
            &[
                "--procs",
                " 1 , 4,\r",
                "--size",
                "10^5",
                "spawn-burst",
                "--contenders",
                "go; TOKIO",
            ],
        ] {
            let [workload] = &select(args).unwrap()[..] else {
                panic!("{args:?} should select one workload");
            };
            assert_eq!(
                (&workload.procs, &workload.sizes),
                (&vec![1, 4], &vec![100_000])
            );
            assert!(
                workload
                    .contenders
                    .iter()
                    .map(|c| c.name)
                    .eq(["tokio", "go"])
            );
        }
    }

    #[test]
    fn errors_name_the_value_at_fault() {
        for (args, expected) in [
            (&["--procs", "0"][..], "from 1 to 1024, not \"0\""),
            (&["--size", "1.5"], "not \"1.5\""),
            (&["--rounds", "few"], "not \"few\""),
            (&["--contenders", "tokyo"], "\"tokyo\"; choose from"),
            (&["yield", "nonesuch"], "no workload matches \"nonesuch\""),
            (&["fib", "--size", "1k"], "fib takes sizes from 1 to 40"),
            (&["sleepers", "--instructions"], "--instructions needs"),
            (&["--fast"], "--fast"),
        ] {
            let error = select(args).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
