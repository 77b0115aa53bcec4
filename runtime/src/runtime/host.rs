//! The threads that the scheduler asks for, dressed as this runtime's.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;

use gmp_scheduler::{Os, OsThread, Role, Thread, contain_panic};

use super::Handle;
use super::handle::WeakHandle;
use crate::os::{self, Cores};

type Hook = Arc<dyn Fn() + Send + Sync>;

thread_local! {
    /// The id of the runtime that started this thread. It has no destructor, so it lasts to the end.
    static OWNER: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Marks the calling thread as one that the shutdown of `runtime` waits for.
pub(crate) fn claim_thread(runtime: &Handle) {
    OWNER.set(Some(runtime.id()));
}

pub(super) fn owns_thread(runtime: &Handle) -> bool {
    OWNER.get() == Some(runtime.id())
}

/// What the user has asked of the threads that run their code.
#[derive(Clone)]
pub(crate) struct ThreadSettings {
    pub(crate) name: String,
    pub(crate) stack_size: Option<usize>,
    pub(crate) on_start: Option<Hook>,
    pub(crate) on_stop: Option<Hook>,
}

impl Default for ThreadSettings {
    fn default() -> Self {
        Self {
            name: "gmp-worker".into(),
            stack_size: None,
            on_start: None,
            on_stop: None,
        }
    }
}

impl ThreadSettings {
    /// Starts a thread that runs `body` inside `runtime`, between the hooks.
    pub(crate) fn spawn(
        &self,
        runtime: Handle,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        let (on_start, on_stop) = (self.on_start.clone(), self.on_stop.clone());
        let call = |hook: Option<Hook>| contain_panic(|| hook.into_iter().for_each(|hook| hook()));
        os::spawn_thread(&self.name, self.stack_size, move || {
            claim_thread(&runtime);
            let _current = runtime.enter();
            call(on_start);
            body();
            call(on_stop);
        })
    }
}

pub(super) struct Host {
    pub(super) runtime: WeakHandle,
    pub(super) threads: ThreadSettings,
    /// Present if Ms are to be pinned.
    pub(super) cores: Option<Arc<Cores>>,
}

impl Os for Host {
    fn spawn(&self, role: Role, body: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>> {
        let runtime = (self.runtime.upgrade()).ok_or_else(|| io::Error::other("shut down"))?;
        let body = move || {
            os::wake_on_time();
            if role == Role::Sysmon {
                os::wake_first();
            }
            body();
        };
        let started = match role {
            Role::Machine => self.threads.spawn(runtime, body),
            // It drops users' futures at shutdown, so it needs their stack and their runtime.
            Role::Sysmon => ThreadSettings {
                name: "gmp-sysmon".into(),
                stack_size: self.threads.stack_size,
                ..ThreadSettings::default()
            }
            .spawn(runtime, body),
        };
        let thread = started.map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("gmp could not start a thread: {error}"),
            )
        })?;
        Ok(Box::new(thread))
    }

    fn current_thread(&self) -> Box<dyn OsThread> {
        Box::new(os::Machine::current(self.cores.clone()))
    }

    fn has_process_barrier(&self) -> bool {
        os::has_process_barrier()
    }

    fn process_barrier(&self) {
        os::process_barrier();
    }

    fn release_memory(&self) {
        os::release_memory();
    }
}
