//! `JoinSet`.

use std::future::pending;

use futures::channel::oneshot;
use gmp::task::JoinSet;

use crate::support::{Count, eventually, on_each_runtime};

#[test]
fn outputs_come_in_the_order_that_tasks_finish() {
    on_each_runtime(|rt| {
        let (mut set, mut triggers) = (JoinSet::new(), Vec::new());
        for n in 0..3 {
            let (go, wait) = oneshot::channel();
            let task = set.spawn_on(async move { wait.await.map(|()| n) }, rt.handle());
            triggers.push(Some((go, task)));
        }
        assert!(set.try_join_next().is_none());
        for n in [2, 0, 1] {
            let (go, task) = triggers[n].take().unwrap();
            go.send(()).unwrap();
            let joined = rt.block_on(set.join_next_with_id());
            assert_eq!(joined.unwrap().unwrap(), (task.id(), Ok(n)));
        }
        assert!(rt.block_on(set.join_next()).is_none());
    });
}

#[test]
fn thousands_of_tasks_are_each_joined_once() {
    on_each_runtime(|rt| {
        let joiner = rt.spawn(async {
            let set: JoinSet<_> = (0..5000).map(|n| async move { n }).collect();
            set.join_all().await
        });
        let mut outputs = rt.block_on(joiner).unwrap();
        outputs.sort_unstable();
        assert!(outputs.into_iter().eq(0..5000));
    });
}

#[test]
fn dropping_or_shutting_down_the_set_cancels_and_detaching_does_not() {
    on_each_runtime(|rt| {
        let dropped = Count::default();
        let fill = |set: &mut JoinSet<()>| {
            let token = dropped.token();
            let hold = async move {
                let _token = token;
                pending().await
            };
            set.spawn_on(hold, rt.handle())
        };
        let mut set = JoinSet::new();
        fill(&mut set);
        rt.block_on(set.shutdown());
        assert_eq!((dropped.get(), set.len()), (1, 0));

        let detached = fill(&mut set);
        set.detach_all();
        fill(&mut set);
        drop(set);
        eventually("the last is cancelled", || dropped.get() == 2);
        assert!(!detached.is_finished());
    });
}

#[test]
fn a_detached_task_is_not_mistaken_for_its_successor() {
    on_each_runtime(|rt| {
        let (mut set, (go, wait)) = (JoinSet::new(), oneshot::channel::<()>());
        let detached = set.spawn_on(async { wait.await.unwrap() }, rt.handle());
        set.detach_all();
        set.spawn_on(pending(), rt.handle());
        go.send(()).unwrap();
        eventually("it finishes", || detached.is_finished());
        assert!(set.try_join_next().is_none());
    });
}
