//! Looking at a scheduler from outside, with no help from any M.

use std::fmt;

use crate::roster::Poller;
use crate::{Scheduler, TaskInfo};

/// One M.
#[derive(Clone, Debug)]
pub struct MachineSnapshot {
    /// As in an [`Event`](crate::Event).
    pub number: u32,
    /// The P that it holds, numbered as in an `Event`.
    pub proc: Option<usize>,
    /// What it is in the middle of.
    pub doing: Doing,
}

/// What a thread that runs tasks is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doing {
    /// Polling this task.
    Polling(TaskInfo),
    /// Calling the wakers of timers and sockets.
    Waking,
    /// Looking for a task.
    Searching,
    /// Asleep until a timer or socket is ready, or it is given work.
    Listening,
    /// Asleep until it is given work.
    Idle,
}

impl fmt::Display for Doing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Polling(task) => write!(f, "polling {task}"),
            Self::Waking => f.write_str("calling wakers"),
            Self::Searching => f.write_str("looking for work"),
            Self::Listening => f.write_str("waiting for timers and sockets"),
            Self::Idle => f.write_str("idle"),
        }
    }
}

impl Scheduler {
    /// What each M is doing, but for any that is just starting, leaving the driver or exiting. It
    /// waits for no poll.
    pub fn machines(&self) -> Vec<MachineSnapshot> {
        let shared = &self.shared;
        let roster = shared.roster.lock();
        let asleep = |number, doing| MachineSnapshot {
            number,
            proc: None,
            doing,
        };
        let sleepers = roster.sleepers.iter();
        let mut machines: Vec<_> = sleepers
            .map(|sleeper| asleep(sleeper.seat.number, Doing::Idle))
            .collect();
        if let Poller::Waiting(seat) = &roster.poller {
            machines.push(asleep(seat.number, Doing::Listening));
        }
        let holders = roster.tenancies.iter().filter_map(|(&index, tenancy)| {
            let lease = &shared.leases[index];
            let proc = (!lease.is_revoked()).then_some(tenancy.proc);
            Some((
                tenancy.holder.as_ref()?.number,
                proc,
                lease,
                lease.activity(),
            ))
        });
        let holders: Vec<_> = holders.collect();
        drop(roster);

        machines.extend(holders.into_iter().map(|(number, proc, lease, activity)| {
            let doing = match activity.map(|poll| shared.describe(lease, poll)) {
                Some(Some(task)) => Doing::Polling(task),
                Some(None) => Doing::Waking,
                None => Doing::Searching,
            };
            MachineSnapshot {
                number,
                proc,
                doing,
            }
        }));
        machines.sort_by_key(|machine| machine.number);
        machines
    }

    /// Shows `visit` each task that has a name or has ever parked, and whether it is parked now.
    ///
    /// A task that lives throughout is shown at least once. No lock is held during `visit`, and none
    /// for longer than it takes to read a few hundred tasks.
    pub fn visit_tasks(&self, mut visit: impl FnMut(TaskInfo, bool)) {
        for slot in self.shared.all_slots() {
            slot.live.visit(&mut visit);
        }
    }
}
