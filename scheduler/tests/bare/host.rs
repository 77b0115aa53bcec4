//! A host with no timers or sockets, on a system that tells nothing about its threads.

use std::ops::Deref;
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::{io, thread};

use gmp_scheduler::{
    Config, Driver, Host, JoinHandle, Observer, Os, Reach, Role, Scheduler, Stall, Thread,
};

#[path = "../../../runtime/tests/support/waiting.rs"]
mod waiting;

pub use waiting::{eventually, watchdog};

#[derive(Clone)]
pub struct Bare {
    scheduler: Arc<Scheduler>,
    system: Arc<System>,
    pub stalls: Arc<Mutex<Vec<Stall>>>,
}

#[derive(Default)]
struct System {
    machines: AtomicUsize,
    most_machines: AtomicUsize,
    interrupted: Mutex<bool>,
    changed: Condvar,
    stalls: Arc<Mutex<Vec<Stall>>>,
}

impl Bare {
    /// The system refuses to start more than `most_machines` Ms.
    pub fn start(procs: usize, most_machines: usize, config: Config) -> Self {
        let system = Arc::<System>::default();
        let host = Host {
            driver: system.clone(),
            os: system.clone(),
            observer: system.clone(),
        };
        let bare = Self {
            scheduler: Arc::new(Scheduler::new(config, host)),
            stalls: system.stalls.clone(),
            system,
        };
        bare.allow_threads(most_machines);
        bare.scheduler.start(procs).unwrap();
        bare
    }

    pub fn allow_threads(&self, most_machines: usize) {
        self.system.most_machines.store(most_machines, SeqCst);
    }

    pub fn spawn<T: Send + 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let (task, handle) = gmp_scheduler::task(future, Location::caller());
        self.scheduler.spawn(task);
        handle
    }
}

impl Deref for Bare {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl Os for System {
    fn spawn(&self, role: Role, body: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>> {
        let one_more = |started| (started < self.most_machines.load(SeqCst)).then_some(started + 1);
        if role == Role::Machine
            && self
                .machines
                .fetch_update(SeqCst, SeqCst, one_more)
                .is_err()
        {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        Ok(Box::new(thread::spawn(body)))
    }
}

impl Driver for System {
    fn poll(&self, _: usize, _: Reach, _: usize) {}

    fn wait(&self) {
        let interrupted = self.interrupted.lock().unwrap();
        *self.changed.wait_while(interrupted, |is| !*is).unwrap() = false;
    }

    fn interrupt(&self) {
        *self.interrupted.lock().unwrap() = true;
        self.changed.notify_one();
    }

    fn is_expecting(&self) -> bool {
        false
    }

    fn shutdown(&self) {}
}

impl Observer for System {
    fn stalled(&self, stall: &Stall) {
        self.stalls.lock().unwrap().push(stall.clone());
    }
}
