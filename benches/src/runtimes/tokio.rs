//! tokio, with its default settings and whichever drivers are compiled in.

use tokio::runtime::Builder;
use tokio::task::JoinHandle;

use super::{Runtime, Sendable, Unwrapped, by_tokios_names};
use crate::{Contender, Outcome, Params};

/// The multi-thread scheduler, even for one worker: it is what `#[tokio::main]`
/// starts, and like gmp it runs tasks whatever the main thread is doing.
pub type Tokio = Flavor<true>;

/// The scheduler that runs tasks only inside `block_on`, on the calling thread.
pub type TokioCurrentThread = Flavor<false>;

/// A tokio runtime.
#[derive(Debug)]
pub struct Flavor<const WORKERS: bool>(tokio::runtime::Runtime);

impl<const WORKERS: bool> Runtime for Flavor<WORKERS> {
    const NAME: &'static str = if WORKERS {
        "tokio"
    } else {
        "tokio-current-thread"
    };

    type Task<T: Sendable> = Unwrapped<JoinHandle<T>>;

    fn contender(run: fn(Params) -> Outcome) -> Contender {
        let peer = Contender::peer(Self::NAME, run);
        if WORKERS {
            peer
        } else {
            peer.on_request().only_when(|p| p.procs == 1)
        }
    }

    fn start(procs: usize) -> Self {
        let mut builder = if WORKERS {
            Builder::new_multi_thread()
        } else {
            Builder::new_current_thread()
        };
        let runtime = builder.worker_threads(procs).enable_all().build();
        Self(runtime.expect("tokio did not start"))
    }

    by_tokios_names!(tokio);
}
