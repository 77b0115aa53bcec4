//! `TaskGroup`.

use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use gmp::sync::{Barrier, Semaphore, Spawner, TaskGroup, TrySpawnError, oneshot};
use gmp::task::yield_now;

use crate::support::{Count, watchdog};
use crate::{on_one_and_many, runtime};

type Group<T = ()> = TaskGroup<T, &'static str>;

/// A task that holds `held` for ever.
async fn endless(_held: impl Send) -> Result<(), &'static str> {
    pending().await
}

#[test]
fn values_come_back_in_the_order_the_tasks_were_added() {
    on_one_and_many(|| async {
        assert_eq!(Group::<u8>::new().wait().await, Ok(vec![]));
        let group = Group::new();
        let token = group.token();
        for n in 0..50 {
            let task = async move {
                for _ in n..50 {
                    yield_now().await;
                }
                Ok(n)
            };
            group.spawn(task).await;
        }
        assert!(!token.is_cancelled());
        assert_eq!(group.wait().await, Ok(Vec::from_iter(0..50)));
        assert!(token.is_cancelled());
    });
}

#[test]
fn the_limit_is_reached_and_never_passed() {
    on_one_and_many(|| async {
        let group = Group::with_limit(3);
        let shared = Arc::new((Semaphore::new(3), Barrier::new(3)));
        for _ in 0..60 {
            let shared = shared.clone();
            let task = async move {
                let _running = shared.0.try_acquire().map_err(|_| "over the limit")?;
                shared.1.wait().await;
                Ok(())
            };
            group.spawn(task).await;
        }
        assert_eq!(group.wait().await.map(|values| values.len()), Ok(60));
    });
}

#[test]
fn try_spawn_gives_the_task_back_at_the_limit() {
    on_one_and_many(|| async {
        let group = Group::with_limit(2);
        (0..2).for_each(|_| group.try_spawn(endless(())).unwrap());
        let refused = group.try_spawn(async { Err("mine") }).unwrap_err();
        assert!(matches!(refused, TrySpawnError::Full(_)));
        assert_eq!(refused.into_inner().await, Err("mine"));
    });
}

#[test]
fn the_first_error_cancels_the_rest_though_nobody_is_waiting() {
    on_one_and_many(|| async {
        let group = Group::new();
        let (held, dropped) = oneshot::channel::<()>();
        let (started, has_started) = oneshot::channel();
        let bystander = async move {
            started.send(()).unwrap();
            endless(held).await
        };
        group.spawn(bystander).await;
        has_started.await.unwrap();
        group.spawn(async { Err("first") }).await;
        dropped.await.unwrap_err();

        assert!(group.is_cancelled());
        let refused = group.try_spawn(endless(()));
        assert!(matches!(refused, Err(TrySpawnError::Cancelled(_))));
        group.spawn(async { panic!("never starts") }).await;
        assert_eq!(group.wait().await, Err("first"));
    });
}

#[test]
fn an_error_ends_the_wait_for_a_slot_and_nothing_starts_in_it() {
    on_one_and_many(|| async {
        let group = Group::<()>::with_limit(1);
        let failing = async {
            yield_now().await;
            Err("first")
        };
        group.spawn(failing).await;
        group.spawner().spawn(async { panic!("never starts") });
        group.spawn(async { panic!("never starts") }).await;
        assert_eq!(group.wait().await, Err("first"));
    });
}

#[test]
fn wait_gives_the_first_error_only_when_graceful_tasks_have_finished() {
    on_one_and_many(|| async {
        let (group, finished) = (Group::new(), Count::default());
        let started = Arc::new(Barrier::new(3));
        for result in [Err("second"), Ok(())] {
            let (token, started, finished) = (group.token(), started.clone(), finished.clone());
            let task = async move {
                started.wait().await;
                token.cancelled().await;
                yield_now().await;
                finished.bump();
                result
            };
            group.spawn_graceful(task).await;
        }
        started.wait().await;
        group.spawn(async { Err("first") }).await;
        assert_eq!(group.wait().await, Err("first"));
        assert_eq!(finished.get(), 2);
    });
}

#[test]
fn a_panic_cancels_the_rest_and_resumes_in_wait() {
    on_one_and_many(|| async {
        let (group, drops) = (Group::new(), Count::default());
        group.spawn(endless(drops.token())).await;
        group.spawn(async { panic!("a member panics") }).await;
        let payload = AssertUnwindSafe(group.wait()).catch_unwind().await;
        let payload = payload.unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"a member panics"));
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn dropping_the_group_cancels_its_tasks() {
    on_one_and_many(|| async {
        let group = Group::new();
        let (held, dropped) = oneshot::channel::<()>();
        group.spawn(endless(held)).await;
        yield_now().await;
        let spawner = group.spawner();
        drop(group);
        dropped.await.unwrap_err();

        let drops = Count::default();
        spawner.spawn(endless(drops.token()));
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn members_that_fill_the_limit_can_still_add_members() {
    fn walk(spawner: &Spawner<u32, &'static str>, depth: u32) {
        let children = spawner.clone();
        spawner.spawn(async move {
            if depth > 0 {
                (0..2).for_each(|_| walk(&children, depth - 1));
            }
            Ok(1)
        });
    }
    on_one_and_many(|| async {
        let group = Group::with_limit(2);
        walk(&group.spawner(), 7);
        assert_eq!(group.wait().await.unwrap().iter().sum::<u32>(), 255);
    });
}

#[test]
#[should_panic(expected = "a runtime shut down before a task of this group finished")]
fn a_task_lost_to_shutdown_is_not_reported_as_a_success() {
    watchdog(|| {
        let group = Group::new();
        runtime(1).block_on(group.spawn(endless(())));
        let _ = futures::executor::block_on(group.wait());
    });
}

#[test]
#[should_panic(expected = "the limit of a task group must be at least 1")]
fn a_limit_of_zero_is_refused() {
    Group::<()>::with_limit(0);
}
