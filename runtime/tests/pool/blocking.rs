//! `spawn_blocking`, and its part in a runtime's life.

use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use gmp::pool::Context;
use gmp::runtime::{Builder, Handle};
use gmp::task::spawn_blocking;

use crate::runtime;
use crate::support::{Count, Gate, HANG, eventually, watchdog};

#[test]
fn a_burst_of_jobs_gives_each_value_once() {
    for procs in [1, 4] {
        let sum = watchdog(move || {
            let burst = async {
                let jobs: Vec<_> = (0..5000_u64).map(|n| spawn_blocking(move || n)).collect();
                let values = futures::future::try_join_all(jobs).await.unwrap();
                values.into_iter().sum::<u64>()
            };
            let rt = runtime(procs);
            rt.block_on(rt.spawn(burst)).unwrap()
        });
        assert_eq!(sum, (0..5000).sum::<u64>());
    }
}

#[test]
fn a_panic_goes_to_the_handle_and_spares_the_thread() {
    watchdog(|| {
        let rt = Builder::new().max_blocking_threads(1).build().unwrap();
        let here = || rt.block_on(rt.spawn_blocking(|| thread::current().id()));
        let before = here().unwrap();
        let error = rt
            .block_on(rt.spawn_blocking(|| panic!("boom")))
            .unwrap_err();
        assert_eq!(error.into_panic().downcast_ref(), Some(&"boom"));
        assert_eq!(here().unwrap(), before);
    });
}

#[test]
fn jobs_that_wait_for_each_other_all_get_threads() {
    watchdog(|| {
        let rt = runtime(1);
        for _ in 0..20 {
            let barrier = Arc::new(Barrier::new(16));
            let meet = |barrier: Arc<Barrier>| rt.spawn_blocking(move || barrier.wait());
            let jobs: Vec<_> = (0..16).map(|_| meet(barrier.clone())).collect();
            rt.block_on(futures::future::try_join_all(jobs)).unwrap();
        }
    });
}

#[test]
fn threads_run_their_start_hooks_side_by_side() {
    watchdog(|| {
        let gate = Gate::default();
        let slow = gate.clone();
        let mut rt = Builder::new();
        let rt = rt
            .procs(1)
            .handoff(false)
            .on_thread_start(move || slow.pass());
        let rt = rt.build().unwrap();
        let jobs: Vec<_> = (0..4).map(|_| rt.spawn_blocking(|| ())).collect();
        eventually("each job has a thread", || {
            rt.handle().blocking_stats().threads == 4
        });
        gate.open();
        rt.block_on(futures::future::try_join_all(jobs)).unwrap();
    });
}

#[test]
fn jobs_beyond_the_cap_queue_and_can_be_aborted() {
    watchdog(|| {
        let rt = Builder::new().max_blocking_threads(2).build().unwrap();
        let gate = Gate::default();
        let pass = |gate: Gate| rt.spawn_blocking(move || gate.pass());
        let jobs: Vec<_> = (0..5).map(|_| pass(gate.clone())).collect();
        gate.await_arrivals(2);
        let stats = rt.handle().blocking_stats();
        assert_eq!((stats.threads, stats.active, stats.queued), (2, 2, 3));
        jobs[4].abort();
        gate.open();
        let outcomes = rt.block_on(futures::future::join_all(jobs));
        assert!(outcomes[4].as_ref().unwrap_err().is_cancelled());
        assert_eq!(gate.arrived(), 4);
    });
}

#[test]
fn a_cap_of_zero_is_an_error_that_names_it() {
    let error = Builder::new().max_blocking_threads(0).build().unwrap_err();
    assert!(error.to_string().contains("max_blocking_threads"));
}

#[test]
fn a_job_spawns_and_blocks_on_its_own_runtime() {
    watchdog(|| {
        let rt = runtime(7);
        let job = || gmp::block_on(gmp::spawn(async { Handle::current().procs() }));
        assert_eq!(rt.block_on(rt.spawn_blocking(job)).unwrap().unwrap(), 7);
    });
}

#[test]
fn a_job_sees_its_callers_context_and_leaves_none() {
    watchdog(|| {
        let rt = Builder::new().max_blocking_threads(1).build().unwrap();
        let seen = || rt.block_on(rt.spawn_blocking(Context::current)).unwrap();
        let request = Context::new().with_header("a", "1");
        assert_eq!(request.run(seen).header("a"), Some("1"));
        assert!(seen().is_empty());
    });
}

#[test]
fn threads_have_the_runtimes_settings_and_leave_when_idle() {
    watchdog(|| {
        thread_local!(static STARTED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        let (stopped, stops) = mpsc::channel();
        let rt = (Builder::new().thread_name("api"))
            .thread_keep_alive(Duration::from_millis(1))
            .on_thread_start(|| STARTED.set(true))
            .on_thread_stop(move || _ = stopped.send(thread::current().id()))
            .build()
            .unwrap();
        let job = rt.spawn_blocking(|| (thread::current(), STARTED.get()));
        let (thread, started) = rt.block_on(job).unwrap();
        assert_eq!((thread.name(), started), (Some("api"), true));
        assert!(stops.iter().any(|id| id == thread.id()));
        assert_eq!(rt.handle().blocking_stats().threads, 0);
    });
}

#[test]
fn dropping_the_runtime_finishes_its_jobs_and_cancels_later_ones() {
    watchdog(|| {
        let rt = Builder::new().max_blocking_threads(1).build().unwrap();
        let (handle, ran) = (rt.handle().clone(), Count::default());
        let (held_by_task, released) = mpsc::channel::<()>();
        rt.spawn(async move {
            let _held = held_by_task;
            std::future::pending::<()>().await;
        });
        rt.spawn_blocking(move || released.recv());
        for ran in vec![ran.clone(); 3] {
            rt.spawn_blocking(move || ran.bump());
        }
        drop(rt);
        assert_eq!(ran.get(), 3);
        let late = futures::executor::block_on(handle.spawn_blocking(|| ()));
        assert!(late.unwrap_err().is_cancelled());
    });
}

#[test]
fn shutdown_with_a_limit_reports_a_stuck_job_which_may_finish_later() {
    watchdog(|| {
        let (rt, gate) = (runtime(1), Gate::default());
        let stuck = gate.clone();
        let job = rt.spawn_blocking(move || stuck.pass());
        gate.await_arrivals(1);
        let report = rt.shutdown_timeout(Duration::from_millis(20));
        assert_eq!((report.is_complete(), report.blocking_jobs()), (false, 1));
        gate.open();
        futures::executor::block_on(job).unwrap();
    });
}

#[test]
fn a_job_can_drop_its_own_runtime() {
    watchdog(|| {
        let rt = runtime(2);
        let handle = rt.handle().clone();
        futures::executor::block_on(handle.spawn_blocking(move || drop(rt))).unwrap();
        eventually("the thread leaves", || handle.blocking_stats().threads == 0);
    });
}

#[gmp::test(start_paused = true)]
async fn a_paused_clock_waits_for_a_job() {
    let job = spawn_blocking(|| thread::sleep(Duration::from_millis(20)));
    let outcome = gmp::time::timeout(Duration::from_millis(1), job).await;
    assert!(outcome.is_ok());
}

#[gmp::test]
async fn jobs_from_before_a_pause_hold_the_clock_and_can_wait_for_it() {
    let gate = Gate::default();
    let job = |gate: Gate| {
        spawn_blocking(move || {
            gate.pass();
            let before = gmp::time::Instant::now();
            thread::sleep(Duration::from_millis(5));
            gmp::block_on(gmp::time::sleep_until(before + HANG * 10));
            before.elapsed()
        })
    };
    let jobs = [(); 3].map(|()| job(gate.clone()));
    gmp::time::pause();
    gate.open();
    let waited = gmp::time::timeout(HANG * 11, futures::future::try_join_all(jobs));
    assert_eq!(waited.await.unwrap().unwrap(), [HANG * 10; 3]);
}
