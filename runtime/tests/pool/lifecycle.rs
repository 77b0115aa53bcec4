//! Shutting a pool down.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use gmp::pool::{JobError, Pool, WhenFull};

use crate::support::{Count, HANG, eventually, watchdog};
use crate::{close, ms, occupy};

fn policies() -> [WhenFull; 5] {
    [
        WhenFull::Reject,
        WhenFull::CallerRuns,
        WhenFull::Discard,
        WhenFull::DiscardOldest,
        WhenFull::custom(|job, _| drop(job)),
    ]
}

#[test]
fn shutdown_finishes_the_queue_and_does_not_wait() {
    let pool = Pool::fixed("p", 1, 3).unwrap();
    let gate = occupy(&pool, 4);
    pool.shutdown();
    pool.shutdown();
    assert!(pool.is_shutdown() && !pool.is_terminated());
    assert!(!pool.await_termination(ms(2)));
    gate.open();
    assert!(pool.await_termination(Duration::MAX) && pool.is_terminated());
    assert_eq!((gate.arrived(), pool.stats().threads), (4, 0));
}

#[test]
fn awaiting_termination_does_not_itself_shut_down() {
    let pool = Pool::fixed("p", 1, 3).unwrap();
    assert!(!pool.await_termination(ms(1)) && !pool.is_shutdown());
    pool.shutdown();
    assert!(pool.await_termination(Duration::ZERO));
}

#[test]
fn a_pool_that_is_shut_down_says_so_under_every_policy() {
    let bounded = policies().map(|it| Pool::builder("p").when_full(it).build());
    for pool in bounded.into_iter().chain([Pool::scaling("p", 0, 1, HANG)]) {
        let pool = pool.unwrap();
        pool.shutdown();
        let rejected = pool.submit(|| ()).unwrap_err();
        assert_eq!(
            rejected.to_string(),
            r#"job rejected: pool "p" is shut down"#
        );
    }
}

#[test]
fn a_job_handed_back_and_dropped_resolves_as_shut_down() {
    let pool = Pool::fixed("p", 1, 3).unwrap();
    let gate = occupy(&pool, 1);
    let queued = pool.submit(|| ()).unwrap();
    assert_eq!(
        [pool.shutdown_now().len(), pool.shutdown_now().len()],
        [1, 0]
    );
    assert!(matches!(queued.wait(), Err(JobError::ShutDown)));
    gate.open();
}

#[test]
fn dropping_the_last_clone_finishes_the_queue_and_ends_the_threads() {
    let (ended, end) = mpsc::channel();
    let pool = Pool::builder("p").threads(2);
    let pool = pool
        .on_terminated(move || ended.send(()).unwrap())
        .build()
        .unwrap();
    drop(pool.clone());
    let gate = occupy(&pool, 5);
    drop(pool);
    gate.open();
    end.recv_timeout(HANG).unwrap();
    assert_eq!(gate.arrived(), 5);
    // The hook, and with it the sender, is freed.
    assert_eq!(
        end.recv_timeout(HANG),
        Err(mpsc::RecvTimeoutError::Disconnected)
    );
}

#[test]
fn a_job_can_shut_down_and_await_its_own_pool() {
    watchdog(|| {
        let pool = Pool::fixed("p", 3, 3).unwrap();
        pool.prestart().unwrap();
        let own = pool.clone();
        pool.submit(move || close(&own)).unwrap().wait().unwrap();
        assert!(pool.await_termination(HANG));
    });
}

#[test]
fn every_job_that_races_shutdown_is_accounted_for() {
    for (policy, now) in policies()
        .into_iter()
        .flat_map(|it| [(it.clone(), false), (it, true)])
    {
        watchdog(move || {
            let pool = Pool::builder("p").core_threads(1).max_threads(3);
            let pool = pool.queue_capacity(4).when_full(policy).build().unwrap();
            let (submitted, ran, dropped) = <(Count, Count, Count)>::default();
            let submit_until_shutdown = || {
                let mut jobs = Vec::new();
                while !pool.is_shutdown() {
                    let (ran, token, n) = (ran.clone(), dropped.token(), submitted.bump());
                    let job = pool.submit(move || _ = (ran.bump(), drop(token)));
                    jobs.extend(job.ok().inspect(|job| _ = n % 7 == 0 && job.cancel()));
                }
                jobs.into_iter().filter_map(|job| job.wait().ok()).count()
            };
            let succeeded = thread::scope(|scope| {
                let submitters = [(); 3].map(|()| scope.spawn(submit_until_shutdown));
                eventually("the race is on", || submitted.get() > 500);
                match now {
                    true => drop(pool.shutdown_now()),
                    false => pool.shutdown(),
                }
                submitters.map(|it| it.join().unwrap())
            });
            assert!(pool.await_termination(HANG));
            let stats = pool.stats();
            assert_eq!(succeeded.iter().sum::<usize>(), ran.get());
            assert_eq!(stats.completed + stats.caller_ran, ran.get() as u64);
            assert_eq!(
                stats.rejected + stats.cancelled,
                (submitted.get() - ran.get()) as u64
            );
            assert_eq!(dropped.get(), submitted.get());
        });
    }
}
