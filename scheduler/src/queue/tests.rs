//! Go's queue rules, on cases worked by hand.

use std::panic::Location;

use super::{CAPACITY, Global, Owner, Pushed};
use crate::Id;
use crate::task::Runnable;

fn tasks(count: usize) -> (Vec<Runnable>, Vec<Id>) {
    let task = |_| crate::job(|| (), Location::caller()).0.0;
    let tasks: Vec<_> = (0..count).map(task).collect();
    let ids = tasks.iter().map(Runnable::id).collect();
    (tasks, ids)
}

fn ids(tasks: impl IntoIterator<Item = Runnable>) -> Vec<Id> {
    tasks.into_iter().map(|task| task.id()).collect()
}

fn ring_of(count: usize) -> (Owner, Vec<Id>) {
    let (owner, (tasks, ids)) = (Owner::default(), tasks(count));
    owner.extend(tasks.into_iter());
    (owner, ids)
}

#[test]
fn a_full_ring_spills_its_older_half_and_the_new_task() {
    let (owner, queued) = ring_of(CAPACITY - 1);
    let (mut more, more_ids) = tasks(2);
    assert!(matches!(owner.push(more.remove(0)), Pushed::Behind));
    let Pushed::Overflow(spilled) = owner.push(more.remove(0)) else {
        panic!("the 257th task fitted");
    };
    assert_eq!(ids(spilled), [&queued[..128], &more_ids[1..]].concat());
    assert_eq!(
        ids(owner.ring().drain()),
        [&queued[128..], &more_ids[..1]].concat()
    );
}

#[test]
fn a_thief_takes_the_older_half_and_runs_the_last_of_it() {
    for (queued, taken) in [(1, 1), (2, 1), (5, 3), (255, 128), (256, 128)] {
        let ((victim, all), thief) = (ring_of(queued), Owner::default());
        let (task, count) = thief.steal_half(victim.ring()).unwrap();
        assert_eq!((task.id(), count), (all[taken - 1], taken));
        assert_eq!(ids(thief.ring().drain()), all[..taken - 1]);
        assert_eq!(ids(victim.ring().drain()), all[taken..]);
    }
    assert!(
        Owner::default()
            .steal_half(Owner::default().ring())
            .is_none()
    );
}

#[test]
fn an_empty_p_takes_its_share_of_the_global_queue() {
    let cases = [
        (1, 4, 1),
        (3, 4, 1),
        (10, 4, 3),
        (100, 4, 26),
        (5, 1, 5),
        (1000, 4, 128),
        (100, 64, 13),
    ];
    for (queued, procs, taken) in cases {
        let (global, ring, (mut tasks, all)) = (Global::default(), Owner::default(), tasks(queued));
        let rest = tasks.split_off(1);
        global.push(tasks.remove(0));
        global.push_all(rest);
        let (first, count) = global.pop_batch(procs, &ring).unwrap();
        assert_eq!(
            (first.id(), count, global.len()),
            (all[0], taken, queued - taken)
        );
        assert_eq!(ids(ring.ring().drain()), all[1..taken]);
        assert_eq!(ids(std::iter::from_fn(|| global.pop())), all[taken..]);
    }
}
