//! The scheduler's view of the operating system.

use std::io;
use std::time::Duration;

/// Starts threads and answers questions about them. The provided methods are those of a system that
/// tells nothing about its threads and has no process barrier.
pub trait Os: Send + Sync + 'static {
    /// Starts a thread that runs `body`.
    fn spawn(&self, role: Role, body: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>>;

    /// The calling thread, in a form that other threads can keep.
    fn current_thread(&self) -> Box<dyn OsThread> {
        Box::new(Opaque)
    }

    /// Whether [`process_barrier`](Self::process_barrier) works. If not, every push pays a fence.
    fn has_process_barrier(&self) -> bool {
        false
    }

    /// Acts as a `SeqCst` fence on every thread of the process, like Linux's `membarrier`.
    fn process_barrier(&self) {
        unreachable!("this system has no process barrier");
    }

    /// Asks the allocator to give its free pages back to the system. It may take long.
    fn release_memory(&self) {}
}

/// What a thread is started for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An M, which runs tasks.
    Machine,
    /// Sysmon, which needs short sleeps to end on time, and drops the tasks left at shutdown.
    Sysmon,
}

/// The right to wait for a thread. Dropping it detaches the thread.
pub trait Thread: Send {
    /// Whether the thread has run to its end, so that dropping this leaves nothing behind.
    fn is_finished(&self) -> bool;

    /// Waits for the thread to end.
    fn join(self: Box<Self>);
}

/// One M's thread, as others see it. It may have exited.
pub trait OsThread: Send + Sync {
    /// What the system can tell about the thread now.
    fn sample(&self) -> Sample;

    /// Says which P the thread holds, so that it can be pinned to that P's core or set free.
    fn holds(&self, proc: Option<usize>);
}

struct Opaque;

impl OsThread for Opaque {
    fn sample(&self) -> Sample {
        Sample::default()
    }

    fn holds(&self, _: Option<usize>) {}
}

/// A thread's progress and state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    /// All the CPU time that it has used, if the system tells.
    pub cpu_time: Option<Duration>,
    /// Its state, if the system tells.
    pub state: Option<RunState>,
}

/// Whether a thread wants a CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    /// On a CPU, or waiting for one.
    Runnable,
    /// Waiting for anything else.
    Sleeping,
}

impl Thread for std::thread::JoinHandle<()> {
    fn is_finished(&self) -> bool {
        self.is_finished()
    }

    fn join(self: Box<Self>) {
        // Users' panics are contained and the scheduler's abort, so this has nothing to tell.
        let _ = (*self).join();
    }
}
