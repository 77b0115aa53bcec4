//! The scheduler as the runtime sees it.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use crate::bell::Bell;
use crate::primitives::Mutex;
use crate::processor::RESERVE;
use crate::shared::{Origin, Shared};
use crate::task::{NewTask, Runnable};
use crate::{Driver, MAX_PROCS, Observer, Os, Role, Stats, Stopped, Thread, context, sysmon};

/// A scheduler's settings.
#[derive(Clone, Debug)]
pub struct Config {
    /// How many Ms there may be beyond one per P.
    pub max_threads: usize,
    /// How long a spare M stays.
    pub keep_alive: Duration,
    /// Whether sysmon may take a P from an M that has not asked for it.
    pub handoff: bool,
    /// How long a poll lasts before it is reported.
    pub stall_threshold: Duration,
    /// Whether there is a second core, without which waiting for work on this one is futile.
    pub spin: bool,
    /// Whether to start sysmon. Tests turn it off to show that no wake-up depends on it.
    pub sysmon: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_threads: 512,
            keep_alive: Duration::from_secs(10),
            handoff: true,
            stall_threshold: Duration::from_millis(10),
            spin: true,
            sysmon: true,
        }
    }
}

/// What a scheduler needs from the runtime around it.
#[derive(Clone)]
pub struct Host {
    /// Timers and sockets.
    pub driver: Arc<dyn Driver>,
    /// Threads.
    pub os: Arc<dyn Os>,
    /// Where reports go.
    pub observer: Arc<dyn Observer>,
}

/// Ps, Ms and sysmon. Dropping it begins a shutdown, and does not wait.
pub struct Scheduler {
    pub(crate) shared: Arc<Shared>,
    /// Locked for the whole of a resize.
    resizing: Mutex<()>,
    reaper: Mutex<Reaper>,
}

enum Reaper {
    /// Whoever calls `shutdown`.
    Caller,
    /// Sysmon, which rings the bell as it ends.
    Sysmon(Box<dyn Thread>, Arc<Bell<()>>),
    Taken,
}

impl Scheduler {
    /// A scheduler with no Ps and no threads, until it is [started](Self::start).
    pub fn new(config: Config, host: Host) -> Self {
        Self {
            shared: Shared::new(config, host),
            resizing: Mutex::new(()),
            reaper: Mutex::new(Reaper::Caller),
        }
    }

    /// Starts one M per P, and sysmon. Called once, before anything else.
    pub fn start(&self, procs: usize) -> io::Result<()> {
        // The Ms go first, as the first task waits for them.
        self.set_procs(procs)?;
        if self.shared.config.sysmon {
            let (shared, done) = (self.shared.clone(), Arc::new(Bell::default()));
            let ring_when_done = done.clone();
            let body = Box::new(move || {
                sysmon::main(&shared);
                if !shared.roster.lock().threads.caller_joins {
                    shared.join_machines();
                    ring_when_done.ring(());
                }
            });
            let thread = self.shared.host.os.spawn(Role::Sysmon, body)?;
            *self.reaper.lock() = Reaper::Sysmon(thread, done);
        }
        Ok(())
    }

    /// Starts a task. After shutdown it is cancelled instead.
    #[inline]
    pub fn spawn(&self, NewTask(task): NewTask) {
        // Dropping it here and now resolves its handle before the caller sees that.
        if let Err(task) = self.spawn_locally(task)
            && !self.shared.is_closed()
        {
            self.shared.push_global(Origin::Spawn, task);
        }
    }

    /// Starts a task that reports will call `name`.
    pub fn spawn_named(&self, NewTask(task): NewTask, name: Arc<str>) {
        let proc = context::current_proc().filter(|&proc| proc < self.procs());
        let live = &self.shared.slot(proc.unwrap_or(RESERVE)).live;
        // Once it is listed, shutdown waits for it, and so must be told where it is.
        if let Some(task) = task.named(live, name)
            && let Err(task) = self.spawn_locally(task)
        {
            self.shared.push_global(Origin::Spawn, task);
        }
    }

    /// Gives the task back unless this thread holds one of our Ps.
    #[inline(always)]
    fn spawn_locally(&self, task: Runnable) -> Result<(), Runnable> {
        context::with_held(|held| match held {
            Some(held) if held.serves(Arc::as_ptr(&self.shared)) => {
                held.push_spawned(task);
                Ok(())
            }
            _ => Err(task),
        })
    }

    /// The number of Ps.
    pub fn procs(&self) -> usize {
        self.shared.procs()
    }

    /// Changes the number of Ps. If the system refuses a thread, the Ps added so far stay.
    ///
    /// # Panics
    /// Unless `procs` is from 1 to [`MAX_PROCS`].
    pub fn set_procs(&self, procs: usize) -> io::Result<()> {
        assert!((1..=MAX_PROCS).contains(&procs));
        let _resizing = self.resizing.lock();
        self.shared.resize(procs)
    }

    /// What has happened so far.
    pub fn stats(&self) -> Stats {
        self.shared.stats()
    }

    /// Whether no task is running or queued.
    pub fn is_quiescent(&self) -> bool {
        let roster = self.shared.roster.lock();
        !roster.is_any_running() && !self.shared.has_global_work()
    }

    /// Runs `body`. If the caller is one of this scheduler's tasks, it does not meanwhile count as
    /// running for [`is_quiescent`](Self::is_quiescent): `body` must account for itself.
    pub fn excusing_task<R>(&self, body: impl FnOnce() -> R) -> R {
        struct Excuse<'a>(&'a Shared);

        impl Drop for Excuse<'_> {
            fn drop(&mut self) {
                self.0.roster.lock().excused -= 1;
            }
        }

        let _excuse = self.owns_thread().then(|| {
            self.shared.roster.lock().excused += 1;
            Excuse(&self.shared)
        });
        body()
    }

    /// Whether the calling thread is one of this scheduler's Ms, at work.
    pub fn owns_thread(&self) -> bool {
        context::with_held(|held| held.is_some_and(|held| std::ptr::eq(held.shared, &*self.shared)))
    }

    /// Takes P number `proc` from its holder as sysmon would, whatever it is doing, and says
    /// whether it did. For tests and models.
    pub fn force_handoff(&self, proc: usize) -> bool {
        let lease = self.shared.lease_of(proc);
        let handed = (self.shared).hand_off(lease, lease.beat(), crate::Urgency::WithinCap);
        handed.is_ok()
    }

    /// Cancels every task and stops every thread, waiting up to `limit` for that.
    ///
    /// One of the scheduler's own tasks cannot wait for itself, so for it this returns at once.
    pub fn shutdown(&self, limit: Option<Duration>) -> Stopped {
        let reaper = std::mem::replace(&mut *self.reaper.lock(), Reaper::Taken);
        let waits = !self.owns_thread();
        if waits && limit.is_none() && matches!(reaper, Reaper::Sysmon(..)) {
            self.shared.roster.lock().threads.caller_joins = true;
        }
        self.shared.close();
        match reaper {
            Reaper::Caller => self.shared.reap(),
            Reaper::Sysmon(thread, done)
                if waits && (limit.is_none() || done.wait_for(limit).is_some()) =>
            {
                thread.join();
            }
            Reaper::Sysmon(..) => return Stopped::Partly(self.shared.running_tasks()),
            Reaper::Taken => return Stopped::Fully,
        }
        self.shared.join_machines();
        Stopped::Fully
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.shutdown(Some(Duration::ZERO));
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shared.config.fmt(f)
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}
