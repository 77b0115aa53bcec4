//! Choosing and checking the number of Ps.

use std::fmt::Debug;
use std::io;

use gmp_scheduler::MAX_PROCS;

const VARIABLE: &str = "GMP_MAXPROCS";

/// The number that `GMP_MAXPROCS` gives, or else one per core.
pub(super) fn from_environment() -> io::Result<usize> {
    let value = std::env::var_os(VARIABLE).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(crate::os::parallelism().min(MAX_PROCS)),
        number => (number.parse().ok())
            .filter(is_valid)
            .ok_or_else(|| invalid(VARIABLE, &value)),
    }
}

/// Checks a number that the program gave to `setting`.
pub(super) fn checked(setting: &str, procs: usize) -> io::Result<usize> {
    (Some(procs).filter(is_valid)).ok_or_else(|| invalid(setting, &procs))
}

fn is_valid(procs: &usize) -> bool {
    (1..=MAX_PROCS).contains(procs)
}

fn invalid(setting: &str, value: &dyn Debug) -> io::Error {
    let message =
        format!("{setting} is {value:?}, but must be a whole number from 1 to {MAX_PROCS}");
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
