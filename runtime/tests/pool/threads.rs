//! When a pool's threads start and leave, and the settings that cannot be.

use std::thread;
use std::time::Duration;

use gmp::pool::{AutoQueue, Builder, Kind, Pool, RejectReason};

use crate::support::{Count, Gate, HANG, eventually, watchdog};
use crate::{close, load, ms, occupy};

/// More than any system will map.
const IMPOSSIBLE_STACK: usize = usize::MAX / 4;

#[test]
fn impossible_settings_are_named() {
    let auto = |change: fn(&mut AutoQueue)| {
        let mut queue = AutoQueue::default();
        change(&mut queue);
        Pool::builder("p").auto_queue(queue)
    };
    let pool = || Pool::builder("p");
    let cases: [(Builder, &str); 9] = [
        (pool().core_threads(3).max_threads(2), "core_threads"),
        (pool().threads(0), "max_threads"),
        (pool().core_timeout(true).keep_alive(ms(0)), "keep_alive"),
        (pool().stats_window(ms(0), 1), "stats_window"),
        (pool().stats_window(ms(1), 0), "stats_window"),
        (auto(|it| it.min = it.max + 1), "auto_queue.min"),
        (auto(|it| it.initial = it.max + 1), "auto_queue.initial"),
        (auto(|it| it.frame = 0), "auto_queue.frame"),
        (
            auto(|it| it.target_response_time = ms(0)),
            "auto_queue.target_response_time",
        ),
    ];
    for (builder, setting) in cases {
        let message = builder.build().unwrap_err().to_string();
        assert!(
            message.starts_with(&format!("pool \"p\": `{setting}` ")),
            "{message}"
        );
    }
}

#[test]
fn the_defaults_are_bounded_and_follow_what_is_set() {
    let info = |builder: Builder| {
        let info = builder.build().unwrap().info();
        (
            info.kind,
            info.core_threads,
            info.max_threads,
            info.queue_capacity,
        )
    };
    let (pool, cpus) = (|| Pool::builder("p"), gmp::pool::sizing::processors());
    assert_eq!(info(pool()), (Kind::Fixed, cpus, cpus, Some(1000)));
    assert_eq!(info(pool().max_threads(1)), (Kind::Fixed, 1, 1, Some(1000)));
    assert_eq!(
        info(pool().core_threads(0).unbounded_queue()),
        (Kind::Standard, 0, 1, None)
    );
}

#[test]
fn threads_have_the_name_and_stack_asked_for() {
    let pool = Pool::builder("p").thread_name("es[\"a\0\n\"][T#{n}]");
    let pool = pool.threads(2).thread_stack_size(32 << 20).build().unwrap();
    let deep = || {
        std::hint::black_box(&[std::hint::black_box(1_u8); 4 << 20]);
        thread::current().name().unwrap().to_owned()
    };
    let gate = occupy(&pool, 1);
    gate.await_arrivals(1);
    let name = pool.submit(deep).unwrap().wait().unwrap();
    assert!(
        name.starts_with("es[\"a") && name.contains("\n\"][T#"),
        "{name}"
    );
    gate.open();
}

#[test]
fn prestart_starts_only_missing_core_threads() {
    let pool = Pool::builder("p")
        .core_threads(3)
        .max_threads(9)
        .build()
        .unwrap();
    assert!(pool.prestart_core_thread().unwrap());
    assert_eq!(pool.prestart().unwrap(), 2);
    assert!(!pool.prestart_core_thread().unwrap());
    assert_eq!(load(&pool), (3, 0, 0));
    close(&pool);
    assert_eq!(pool.prestart().unwrap(), 0);
}

#[test]
fn a_slow_start_hook_keeps_no_job_from_an_idle_thread() {
    watchdog(|| {
        let (starts, gate) = (Count::default(), Gate::default());
        let slow = gate.clone();
        let pool = Pool::builder("p").threads(2).on_thread_start(move || {
            if starts.bump() == 1 {
                slow.pass();
            }
        });
        let pool = pool.build().unwrap();
        pool.submit(|| ()).unwrap().wait().unwrap();
        pool.prestart().unwrap();
        gate.await_arrivals(1);
        for _ in 0..3 {
            // Time for the first thread to fall asleep, as nothing shows that it has.
            thread::sleep(ms(5));
            pool.submit(|| ())
                .unwrap()
                .wait_timeout(HANG / 2)
                .unwrap()
                .unwrap();
        }
        gate.open();
    });
}

#[test]
fn core_threads_leave_only_if_allowed_and_then_return() {
    let pool = Pool::builder("p")
        .threads(2)
        .keep_alive(ms(1))
        .build()
        .unwrap();
    pool.prestart().unwrap();
    thread::sleep(ms(10));
    assert_eq!(pool.stats().threads, 2);
    pool.set_core_timeout(true).unwrap();
    eventually("both leave", || pool.stats().threads == 0);
    assert_eq!(pool.submit(|| 7).unwrap().wait().unwrap(), 7);
}

#[test]
fn a_job_that_comes_as_the_last_thread_expires_needs_no_other_to_run() {
    watchdog(|| {
        for keep_alive in [0, 30] {
            let pool = Pool::scaling("p", 0, 1, Duration::from_micros(keep_alive)).unwrap();
            for n in 0..300 {
                (0..n * 10).for_each(|_| std::hint::spin_loop());
                pool.submit(|| ()).unwrap().wait().unwrap();
            }
            assert_eq!(pool.stats().completed, 300);
        }
    });
}

#[test]
fn extra_threads_leave_despite_a_trickle_of_jobs() {
    let pool = Pool::scaling("p", 0, 16, ms(50)).unwrap();
    occupy(&pool, 16).open();
    eventually("most leave", || {
        pool.submit(|| ()).unwrap().wait().unwrap();
        pool.stats().threads <= 3
    });
}

#[test]
fn a_higher_core_starts_threads_for_queued_jobs_and_a_higher_max_does_not() {
    let pool = Pool::fixed("p", 1, 10).unwrap();
    let gate = occupy(&pool, 4);
    pool.set_max_threads(9).unwrap();
    assert_eq!(load(&pool), (1, 1, 3));
    pool.set_core_threads(2).unwrap();
    assert_eq!(load(&pool), (2, 2, 2));
    pool.set_core_threads(9).unwrap();
    assert_eq!(load(&pool), (4, 4, 0));
    gate.await_arrivals(4);
    gate.open();
}

#[test]
fn a_higher_max_starts_threads_in_a_scaling_pool() {
    let pool = Pool::scaling("p", 0, 1, HANG).unwrap();
    let gate = occupy(&pool, 4);
    pool.set_max_threads(3).unwrap();
    gate.await_arrivals(3);
    assert_eq!(load(&pool), (3, 3, 1));
    gate.open();
}

#[test]
fn threads_above_a_lower_max_leave_after_their_job_though_others_wait() {
    let pool = Pool::fixed("p", 4, 10).unwrap();
    let first = occupy(&pool, 4);
    first.await_arrivals(4);
    let second = occupy(&pool, 4);
    pool.resize(1, 1).unwrap();
    first.open();
    eventually("three leave", || load(&pool) == (1, 1, 3));
    second.open();
    close(&pool);
    assert_eq!(pool.stats().completed, 8);
}

#[test]
fn threads_above_a_lower_core_leave_by_the_current_keep_alive() {
    let pool = Pool::builder("p")
        .threads(3)
        .keep_alive(Duration::MAX)
        .build()
        .unwrap();
    pool.prestart().unwrap();
    pool.set_core_threads(1).unwrap();
    thread::sleep(ms(10));
    assert_eq!(pool.stats().threads, 3);
    pool.set_keep_alive(ms(1)).unwrap();
    eventually("two leave", || pool.stats().threads == 1);
}

#[test]
fn a_lower_bound_evicts_nothing() {
    let pool = Pool::fixed("p", 1, 3).unwrap();
    let gate = occupy(&pool, 4);
    pool.set_queue_capacity(1).unwrap();
    assert!(pool.submit(|| ()).is_err());
    gate.open();
    close(&pool);
    assert_eq!(gate.arrived(), 4);
}

#[test]
fn an_impossible_resize_changes_nothing() {
    let pool = Pool::fixed("p", 2, 3).unwrap();
    let before = pool.info();
    assert_eq!(
        pool.set_core_threads(3).unwrap_err().setting(),
        "core_threads"
    );
    assert_eq!(pool.resize(0, 0).unwrap_err().setting(), "max_threads");
    assert_eq!(pool.info(), before);
    assert!(Pool::direct("same").resize(1, 1).is_err());
}

#[test]
fn a_thread_that_cannot_start_is_an_error_that_returns_the_job() {
    let pool = Pool::builder("p")
        .thread_stack_size(IMPOSSIBLE_STACK)
        .build()
        .unwrap();
    let rejected = pool.submit(|| 7).unwrap_err();
    assert!(matches!(rejected.reason(), RejectReason::NoThread(_)));
    assert_eq!(rejected.into_inner()(), 7);
    assert!(pool.blocking_submit(|| ()).is_err() && pool.prestart().is_err());
    assert_eq!((load(&pool), pool.stats().failed_starts), ((0, 0, 0), 3));
    close(&pool);
}

#[cfg(target_os = "linux")]
#[test]
fn a_pool_whose_first_thread_is_refused_says_so_and_recovers() {
    use futures::executor::block_on;
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    const STACK: usize = 1 << 30;
    crate::support::alone(|| {
        let pool = Pool::builder("p").thread_stack_size(STACK).build().unwrap();
        let mut runtime = gmp::runtime::Builder::new();
        let runtime = runtime.procs(1).thread_stack_size(STACK).build().unwrap();

        // Address space for anything but one more stack.
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let mut words = status.split_whitespace().skip_while(|&it| it != "VmSize:");
        let used = words.nth(1).unwrap().parse::<u64>().unwrap() * 1024;
        let (usual, current) = (getrlimit(Resource::As), Some(used + STACK as u64 / 2));
        setrlimit(Resource::As, Rlimit { current, ..usual }).unwrap();

        let rejected = pool.submit(|| 7).unwrap_err();
        assert!(matches!(rejected.reason(), RejectReason::NoThread(_)));
        let failure = block_on(runtime.spawn_blocking(|| 7)).unwrap_err();
        assert!(failure.to_string().contains("could not start a thread"));

        setrlimit(Resource::As, usual).unwrap();
        let retried = pool.submit(rejected.into_inner()).unwrap();
        assert_eq!(retried.wait().unwrap(), 7);
        assert_eq!(block_on(runtime.spawn_blocking(|| 7)).unwrap(), 7);
        for stats in [pool.stats(), runtime.handle().blocking_stats()] {
            assert_eq!((stats.threads, stats.failed_starts), (1, 1));
        }
    });
}
