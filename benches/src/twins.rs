//! Builds and starts the twins in other languages. What is built goes beside
//! this executable.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{Need, Params};

fn sources(language: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(language)
}

fn built(name: &str) -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
}

fn go_binary() -> Result<PathBuf> {
    built(&format!("gmp-benches-go{}", env::consts::EXE_SUFFIX))
}

fn java_classes() -> Result<PathBuf> {
    built("gmp-benches-java")
}

/// What to tell the user, if `need` is not installed.
pub(crate) fn missing(need: Need) -> Option<String> {
    let (programs, advice) = match need {
        Need::Go => (vec!["go"], "; get it from https://go.dev/dl/"),
        Need::Java(_) => (vec!["javac", "java"], "; install a JDK, 17 or later"),
        Need::Program(name) => (vec![name], ""),
        Need::Variable(name) => {
            return env::var_os(name)
                .is_none()
                .then(|| format!("{name} is not set"));
        }
    };
    let absent = programs.iter().find(|name| which::which(name).is_err())?;
    Some(format!("`{absent}` is not on the PATH{advice}"))
}

/// Compiles the twins that `need` stands for, if any.
pub(crate) fn build(need: Need) -> Result<()> {
    let mut command;
    match need {
        Need::Go => {
            command = Command::new("go");
            command.current_dir(sources("go"));
            command.args(["build", "-buildvcs=false", "-o"]);
            command.arg(go_binary()?);
        }
        Need::Java(class) => {
            command = Command::new("javac");
            command.current_dir(sources("java"));
            command
                .args(["-sourcepath", ".", "-d"])
                .arg(java_classes()?);
            command.arg(format!("{class}.java"));
        }
        Need::Program(_) | Need::Variable(_) => return Ok(()),
    }
    let status = command.status();
    let status = status.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(())
}

fn with_arguments(mut command: Command, name: &str, params: Params) -> Command {
    command.arg(name);
    command.args([params.procs.to_string(), params.size.to_string()]);
    command
}

/// The command for the Go function registered as `name`. It has been built if
/// a selected contender needs [`Need::Go`].
pub fn go_command(name: &str, params: Params) -> Result<Command> {
    Ok(with_arguments(Command::new(go_binary()?), name, params))
}

pub(crate) fn java_command(class: &str, name: &str, params: Params) -> Result<Command> {
    let mut command = Command::new("java");
    command.arg("-cp").arg(java_classes()?).arg(class);
    Ok(with_arguments(command, name, params))
}
