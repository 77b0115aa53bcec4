//! The benchmark command. See `--help`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use gmp_benches::cli::{self, Action, Options};
use gmp_benches::{child, process, report, runner, workloads};

fn main() -> ExitCode {
    match act() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn act() -> Result<()> {
    let all = workloads::all();
    match cli::parse(env::args_os().skip(1), &all)? {
        Action::Help => print(cli::HELP),
        Action::List(options) => print(&report::list(&options.select(all)?)),
        Action::Compare(options) => compare(&options, all),
        Action::Child(request) => print(&child::serve(&request, &all)?.to_string()),
        Action::Spin => Ok(process::spin_until_stdin_closes()?),
    }
}

fn compare(options: &Options, all: Vec<gmp_benches::Workload>) -> Result<()> {
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build; pass --release to cargo for real figures");
    }
    for path in options.json.iter().chain(&options.chart) {
        check_writable(path)?;
    }
    let mut selected = options.select(all)?;
    let cases = runner::run(&mut selected, options)?;

    print(&report::tables(&cases, options.markdown))?;
    if let Some(path) = &options.json {
        save(path, &report::json(&cases))?;
    }
    if let Some(path) = &options.chart {
        save(path, &report::chart(&cases))?;
    }
    let failures = cases.iter().flat_map(|case| &case.entries);
    let failures = failures.filter(|entry| entry.failure.is_some()).count();
    ensure!(failures == 0, "failed measurements: {failures}");
    Ok(())
}

fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Finds a bad path before the minutes of measuring, and keeps what it holds.
fn check_writable(path: &Path) -> Result<()> {
    let file = fs::File::options().append(true).create(true).open(path);
    file.map(drop).with_context(|| cannot_write(path))
}

fn save(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
