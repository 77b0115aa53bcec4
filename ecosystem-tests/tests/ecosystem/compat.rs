//! The tokio runtime that each gmp runtime has.

use std::cell::RefCell;
use std::future::pending;
use std::io::ErrorKind;
use std::sync::mpsc;
use std::time::Duration;

use gmp::runtime::{Builder, EnterGuard, Handle, Runtime};

use crate::support::{Count, Gate, alone, eventually, on_each_runtime, watchdog};
use crate::{run, scheduler};

const MOMENT: Duration = Duration::from_millis(2);

fn tokio_of(rt: &Runtime) -> tokio::runtime::Handle {
    let _inside = rt.enter();
    tokio::runtime::Handle::current()
}

#[test]
fn stats_show_what_runs_on_tokios_threads() {
    on_each_runtime(|rt| {
        let stats = || rt.handle().stats().tokio;
        eventually("it is idle", || {
            (stats().tasks, stats().busy_threads) == (0, 0)
        });
        let before = stats().busy;

        let (tokio, gate) = (tokio_of(&rt), Gate::default());
        let parked = Vec::from_iter((0..3).map(|_| tokio.spawn(pending::<()>())));
        let its_gate = gate.clone();
        tokio.spawn(async move { its_gate.pass() });
        gate.await_arrivals(1);
        eventually("they show", || {
            (stats().tasks, stats().busy_threads) == (4, 1)
        });

        gate.open();
        parked.iter().for_each(|task| task.abort());
        eventually("they are gone", || {
            stats().tasks == 0 && stats().busy > before
        });
        assert_eq!(rt.handle().stats().total().polls, 0);
    });
}

#[test]
fn a_tokio_task_that_blocks_stops_no_other_timer() {
    on_each_runtime(|rt| {
        let (tokio, gate) = (tokio_of(&rt), Gate::default());
        let its_gate = gate.clone();
        // Woken by a timer when both workers are asleep, it blocks the one that waits for timers.
        tokio.spawn(async move {
            tokio::time::sleep(25 * MOMENT).await;
            its_gate.pass();
        });
        gate.await_arrivals(1);
        let nap = async || tokio::time::sleep(MOMENT).await;
        rt.block_on(rt.spawn(nap())).unwrap();
        rt.block_on(tokio.spawn(nap())).unwrap();
        gate.open();
    });
}

#[test]
fn gmp_spawn_from_tokios_threads_lands_on_the_runtime_that_owns_them() {
    async fn place() -> (&'static str, usize) {
        (scheduler(), Handle::current().procs())
    }
    watchdog(|| {
        let runtimes = [3, 5].map(|procs| (procs, Builder::new().procs(procs).build().unwrap()));
        for (procs, rt) in &runtimes {
            rt.block_on(async {
                let from_task = tokio::spawn(async { gmp::spawn(place()).await }).await;
                assert_eq!(from_task.unwrap().unwrap(), ("gmp", *procs));
                let from_job = tokio::task::spawn_blocking(|| gmp::spawn(place())).await;
                assert_eq!(from_job.unwrap().await.unwrap(), ("gmp", *procs));
            });
        }
    });
}

#[test]
fn the_default_runtime_has_a_tokio_context_too() {
    watchdog(|| {
        let task = gmp::spawn(async { tokio::spawn(async { scheduler() }).await });
        assert_eq!(gmp::block_on(task).unwrap().unwrap(), "tokio");
        assert!(tokio::runtime::Handle::try_current().is_err());
    });
}

#[test]
fn enter_guards_still_drop_in_any_order() {
    let runtimes = [2, 3, 4].map(|threads| Builder::new().tokio_threads(threads).build().unwrap());
    let current = || {
        Some(
            tokio::runtime::Handle::try_current()
                .ok()?
                .metrics()
                .num_workers(),
        )
    };
    let [two, three, four] = runtimes.each_ref().map(Runtime::enter);
    drop(three);
    assert_eq!(current(), Some(4));
    drop(four);
    assert_eq!(current(), Some(2));
    let three = runtimes[1].enter();
    drop(two);
    assert_eq!(current(), Some(3));
    drop(three);
    assert_eq!(current(), None);
}

#[test]
fn an_exiting_thread_may_enter_a_runtime_and_drop_its_guards() {
    struct Last(Handle, Count, Vec<EnterGuard<'static>>);

    impl Drop for Last {
        fn drop(&mut self) {
            self.0.block_on(async { self.1.bump() });
        }
    }

    thread_local!(static LAST: RefCell<Option<Last>> = const { RefCell::new(None) });
    // A panic in a thread-local's destructor ends the process.
    alone(|| {
        let runtime: &'static Runtime = Box::leak(Box::new(Runtime::new().unwrap()));
        let ran = Count::default();
        for before_tokios in [true, false] {
            let ran = ran.clone();
            let thread = std::thread::spawn(move || {
                if !before_tokios {
                    drop(runtime.enter());
                }
                let last = Last(runtime.handle().clone(), ran, Vec::new());
                LAST.with_borrow_mut(|slot| slot.insert(last).2.push(runtime.enter()));
                std::mem::forget(runtime.enter());
            });
            thread.join().unwrap();
        }
        assert_eq!(ran.get(), 2);
    });
}

#[test]
fn shutdown_drops_tokios_tasks_and_so_releases_a_blocking_job() {
    on_each_runtime(|rt| {
        let (sender, receiver) = mpsc::channel::<()>();
        tokio_of(&rt).spawn(async move {
            let _held = sender;
            pending::<()>().await;
        });
        let job = rt.spawn_blocking(move || receiver.recv());
        assert!(rt.shutdown_timeout(Duration::MAX).is_complete());
        assert!(job.is_finished());
    });
}

#[test]
fn a_stuck_tokio_task_leaves_a_timed_shutdown_unfinished() {
    on_each_runtime(|rt| {
        let gate = Gate::default();
        let its_gate = gate.clone();
        tokio_of(&rt).spawn(async move { its_gate.pass() });
        gate.await_arrivals(1);
        assert!(!rt.shutdown_timeout(10 * MOMENT).is_complete());
        gate.open();
    });
}

#[test]
fn a_runtime_may_be_dropped_in_a_tokio_task_of_its_own_or_of_another() {
    watchdog(|| {
        let other = Runtime::new().unwrap();
        for own in [true, false] {
            let rt = Runtime::new().unwrap();
            let dropped = Count::default();
            let token = dropped.token();
            tokio_of(&rt).spawn(async move {
                let _held = token;
                pending::<()>().await;
            });
            let (done, was_done) = mpsc::channel();
            tokio_of(if own { &rt } else { &other }).spawn(async move {
                drop(rt);
                done.send(()).unwrap();
            });
            was_done.recv().unwrap();
            eventually("its tokio task is dropped", || dropped.get() == 1);
        }
    });
}

#[test]
fn a_program_may_keep_a_tokio_runtime_of_its_own() {
    run(async || {
        let tokio = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        let task = gmp::task::block_in_place(|| tokio.block_on(tokio.spawn(async { 7 })));
        assert_eq!(task.unwrap(), 7);
        drop(tokio);
        tokio::time::sleep(MOMENT).await;
    });
}

#[test]
fn too_few_or_too_many_tokio_threads_are_refused() {
    for threads in [0, 1, usize::MAX] {
        let error = Builder::new().tokio_threads(threads).build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains("tokio_threads"), "{error}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn tokios_threads_sleep_while_it_is_idle() {
    alone(|| {
        let rt = Builder::new().procs(1).build().unwrap();
        rt.block_on(async { tokio::spawn(tokio::time::sleep(MOMENT)).await.unwrap() });
        let statuses = || {
            let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
            let statuses = threads.flat_map(|it| std::fs::read_to_string(it.path().join("status")));
            let tokios = statuses.filter(|status| status.starts_with("Name:\ttokio-"));
            Vec::from_iter(tokios.map(|it| it.split_once("voluntary").unwrap().1.to_owned()))
        };
        eventually("a tenth of a second passes with no thread switch", || {
            let before = statuses();
            std::thread::sleep(Duration::from_millis(100));
            before.len() == 3 && statuses() == before
        });
    });
}

/// Runs `body` in a tokio task that has spent its budget. Until that task returns, tokio's locks and
/// channels refuse every poll, and their wake is put off.
fn with_tokios_budget_spent(body: impl FnOnce() + Send + 'static) {
    watchdog(|| {
        let rt = Runtime::new().unwrap();
        let task = tokio_of(&rt).spawn(async {
            while tokio::task::coop::has_budget_remaining() {
                tokio::task::coop::consume_budget().await;
            }
            body();
        });
        rt.block_on(task).unwrap();
    });
}

#[test]
fn a_spent_tokio_budget_does_not_stop_a_blocking_submit() {
    with_tokios_budget_spent(|| {
        let pool = gmp::pool::Pool::fixed("p", 1, 0).unwrap();
        let jobs = [1, 2, 3].map(|n| pool.blocking_submit(move || n).unwrap());
        assert_eq!(jobs.map(|job| job.wait().unwrap()), [1, 2, 3]);
    });
}

#[test]
fn a_spent_tokio_budget_does_not_stop_block_on() {
    with_tokios_budget_spent(|| {
        let lock = gmp::sync::Mutex::new(7);
        assert_eq!(*gmp::block_on(lock.lock()), 7);
    });
}

#[test]
fn a_spent_tokio_budget_does_not_stop_a_file_or_a_rate_limiter_on_any_executor() {
    with_tokios_budget_spent(|| {
        futures::executor::block_on(async {
            let file = gmp::fs::File::from_std(tempfile::tempfile().unwrap());
            file.set_len(7).await.unwrap();
            assert_eq!(file.metadata().await.unwrap().len(), 7);

            let limiter = gmp::window::RateLimiter::new(1, MOMENT * 10, 2).unwrap();
            for _ in 0..3 {
                limiter.acquire(1).await.unwrap();
            }
        });
    });
}
