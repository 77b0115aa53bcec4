//! What follows a job from its submitter: the request's context, and the runtime.

use std::sync::Mutex;

use gmp::pool::{Context, Pool};
use gmp::runtime::Handle;

use crate::support::watchdog;
use crate::{Log, ms, occupy, runtime};

fn with(name: &str, value: &str) -> Context {
    Context::current().with_header(name, value)
}

fn headers() -> String {
    let context = Context::current();
    context
        .headers()
        .flat_map(|(name, value)| [name, value])
        .collect()
}

#[test]
fn a_job_sees_the_context_as_it_was_and_the_next_sees_none() {
    let pool = Pool::fixed("p", 1, 10).unwrap();
    let gate = occupy(&pool, 1);
    with("a", "1").run(|| {
        let job = pool.submit(headers).unwrap();
        with("b", "2").run(|| {
            gate.open();
            assert_eq!(
                (job.wait().unwrap(), headers()),
                ("a1".into(), "a1b2".into())
            );
        });
    });
    assert_eq!(pool.submit(headers).unwrap().wait().unwrap(), "");
}

#[test]
fn a_job_that_panics_leaves_no_context_behind() {
    let pool = Pool::fixed("p", 1, 10).unwrap();
    let failing = || with("b", "2").run(|| panic!("boom"));
    with("a", "1").run(|| pool.submit(failing)).unwrap();
    assert_eq!(pool.submit(headers).unwrap().wait().unwrap(), "");
}

#[test]
fn a_job_handed_back_keeps_its_own_context() {
    let pool = Pool::fixed("p", 1, 10).unwrap();
    let gate = occupy(&pool, 1);
    let jobs = [with("a", "1"), Context::new()].map(|it| it.run(|| pool.submit(headers).unwrap()));
    with("b", "2").run(|| pool.shutdown_now().into_iter().for_each(|job| job.run()));
    assert_eq!(jobs.map(|job| job.wait().unwrap()), ["a1", ""]);
    gate.open();
}

#[test]
fn hooks_see_the_context_and_jobs_share_its_values() {
    type Replies = Mutex<Vec<&'static str>>;
    let reply = |text| {
        Context::current()
            .value::<Replies>()
            .unwrap()
            .lock()
            .unwrap()
            .push(text)
    };
    let pool = Pool::builder("p").before_job(move || reply("before"));
    let pool = pool.after_job(move |_| reply("after")).build().unwrap();
    let request = Context::new().with_value(Replies::default());
    let job = request.clone().run(|| pool.submit(move || reply("job")));
    job.unwrap().wait().unwrap();
    let replies = request.value::<Replies>().unwrap().lock().unwrap();
    assert_eq!(*replies, ["before", "job", "after"]);
}

#[test]
fn a_context_follows_its_task_through_every_poll_and_no_other() {
    for procs in [1, 4] {
        watchdog(move || {
            let (rt, pool) = (runtime(procs), Pool::fixed("p", 2, 100).unwrap());
            let request = |pool: Pool, expected: String| async move {
                for _ in 0..20 {
                    assert_eq!(pool.submit(headers).unwrap().await.unwrap(), expected);
                    assert_eq!(gmp::spawn(async { headers() }).await.unwrap(), "");
                }
            };
            let start = |n| {
                let request = request(pool.clone(), format!("id{n}"));
                rt.spawn(with("id", &format!("{n}")).scope(request))
            };
            rt.block_on(futures::future::try_join_all((0..10).map(start)))
                .unwrap();
        });
    }
}

#[gmp::test(start_paused = true)]
async fn a_context_follows_scheduling() {
    let (pool, seen) = (Pool::fixed("p", 1, 10).unwrap(), Log::new());
    let log = seen.clone();
    let tick = move || log.push(headers());
    with("b", "2")
        .run(|| pool.schedule_at_fixed_rate(ms(10), ms(10), tick))
        .unwrap();
    let once = with("a", "1")
        .run(|| pool.schedule(ms(25), headers))
        .unwrap();
    assert_eq!(once.await.unwrap(), "a1");
    assert_eq!(seen.get(), ["b2", "b2"]);
}

#[test]
fn a_job_is_in_its_submitters_runtime_or_else_its_pools() {
    watchdog(|| {
        let (home, other) = (runtime(5), runtime(7));
        let pool = home.block_on(async { Pool::fixed("p", 1, 10).unwrap() });
        let job = || gmp::block_on(gmp::spawn(async { Handle::current().procs() })).unwrap();
        let procs = || pool.submit(job).unwrap().wait().unwrap();
        let from_other = other.block_on(async { procs() });
        assert_eq!(
            [from_other, procs(), home.block_on(async { procs() })],
            [7, 5, 5]
        );
    });
}

#[test]
fn a_job_stays_in_a_runtime_that_goes_while_its_thread_is_starting() {
    watchdog(|| {
        for _ in 0..50 {
            let home = runtime(5).handle().clone();
            let inside = home.enter();
            let pool = Pool::fixed("p", 1, 10).unwrap();
            let job = pool.submit(|| gmp::block_on(gmp::spawn(async {})));
            drop(inside);
            drop(home);
            let spawned = job.unwrap().wait().unwrap();
            assert!(spawned.is_err_and(|error| error.is_cancelled()));
        }
    });
}
