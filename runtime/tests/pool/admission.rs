//! Which jobs a pool accepts, and what each policy does with the rest.

use std::sync::{Arc, Barrier};
use std::thread;

use futures::FutureExt;
use gmp::pool::{AutoQueue, JobError, JobHandle, Kind, Pool, WhenFull};
use proptest::prelude::*;

use crate::support::{Count, Gate, HANG, eventually, watchdog};
use crate::{Log, close, gated, load, ms, occupy, runtime};

/// Core 2, max 4 and queue 2, given jobs 1 to 6, which wait at the gate.
struct Full {
    pool: Pool,
    gate: Gate,
    began: Log<u32>,
    jobs: Vec<JobHandle<()>>,
}

fn full(policy: WhenFull) -> Full {
    let pool = Pool::builder("search").core_threads(2).max_threads(4);
    let pool = pool.queue_capacity(2).keep_alive(ms(1)).when_full(policy);
    let (pool, gate, began) = (pool.build().unwrap(), Gate::default(), Log::new());
    let submit = |n| {
        let (gate, begin) = (gate.clone(), began.writer(n));
        pool.submit(move || _ = (begin(), gate.pass())).unwrap()
    };
    let jobs = (1..=6).map(submit).collect();
    gate.await_arrivals(4);
    Full {
        pool,
        gate,
        began,
        jobs,
    }
}

#[test]
fn admission_goes_by_core_then_queue_then_max() {
    let it = full(WhenFull::Reject);
    assert_eq!(it.began.sorted(), [1, 2, 5, 6]);
    let rejected = it.pool.submit(|| 7).unwrap_err();
    assert!(rejected.is_full() && !rejected.is_shutdown());
    assert_eq!(
        rejected.to_string(),
        r#"job rejected: pool "search" is full"#
    );
    assert_eq!(rejected.into_inner()(), 7);
    assert_eq!(load(&it.pool), (4, 4, 2));

    it.gate.open();
    eventually("the extra threads leave", || load(&it.pool) == (2, 0, 0));
    let stats = it.pool.stats();
    assert_eq!((stats.largest, stats.completed, stats.rejected), (4, 6, 1));
}

#[test]
fn discard_oldest_drops_the_head_of_the_queue() {
    let mut it = full(WhenFull::DiscardOldest);
    it.pool.submit(it.began.writer(7)).unwrap();
    assert!(matches!(
        it.jobs.remove(2).now_or_never(),
        Some(Err(JobError::Discarded))
    ));
    it.gate.open();
    close(&it.pool);
    assert_eq!(it.began.sorted(), [1, 2, 4, 5, 6, 7]);
    assert_eq!(it.pool.stats().rejected, 1);
}

#[test]
fn discard_drops_the_new_job_and_resolves_its_handle() {
    let it = full(WhenFull::Discard);
    let job = it.pool.submit(it.began.writer(7)).unwrap();
    assert!(matches!(job.now_or_never(), Some(Err(JobError::Discarded))));
    it.gate.open();
    close(&it.pool);
    assert_eq!(it.began.sorted(), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn caller_runs_uses_the_submitters_thread() {
    let it = full(WhenFull::CallerRuns);
    let job = it.pool.submit(|| thread::current().id()).unwrap();
    assert_eq!(job.now_or_never().unwrap().unwrap(), thread::current().id());
    let panicked = it.pool.submit(|| panic!("boom")).unwrap();
    assert!(panicked.wait().unwrap_err().is_panic());
    assert_eq!(
        (it.pool.stats().caller_ran, it.pool.stats().rejected),
        (2, 0)
    );
    it.gate.open();
}

#[test]
fn a_custom_policy_can_pass_the_job_on_or_drop_it() {
    let spare = Pool::fixed("spare", 1, 0).unwrap();
    let it = full(WhenFull::custom(move |job, pool| {
        assert_eq!(pool.stats().queued, 2);
        drop(spare.submit(move || job.run()));
    }));
    let gate = it.gate.clone();
    let passed_on = it.pool.submit(move || (gate.pass(), thread::current()).1);
    let dropped = it.pool.submit(|| ()).unwrap();
    assert!(matches!(
        dropped.now_or_never(),
        Some(Err(JobError::Discarded))
    ));
    it.gate.open();
    assert_eq!(passed_on.unwrap().wait().unwrap().name(), Some("spare-1"));
}

#[test]
fn shutdown_now_hands_back_the_queue_in_order() {
    let it = full(WhenFull::Reject);
    for job in it.pool.shutdown_now() {
        let before = it.began.get().len();
        thread::spawn(|| job.run());
        eventually("it begins", || it.began.get().len() > before);
    }
    assert_eq!(it.began.get()[4..], [3, 4]);
    it.gate.open();
    assert!(it.jobs.into_iter().all(|job| job.wait().is_ok()));
}

#[test]
fn discard_oldest_with_no_queue_drops_the_new_job() {
    let pool = Pool::builder("p").threads(1).queue_capacity(0);
    let pool = pool.when_full(WhenFull::DiscardOldest).build().unwrap();
    pool.prestart().unwrap();
    let gate = Gate::default();
    let (first, second) = (gated(&pool, &gate), gated(&pool, &gate));
    assert!(matches!(
        second.now_or_never(),
        Some(Err(JobError::Discarded))
    ));
    gate.open();
    first.wait().unwrap();
}

#[test]
fn an_unbounded_queue_keeps_a_pool_at_its_core() {
    for (core, threads) in [(2, 2), (0, 1)] {
        let pool = Pool::builder("p").core_threads(core).max_threads(4);
        let pool = pool.unbounded_queue().build().unwrap();
        let gate = occupy(&pool, 100);
        assert_eq!(load(&pool), (threads, threads, 100 - threads));
        gate.open();
    }
}

#[test]
fn a_job_starts_a_core_thread_even_if_another_is_idle() {
    let pool = Pool::fixed("p", 2, 10).unwrap();
    for threads in [1, 2, 2] {
        pool.submit(|| ()).unwrap().wait().unwrap();
        assert_eq!(pool.stats().threads, threads);
    }
}

#[test]
fn a_pool_accepts_exactly_its_threads_and_its_queue() {
    let pool = Pool::builder("p").core_threads(1).max_threads(8);
    let pool = pool.queue_capacity(4).build().unwrap();
    let gate = Gate::default();
    let submit = |gate: Gate| pool.submit(move || gate.pass()).is_ok();
    let accepted = thread::scope(|scope| {
        let submitters = [(); 13].map(|()| scope.spawn(|| submit(gate.clone())));
        submitters.map(|it| usize::from(it.join().unwrap()))
    });
    assert_eq!(accepted.iter().sum::<usize>(), 12);
    gate.open();
}

#[test]
fn a_pool_with_no_queue_accepts_a_job_whenever_a_thread_is_free() {
    watchdog(|| {
        let pool = Pool::fixed("p", 1, 0).unwrap();
        for n in 0..1000 {
            assert_eq!(pool.submit(move || n).unwrap().wait().unwrap(), n);
        }
    });
}

#[test]
fn a_scaling_pool_grows_before_it_queues() {
    let pool = Pool::scaling("p", 1, 3, ms(1)).unwrap();
    let gate = occupy(&pool, 5);
    assert_eq!((load(&pool), pool.stats().rejected), ((3, 3, 2), 0));
    gate.open();
    eventually("it shrinks to its core", || load(&pool) == (1, 0, 0));
}

#[test]
fn a_scaling_pool_reuses_an_idle_thread() {
    let pool = Pool::scaling("p", 0, 8, HANG).unwrap();
    (0..100).for_each(|_| pool.submit(|| ()).unwrap().wait().unwrap());
    assert_eq!(pool.stats().largest, 1);
}

#[test]
fn a_scaling_pool_with_one_idle_thread_gives_each_of_n_jobs_its_own() {
    watchdog(|| {
        for _ in 0..20 {
            let pool = Pool::scaling("p", 1, 6, HANG).unwrap();
            pool.submit(|| ()).unwrap().wait().unwrap();
            let barrier = Arc::new(Barrier::new(6));
            let meet = |barrier: Arc<Barrier>| pool.submit(move || barrier.wait()).unwrap();
            let jobs = [(); 6].map(|()| meet(barrier.clone()));
            assert!(jobs.into_iter().all(|job| job.wait().is_ok()));
        }
    });
}

#[test]
fn a_forced_job_goes_beyond_the_bound_but_not_past_shutdown() {
    let pool = Pool::fixed("p", 1, 1).unwrap();
    let gate = occupy(&pool, 2);
    assert!(pool.submit(|| ()).is_err());
    let forced = pool.submit_forced(|| 7).unwrap();
    assert_eq!((pool.stats().queued, pool.stats().rejected), (2, 1));
    pool.shutdown();
    assert!(pool.submit_forced(|| ()).unwrap_err().is_shutdown());
    gate.open();
    assert_eq!(forced.wait().unwrap(), 7);
}

#[test]
fn a_forced_job_is_never_the_one_discarded() {
    let pool = Pool::builder("p").threads(1).queue_capacity(2);
    let pool = pool.when_full(WhenFull::DiscardOldest).build().unwrap();
    let (gate, ran) = (occupy(&pool, 1), Log::new());
    pool.submit_forced(ran.writer("forced")).unwrap();
    pool.submit(ran.writer("old")).unwrap();
    pool.submit(ran.writer("new")).unwrap();
    gate.open();
    close(&pool);
    assert_eq!(ran.get(), ["forced", "new"]);
}

#[test]
fn a_direct_pool_runs_on_the_caller_and_cannot_be_shut_down() {
    let pool = Pool::direct("same");
    pool.shutdown();
    let job = pool.submit(|| thread::current().id()).unwrap();
    assert_eq!(job.now_or_never().unwrap().unwrap(), thread::current().id());
    assert_eq!(
        (pool.is_shutdown(), pool.info().kind),
        (false, Kind::Direct)
    );
    assert_eq!(pool.blocking_submit(|| 7).unwrap().wait().unwrap(), 7);
}

#[test]
fn a_task_that_runs_or_waits_for_a_job_gives_its_p_away() {
    let waits: [fn(&Pool, Gate); 3] = [
        |_, gate| drop(Pool::direct("same").submit(move || gate.pass())),
        |pool, gate| gated(pool, &gate).wait().unwrap(),
        |pool, gate| _ = [(); 2].map(|()| gated(pool, &gate)),
    ];
    for wait in waits {
        watchdog(move || {
            let mut builder = gmp::runtime::Builder::new();
            let rt = builder.procs(1).handoff(false).build().unwrap();
            let pool = Pool::builder("p").threads(1).queue_capacity(0);
            let pool = pool.when_full(WhenFull::CallerRuns).build().unwrap();
            let task = rt.spawn(async move {
                let gate = Gate::default();
                let opener = gate.clone();
                gmp::spawn(async move { opener.open() });
                wait(&pool, gate);
            });
            rt.block_on(task).unwrap();
        });
    }
}

#[test]
fn those_who_wait_for_room_get_it_in_order() {
    let pool = Pool::fixed("p", 1, 0).unwrap();
    let (gate, ran) = (occupy(&pool, 1), Log::new());
    let wait = |n| Box::pin(pool.submit_when_free(ran.writer(n)));
    let mut waiters: Vec<_> = (0..5).map(wait).collect();
    assert!(waiters.iter_mut().all(|it| it.now_or_never().is_none()));
    drop(waiters.remove(0));
    waiters.reverse();
    gate.open();
    futures::executor::block_on(futures::future::try_join_all(waiters)).unwrap();
    close(&pool);
    assert_eq!((ran.get(), pool.stats().rejected), (vec![1, 2, 3, 4], 0));
}

#[test]
fn a_wait_for_room_ends_at_a_cancel_a_resize_or_a_shutdown() {
    let events: [fn(&Pool, &JobHandle<()>); 4] = [
        |_, queued| assert!(queued.cancel()),
        |pool, _| pool.set_queue_capacity(2).unwrap(),
        |pool, _| pool.set_max_threads(2).unwrap(),
        |pool, _| pool.shutdown(),
    ];
    for event in events {
        watchdog(move || {
            let pool = Pool::fixed("p", 1, 1).unwrap();
            let gate = occupy(&pool, 1);
            let queued = gated(&pool, &gate);
            let mut waiters = futures::stream::FuturesUnordered::new();
            waiters.push(pool.submit_when_free(|| ()));
            let mut next = futures::StreamExt::next(&mut waiters);
            assert!((&mut next).now_or_never().is_none());
            event(&pool, &queued);
            let admitted = futures::executor::block_on(next).unwrap();
            assert_eq!(admitted.is_err(), pool.is_shutdown());
            gate.open();
        });
    }
}

#[test]
fn back_pressure_loses_no_job() {
    for procs in [1, 4] {
        watchdog(move || {
            let (rt, ran) = (runtime(procs), Count::default());
            let pool = Pool::fixed("p", 2, 1).unwrap();
            let feed = |(pool, ran): (Pool, Count)| async move {
                for ran in vec![ran; 200] {
                    pool.submit_when_free(move || ran.bump()).await.unwrap();
                }
            };
            let tasks = [(); 8].map(|()| rt.spawn(feed((pool.clone(), ran.clone()))));
            for ran in vec![ran.clone(); 200] {
                pool.blocking_submit(move || ran.bump()).unwrap();
            }
            rt.block_on(futures::future::try_join_all(tasks)).unwrap();
            close(&pool);
            assert_eq!(ran.get(), 1800);
        });
    }
}

#[test]
fn an_auto_queue_follows_the_speed_of_its_jobs() {
    let slow = || thread::sleep(ms(1));
    for (target_response_time, bounds) in [(ms(10), [950, 920]), (HANG * 1000, [1050, 1080])] {
        let queue = AutoQueue {
            initial: 1000,
            min: 920,
            max: 1080,
            frame: 5,
            target_response_time,
        };
        let pool = Pool::auto_queue("search", 2, queue).unwrap();
        for bound in bounds {
            (0..5).for_each(|_| pool.submit(slow).unwrap().wait().unwrap());
            assert_eq!(pool.info().queue_capacity, Some(bound));
        }
        assert!(pool.average_run_time().unwrap() > ms(1) / 2);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: prop::test_runner::RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn admission_agrees_with_the_plain_rules(
        core in 0..3_usize,
        extra in 1..3_usize,
        capacity in 0..4_usize,
        scaling: bool,
        jobs in 0..10_usize,
    ) {
        let max = core + extra;
        let pool = Pool::builder("p").core_threads(core).max_threads(max).queue_capacity(capacity);
        let pool = if scaling { pool.grow_before_queueing() } else { pool }.build().unwrap();
        let (gate, mut threads, mut queued) = (Gate::default(), 0, 0);
        for gate in vec![gate.clone(); jobs] {
            let room = threads < max || queued < capacity;
            if threads < core.max(1) || (threads < max && (scaling || queued == capacity)) {
                threads += 1;
            } else if room {
                queued += 1;
            }
            prop_assert_eq!(pool.submit(move || gate.pass()).is_ok(), room);
            prop_assert_eq!(load(&pool), (threads, threads, queued));
        }
        gate.open();
        close(&pool);
        prop_assert_eq!(gate.arrived(), threads + queued);
    }
}
