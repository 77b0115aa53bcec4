//! The ring, `runnext` and the global queue: every task comes out exactly once, and whole.

use std::panic::Location;
use std::sync::Arc;

use gmp_scheduler::internals::{self, CAPACITY, Global, Owner, Pushed, Ring, Runnable};

use crate::host::{Count, thread};
use crate::support::model;

/// Makes tasks, and checks that each has run once. Running one reads what its maker wrote.
#[derive(Default)]
struct Tasks(Vec<Count>);

impl Tasks {
    fn make(&mut self) -> Runnable {
        let runs = Count::default();
        self.0.push(runs.clone());
        let (job, _detached) = gmp_scheduler::job(move || runs.bump(), Location::caller());
        internals::into_runnable(job)
    }

    fn assert_each_ran_once(&self) {
        let runs: Vec<_> = self.0.iter().map(Count::get).collect();
        assert_eq!(runs, vec![1; runs.len()]);
    }
}

fn push(owner: &Owner, task: Runnable) {
    if let Pushed::Overflow(spilled) = owner.push(task) {
        assert_eq!(spilled.len(), CAPACITY / 2 + 1);
        spilled.into_iter().for_each(internals::run);
    }
}

fn run_all(ring: &Ring) {
    ring.drain().for_each(internals::run);
}

fn thief(victim: &Owner) -> loom::thread::JoinHandle<()> {
    let victim = victim.ring().clone();
    thread(move || {
        let own = Owner::default();
        if let Some((task, count)) = own.steal_half(&victim) {
            assert_eq!(own.ring().waiting(), count - 1);
            internals::run(task);
            run_all(own.ring());
        }
    })
}

/// Lets `thieves` threads steal while `work` goes on, from a ring that starts with `queued` tasks.
fn against_thieves(thieves: usize, queued: usize, work: fn(&Owner, &mut Tasks)) {
    model(3, move || {
        let (owner, mut tasks) = (Owner::default(), Tasks::default());
        (0..queued).for_each(|_| push(&owner, tasks.make()));
        let thieves: Vec<_> = (0..thieves).map(|_| thief(&owner)).collect();
        work(&owner, &mut tasks);
        thieves.into_iter().for_each(|thief| thief.join().unwrap());
        run_all(owner.ring());
        tasks.assert_each_ran_once();
    });
}

#[test]
fn push_and_pop_race_a_thief() {
    against_thieves(1, 0, |owner, tasks| {
        (0..3).for_each(|_| push(owner, tasks.make()));
        run_all(owner.ring());
    });
}

#[test]
fn an_overflow_races_a_thief() {
    against_thieves(1, CAPACITY, |owner, tasks| {
        (0..2).for_each(|_| push(owner, tasks.make()));
    });
}

#[test]
fn slots_are_reused_under_a_paused_thief() {
    against_thieves(1, CAPACITY - 1, |owner, tasks| {
        for _ in 0..3 {
            owner.ring().pop().into_iter().for_each(internals::run);
            push(owner, tasks.make());
        }
    });
}

#[test]
fn two_thieves_race_the_owner() {
    against_thieves(2, 3, |owner, _| {
        owner.ring().pop().into_iter().for_each(internals::run);
    });
}

#[test]
fn a_batch_is_whole_before_a_thief_sees_it() {
    against_thieves(1, 0, |owner, tasks| {
        owner.extend([tasks.make(), tasks.make()].into_iter());
    });
}

#[test]
fn stolen_tasks_can_be_stolen_again() {
    against_thieves(1, 0, |owner, tasks| {
        let first_victim = Owner::default();
        (0..CAPACITY).for_each(|_| push(&first_victim, tasks.make()));
        internals::run(owner.steal_half(first_victim.ring()).unwrap().0);
        run_all(first_victim.ring());
    });
}

#[test]
fn runnext_goes_to_the_owner_or_a_thief() {
    model(3, || {
        let (owner, mut tasks) = (Owner::default(), Tasks::default());
        let victim = owner.ring().clone();
        let thief = thread(move || victim.pop_next().into_iter().for_each(internals::run));
        for _ in 0..2 {
            if let Some(displaced) = owner.push_next(tasks.make()) {
                push(&owner, displaced);
            }
        }
        run_all(owner.ring());
        thief.join().unwrap();
        tasks.assert_each_ran_once();
    });
}

#[test]
fn the_global_queue_serves_two_producers_and_two_takers() {
    model(2, || {
        let (global, mut tasks) = (Arc::new(Global::default()), Tasks::default());
        let (one, many) = (tasks.make(), vec![tasks.make(), tasks.make()]);
        let other = global.clone();
        let other = thread(move || {
            other.push(one);
            other.pop().into_iter().for_each(internals::run);
        });
        global.push_all(many);
        let ring = Owner::default();
        let batch = global.pop_batch(1, &ring);
        batch.into_iter().for_each(|(task, _)| internals::run(task));
        run_all(ring.ring());
        // One take too many, so that the two can race for the last task.
        global.pop().into_iter().for_each(internals::run);
        other.join().unwrap();
        std::iter::from_fn(|| global.pop()).for_each(internals::run);
        tasks.assert_each_ran_once();
    });
}
