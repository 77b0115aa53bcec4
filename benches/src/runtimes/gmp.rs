//! gmp, through its public API.

use gmp::runtime::Builder;
use gmp::task::JoinHandle;

use super::{Runtime, Sendable, Unwrapped, by_tokios_names};
use crate::{Contender, Outcome, Params};

/// gmp with its default settings.
pub type Gmp = WithHandoff<true>;

/// gmp with `handoff(false)`.
pub type GmpNoHandoff = WithHandoff<false>;

/// A gmp runtime.
#[derive(Debug)]
pub struct WithHandoff<const ON: bool>(gmp::runtime::Runtime);

impl<const ON: bool> Runtime for WithHandoff<ON> {
    const NAME: &'static str = if ON { "gmp" } else { "gmp-no-handoff" };

    type Task<T: Sendable> = Unwrapped<JoinHandle<T>>;

    fn contender(run: fn(Params) -> Outcome) -> Contender {
        if ON {
            Contender::subject(Self::NAME, run)
        } else {
            Contender::reference(Self::NAME, run).on_request()
        }
    }

    fn start(procs: usize) -> Self {
        let runtime = Builder::new().procs(procs).handoff(ON).build();
        Self(runtime.expect("gmp did not start"))
    }

    by_tokios_names!(gmp);
}
