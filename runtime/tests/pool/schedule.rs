//! Jobs that run later or repeatedly, on a paused clock.

use std::time::Duration;

use gmp::pool::{Context, JobError, Periodic, Pool, WhenFull};
use gmp::time::{Instant, advance, sleep};

use crate::support::{Count, Gate, HANG, eventually, watchdog};
use crate::{Log, ms, occupy, runtime};

fn pool() -> Pool {
    Pool::fixed("p", 1, 100).unwrap()
}

/// A pool with no queue, and the failures that it reports.
fn reporting(policy: WhenFull) -> (Pool, Log<String>) {
    let failures = Log::new();
    let log = failures.clone();
    let pool = Pool::builder("p")
        .threads(1)
        .queue_capacity(0)
        .when_full(policy);
    let pool = pool.on_scheduled_failure(move |error| log.push(error.to_string()));
    (pool.build().unwrap(), failures)
}

/// A job that logs when each run starts, and whose run number `n` lasts `length(n)` ms.
fn timed(length: fn(usize) -> u64) -> (impl FnMut() + Send, Log<u128>) {
    let (origin, starts, runs) = (Instant::now(), Log::new(), Count::default());
    let log = starts.clone();
    let job = move || {
        log.push(origin.elapsed().as_millis());
        gmp::block_on(advance(ms(length(runs.bump()))));
    };
    (job, starts)
}

#[gmp::test(start_paused = true)]
async fn a_job_runs_on_its_pool_after_its_delay() {
    let origin = Instant::now();
    let job = move || (origin.elapsed(), std::thread::current());
    let job = pool().schedule(ms(100), job).unwrap();
    sleep(ms(40)).await;
    assert_eq!((job.remaining(), job.is_finished()), (ms(60), false));
    let (at, thread) = job.await.unwrap();
    assert_eq!((at, thread.name()), (ms(100), Some("p-1")));
}

#[gmp::test(start_paused = true, procs = 4)]
async fn jobs_run_by_time_and_equal_times_in_the_order_scheduled() {
    let (pool, ran) = (pool(), Log::new());
    for n in 0..60 {
        let delay = 30 - n % 3 * 10;
        pool.schedule(ms(delay), ran.writer((delay, n))).unwrap();
    }
    sleep(ms(31)).await;
    assert_eq!((ran.get().len(), ran.get()), (60, ran.sorted()));
}

#[gmp::test(start_paused = true)]
async fn a_fixed_rate_counts_from_each_due_time() {
    let (job, starts) = timed(|_| 30);
    pool()
        .schedule_at_fixed_rate(ms(100), ms(100), job)
        .unwrap();
    sleep(ms(399)).await;
    assert_eq!(starts.get(), [100, 200, 300]);
}

#[gmp::test(start_paused = true)]
async fn a_fixed_delay_counts_from_the_end_of_each_run() {
    let (job, starts) = timed(|_| 30);
    let series = pool()
        .schedule_with_fixed_delay(ms(100), ms(100), job)
        .unwrap();
    sleep(ms(400)).await;
    assert_eq!(starts.get(), [100, 230, 360]);
    assert_eq!((series.runs(), series.remaining()), (3, ms(90)));
}

#[gmp::test(start_paused = true)]
async fn late_runs_follow_back_to_back_and_never_overlap() {
    let (job, starts) = timed(|n| if n == 0 { 250 } else { 0 });
    let pool = Pool::fixed("p", 4, 10).unwrap();
    pool.schedule_at_fixed_rate(ms(100), ms(100), job).unwrap();
    sleep(ms(450)).await;
    assert_eq!(starts.get(), [100, 350, 350, 400]);
}

#[gmp::test(start_paused = true)]
async fn catching_up_is_bounded_and_keeps_to_the_grid() {
    for (bound, made_up, skipped) in [(0, 0, 100), (2, 2, 98)] {
        let (job, starts) = timed(|n| if n == 0 { 10_050 } else { 0 });
        let pool = Pool::builder("p").max_catch_up(bound).build().unwrap();
        let series = pool.schedule_at_fixed_rate(ms(100), ms(100), job).unwrap();
        sleep(ms(10_250)).await;
        assert_eq!(
            starts.get(),
            [vec![100], vec![10_150; made_up], vec![10_200]].concat()
        );
        assert_eq!((series.skipped(), series.cancel()), (skipped, true));
    }
}

#[gmp::test(start_paused = true)]
async fn a_run_that_panics_is_reported_and_the_series_goes_on() {
    let ((pool, failures), (mut job, starts)) = (reporting(WhenFull::Reject), timed(|_| 30));
    let runs = Count::default();
    let second_fails = move || {
        job();
        assert!(runs.bump() != 1, "boom");
    };
    let series = pool
        .schedule_with_fixed_delay(ms(100), ms(100), second_fails)
        .unwrap();
    sleep(ms(400)).await;
    assert_eq!((starts.get(), series.failures()), (vec![100, 230, 360], 1));
    assert_eq!(failures.get(), [r#"the job panicked with message "boom""#]);
}

#[gmp::test(start_paused = true)]
async fn a_run_that_is_turned_away_is_reported_and_the_series_goes_on() {
    for (policy, says) in [
        (WhenFull::Reject, "is full"),
        (WhenFull::Discard, "discarded"),
        (WhenFull::custom(|_, _| panic!("no room")), "discarded"),
    ] {
        let ((pool, failures), (job, starts)) = (reporting(policy), timed(|_| 30));
        let series = pool
            .schedule_with_fixed_delay(ms(100), ms(100), job)
            .unwrap();
        sleep(ms(200)).await;
        let gate = occupy(&pool, 1);
        sleep(ms(50)).await;
        gate.open();
        eventually("the pool is free", || pool.stats().active == 0);
        sleep(ms(150)).await;
        assert_eq!((starts.get(), series.failures()), (vec![100, 330], 1));
        assert!(failures.get()[0].contains(says));
        assert!(series.cancel());
    }
}

#[gmp::test(start_paused = true)]
async fn a_one_off_rejected_when_due_says_so() {
    let (pool, failures) = reporting(WhenFull::Reject);
    let gate = occupy(&pool, 1);
    let outcome = pool.schedule(ms(10), || ()).unwrap().await;
    assert!(matches!(outcome, Err(JobError::Rejected(it)) if it.is_full()));
    assert_eq!(failures.get(), [r#"job rejected: pool "p" is full"#]);
    gate.open();
}

#[gmp::test(start_paused = true)]
async fn cancelling_frees_the_entry_and_the_closure_at_once() {
    let (pool, dropped) = (pool(), Count::default());
    let schedule = |token| pool.schedule(HANG, move || drop(token)).unwrap();
    let jobs: Vec<_> = (0..1000).map(|_| schedule(dropped.token())).collect();
    let token = dropped.token();
    let series = pool
        .schedule_at_fixed_rate(HANG, HANG, move || _ = &token)
        .unwrap();
    assert_eq!(pool.stats().scheduled, 1001);

    assert!(
        jobs.iter()
            .all(|job| job.cancel() && !job.cancel() && job.is_cancelled())
    );
    assert_eq!(
        [series.cancel(), series.cancel(), series.is_cancelled()],
        [true, false, true]
    );
    assert_eq!((pool.stats().scheduled, dropped.get()), (0, 1001));
    for job in jobs {
        assert!(job.await.unwrap_err().is_cancelled());
    }
}

#[gmp::test]
async fn cancelling_reaches_a_job_in_the_pools_queue() {
    let (pool, ran) = (pool(), Log::new());
    let gate = occupy(&pool, 1);
    let once = pool.schedule(ms(0), ran.writer(1)).unwrap();
    let series = pool
        .schedule_at_fixed_rate(ms(0), ms(1), ran.writer(2))
        .unwrap();
    // These are offered in order, so the first two are placed once the third is queued.
    let last = pool.schedule(ms(0), || ()).unwrap();
    eventually("all are queued", || pool.stats().queued == 3);
    assert!(once.cancel() && series.cancel());
    assert_eq!(pool.stats().queued, 1);
    gate.open();
    last.await.unwrap();
    assert!(ran.get().is_empty());
}

#[gmp::test]
async fn a_run_in_progress_finishes_after_a_cancel_and_is_the_last() {
    let (gate, dropped) = (Gate::default(), Count::default());
    let (inside, token) = (gate.clone(), dropped.token());
    let job = move || _ = (&token, inside.pass());
    let series = pool().schedule_at_fixed_rate(ms(0), ms(1), job).unwrap();
    gate.await_arrivals(1);
    assert!(series.cancel());
    gate.open();
    eventually("the closure is dropped", || dropped.get() == 1);
    assert_eq!((series.runs(), series.failures()), (1, 0));
}

#[gmp::test]
async fn a_job_that_runs_where_it_is_offered_delays_no_other() {
    let (caller_runs, _) = reporting(WhenFull::CallerRuns);
    let busy = occupy(&caller_runs, 1);
    for pool in [Pool::direct("same"), caller_runs] {
        let gate = Gate::default();
        let opener = gate.clone();
        let slow = pool.schedule(ms(0), move || gate.pass()).unwrap();
        pool.schedule(ms(1), move || opener.open()).unwrap();
        slow.await.unwrap();
    }
    busy.open();
}

#[gmp::test(start_paused = true)]
async fn a_zero_period_is_an_error_and_a_huge_one_saturates() {
    let pool = pool();
    let message = |result: Result<Periodic, _>| format!("{}", result.unwrap_err());
    assert!(message(pool.schedule_at_fixed_rate(ms(1), ms(0), || ())).contains("`period`"));
    assert!(message(pool.schedule_with_fixed_delay(ms(1), ms(0), || ())).contains("`delay`"));

    let never = pool.schedule(Duration::MAX, || ()).unwrap();
    let once = pool
        .schedule_at_fixed_rate(ms(0), Duration::MAX, || ())
        .unwrap();
    sleep(HANG).await;
    assert!(never.remaining() > HANG && once.remaining() > HANG);
    assert_eq!(once.runs(), 1);
}

#[test]
fn the_end_of_the_pool_or_the_runtime_ends_what_is_scheduled() {
    for pool_ends in [true, false] {
        watchdog(move || {
            let (rt, pool) = (runtime(1), pool());
            let (once, series) = rt.block_on(async {
                let series = pool.schedule_with_fixed_delay(ms(0), ms(1), || ());
                (pool.schedule(HANG, || ()).unwrap(), series.unwrap())
            });
            match pool_ends {
                true => pool.shutdown(),
                false => drop(rt),
            }
            assert!(matches!(once.wait(), Err(JobError::ShutDown)));
            eventually("the series ends", || series.is_cancelled());
            assert_eq!((pool.stats().scheduled, series.failures()), (0, 0));

            let later = pool.schedule(ms(1), || 7);
            match pool_ends {
                true => assert!(later.unwrap_err().is_shutdown()),
                false => assert_eq!(later.unwrap().wait().unwrap(), 7),
            }
        });
    }
}

#[test]
fn a_pool_that_is_dropped_lasts_until_nothing_is_scheduled() {
    watchdog(|| {
        let ended = Log::new();
        let pool = Pool::builder("p")
            .on_terminated(ended.writer(()))
            .build()
            .unwrap();
        let series = pool.schedule_at_fixed_rate(ms(0), ms(1), || ()).unwrap();
        drop(pool);
        eventually("it runs on", || series.runs() > 3);
        series.cancel();
        eventually("the pool ends", || ended.get().len() == 1);
    });
}

#[gmp::test(start_paused = true)]
async fn a_rejection_is_reported_in_the_context_of_its_job() {
    let seen = Log::new();
    let log = seen.clone();
    let pool = Pool::builder("p").threads(1).queue_capacity(0);
    let pool = pool.on_scheduled_failure(move |_| log.push(Context::current().value().copied()));
    let pool = pool.build().unwrap();
    let gate = occupy(&pool, 1);
    let job = Context::new()
        .with_value(17)
        .run(|| pool.schedule(ms(10), || ()));
    job.unwrap().await.unwrap_err();
    assert_eq!(seen.get(), [Some(17)]);
    gate.open();
}

#[gmp::test(start_paused = true)]
async fn a_context_whose_destructor_panics_does_not_stop_a_shutdown() {
    struct Hostile;
    impl Drop for Hostile {
        fn drop(&mut self) {
            panic!("a hostile destructor");
        }
    }

    let pool = pool();
    for _ in 0..3 {
        let request = Context::new().with_value(Hostile);
        request.run(|| pool.schedule_at_fixed_rate(HANG, HANG, || ()).unwrap());
    }
    pool.shutdown();
    assert!(pool.is_terminated());
}
