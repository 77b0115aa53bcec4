//! What every task, P and M is doing.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use gmp_scheduler::{Doing, Id, MAX_PROCS, StallKind, TaskInfo};

use crate::runtime::Handle;

/// How many tasks of a site are printed, beyond those that are inside a poll.
const SHOWN: usize = 3;

/// What [`Handle::dump`] returns.
///
/// Its `Display` gives every task that is inside a poll, and a few others from each site; `{:#}`
/// gives them all. The parts are read one after another while the runtime runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dump {
    /// The Ps, by number.
    pub procs: Vec<Proc>,
    /// The threads that run tasks, by number.
    pub machines: Vec<Machine>,
    /// The tasks, by the line that spawned them: sites with a stuck task first, then the largest.
    pub sites: Vec<SpawnSite>,
    /// How many tasks wait for a P. `sites` has only those that have a name or have ever parked.
    pub queued: usize,
}

/// One P.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proc {
    /// The number of the M that holds it, unless it is idle.
    pub machine: Option<u32>,
    /// The tasks in its own queue.
    pub queued: usize,
}

/// One M: a thread that runs tasks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Machine {
    /// Ms are counted from 0 in the order that they start, here and in a trace.
    pub number: u32,
    /// The number of the P that it holds, unless that is the reserve P.
    pub proc: Option<usize>,
    /// Whether it holds the reserve P, which runs woken tasks while every other P is stuck.
    pub has_reserve: bool,
    /// What it is in the middle of.
    pub doing: Doing,
}

/// The live tasks that one line of code has spawned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SpawnSite {
    /// The file, line and column.
    pub spawned_at: &'static Location<'static>,
    /// The tasks, in the order of [`TaskState`]'s variants and then by id.
    pub tasks: Vec<Task>,
}

/// One live task.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// The id that its handles report.
    pub id: Id,
    /// Its name, if it was given one.
    pub name: Option<Arc<str>>,
    /// What it is doing.
    pub state: TaskState,
}

/// What a live task is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskState {
    /// Inside a poll that has been reported as a stall.
    Stuck {
        /// What its thread was doing when it was reported.
        kind: StallKind,
        /// How long the poll has lasted.
        duration: Duration,
    },
    /// Inside a poll without a P, as in `block_in_place`.
    Blocking,
    /// Inside any other poll.
    Running,
    /// Waiting for a P.
    Queued,
    /// Waiting to be woken.
    Parked,
}

impl TaskState {
    const LABELS: [&str; 5] = ["stuck", "blocking", "running", "queued", "parked"];

    fn rank(self) -> usize {
        match self {
            Self::Stuck { .. } => 0,
            Self::Blocking => 1,
            Self::Running => 2,
            Self::Queued => 3,
            Self::Parked => 4,
        }
    }

    fn is_in_poll(self) -> bool {
        !matches!(self, Self::Queued | Self::Parked)
    }
}

impl Handle {
    /// Lists the live tasks, and what each P and M is doing.
    ///
    /// It stops nothing and waits for no task, so it works while they are stuck. It takes time in
    /// proportion to their number: with very many, call it from
    /// [`spawn_blocking`](Self::spawn_blocking) or a plain thread.
    pub fn dump(&self) -> Dump {
        let scheduler = self.scheduler();
        let (stats, stuck) = (scheduler.stats(), self.diagnostics().sites.stuck());
        let machines = scheduler.machines().into_iter().map(|machine| Machine {
            number: machine.number,
            proc: machine.proc.filter(|&proc| proc < MAX_PROCS),
            has_reserve: machine.proc == Some(MAX_PROCS),
            doing: machine.doing,
        });
        let machines: Vec<_> = machines.collect();

        let mut sites = Grouping::default();
        for machine in &machines {
            if let Doing::Polling(task) = &machine.doing {
                let state = match stuck.get(&task.id) {
                    Some(&(kind, duration)) => TaskState::Stuck { kind, duration },
                    None if machine.proc.is_some() || machine.has_reserve => TaskState::Running,
                    None => TaskState::Blocking,
                };
                sites.add(task.clone(), state);
            }
        }
        scheduler.visit_tasks(|task, parked| match parked {
            true => sites.add(task, TaskState::Parked),
            false => sites.add(task, TaskState::Queued),
        });

        let procs = stats.procs.iter().enumerate().map(|(number, proc)| {
            let holder = machines.iter().find(|it| it.proc == Some(number));
            Proc {
                machine: holder.map(|machine| machine.number),
                queued: proc.queued,
            }
        });
        Dump {
            procs: procs.collect(),
            machines,
            sites: sites.finish(),
            queued: stats.global_queued + stats.total().queued,
        }
    }
}

#[derive(Default)]
struct Grouping {
    sites: Vec<SpawnSite>,
    places: HashMap<&'static Location<'static>, usize>,
    /// The place of the last task's site, which is usually the next one's too.
    last: usize,
}

impl Grouping {
    fn add(&mut self, task: TaskInfo, state: TaskState) {
        let (id, name, spawned_at) = (task.id, task.name, task.spawned_at);
        let last = self.sites.get(self.last);
        if !last.is_some_and(|site| std::ptr::eq(site.spawned_at, spawned_at)) {
            self.last = *self.places.entry(spawned_at).or_insert_with(|| {
                let tasks = Vec::new();
                self.sites.push(SpawnSite { spawned_at, tasks });
                self.sites.len() - 1
            });
        }
        self.sites[self.last].tasks.push(Task { id, name, state });
    }

    fn finish(mut self) -> Vec<SpawnSite> {
        for SpawnSite { tasks, .. } in &mut self.sites {
            // A task may have been seen twice, as by its M and in its list. The first sight stays.
            tasks.sort_by_key(|task| task.id);
            tasks.dedup_by_key(|task| task.id);
            tasks.sort_by_key(|task| task.state.rank());
        }
        self.sites.sort_by_key(|site| {
            let is_stuck = matches!(site.tasks[0].state, TaskState::Stuck { .. });
            (Reverse((is_stuck, site.tasks.len())), site.spawned_at)
        });
        self.sites
    }
}

impl Dump {
    /// Every listed task.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.sites.iter().flat_map(|site| &site.tasks)
    }
}

fn count<'a>(tasks: impl Iterator<Item = &'a Task>) -> [usize; 5] {
    let mut counts = [0; 5];
    tasks.for_each(|task| counts[task.state.rank()] += 1);
    counts
}

/// As in "1 stuck, 20 parked".
fn tally(counts: [usize; 5]) -> String {
    let present = counts
        .into_iter()
        .zip(TaskState::LABELS)
        .filter(|&(count, _)| count > 0);
    let parts: Vec<_> = present
        .map(|(count, label)| format!("{count} {label}"))
        .collect();
    match parts.is_empty() {
        true => "none".into(),
        false => parts.join(", "),
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut counts = count(self.tasks());
        let queued = &mut counts[TaskState::Queued.rank()];
        *queued = self.queued.max(*queued);
        writeln!(f, "gmp tasks: {}", tally(counts))?;
        for (number, Proc { machine, queued }) in self.procs.iter().enumerate() {
            match machine {
                Some(machine) => write!(f, "\nP{number}: on M{machine}, {queued} queued")?,
                None => write!(f, "\nP{number}: idle")?,
            }
        }
        (self.machines.iter()).try_for_each(|machine| write!(f, "\n{machine}"))?;
        for site in &self.sites {
            f.write_str("\n\n")?;
            site.fmt(f)?;
        }
        Ok(())
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "M{}: ", self.number)?;
        match (self.proc, &self.doing) {
            (_, Doing::Idle | Doing::Listening) => {}
            (Some(proc), _) => write!(f, "holds P{proc}, ")?,
            (None, _) if self.has_reserve => f.write_str("holds the reserve P, ")?,
            (None, _) => f.write_str("has no P, ")?,
        }
        self.doing.fmt(f)
    }
}

impl fmt::Display for SpawnSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            self.spawned_at,
            tally(count(self.tasks.iter()))
        )?;
        let in_poll = self.tasks.partition_point(|task| task.state.is_in_poll());
        let shown = if f.alternate() {
            usize::MAX
        } else {
            in_poll + SHOWN
        };
        (self.tasks.iter().take(shown)).try_for_each(|task| write!(f, "\n  {task}"))?;
        match self.tasks.len().saturating_sub(shown) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {}", self.id)?;
        if let Some(name) = &self.name {
            write!(f, " {name:?}")?;
        }
        write!(f, ": {}", self.state)
    }
}

impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::LABELS[self.rank()])?;
        match *self {
            Self::Stuck {
                kind: StallKind::Unknown,
                duration,
            } => write!(f, " for {duration:.1?}"),
            Self::Stuck { kind, duration } => write!(f, " for {duration:.1?}, {kind}"),
            _ => Ok(()),
        }
    }
}
