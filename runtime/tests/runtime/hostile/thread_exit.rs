//! Calls from a thread that is exiting.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use gmp::runtime::Builder;

use super::{on_drop, parked};
use crate::support::{Count, on_each_runtime, plain_runtime, watchdog};

thread_local!(static AT_EXIT: Cell<Option<Box<dyn Send>>> = const { Cell::new(None) });

/// Runs `body` on a thread, and again as that thread exits: once before the thread-locals that it
/// used are destroyed, and once after.
fn also_at_thread_exit(body: impl Fn() + Clone + Send + 'static) {
    thread_local!(static LATER: Cell<Option<Box<dyn Send>>> = const { Cell::new(None) });
    let passes = Count::default();
    let again = || -> Option<Box<dyn Send>> {
        let (body, passes) = (body.clone(), passes.clone());
        let count = move || catch_unwind(AssertUnwindSafe(body)).map(|()| passes.bump());
        Some(Box::new(on_drop(move || drop(count()))))
    };
    let (first, last) = (again(), again());
    let thread = thread::spawn(move || {
        AT_EXIT.set(first);
        body();
        LATER.set(last);
    });
    thread.join().unwrap();
    assert_eq!(passes.get(), 2);
}

#[test]
fn an_exiting_thread_spawns_on_the_runtime_that_it_enters() {
    watchdog(|| {
        let rt = Builder::new().thread_name("entered").build().unwrap();
        let handle = rt.handle().clone();
        also_at_thread_exit(move || {
            let name = || thread::current().name().map(String::from);
            handle.block_on(async {
                gmp::time::sleep(Duration::from_micros(1)).await;
                let task = gmp::spawn(async move { name() }).await;
                let job = gmp::task::spawn_blocking(name).await;
                assert_eq!(task.unwrap().unwrap(), "entered");
                assert_eq!(job.unwrap().unwrap(), "entered");
            });
        });
    });
}

#[test]
fn an_exiting_thread_has_task_locals_and_a_pool_context() {
    gmp::task_local!(static NAME: String);
    watchdog(|| {
        also_at_thread_exit(|| {
            assert_eq!(NAME.sync_scope("a".into(), || NAME.get()), "a");
            let scoped = NAME.scope("b".into(), async { NAME.get() });
            assert_eq!(gmp::block_on(scoped), "b");
            assert!(NAME.try_get().is_err());
            let job = || gmp::pool::Context::current().header("id").is_some();
            let context = gmp::pool::Context::new().with_header("id", "7");
            let job = context.run(|| gmp::pool::Pool::direct("here").submit(job));
            assert!(job.unwrap().wait().unwrap());
        });
    });
}

#[test]
fn an_exiting_thread_may_run_a_whole_runtime() {
    watchdog(|| {
        also_at_thread_exit(|| {
            let (rt, drops) = (plain_runtime(2), Count::default());
            let (aborted, waker) = parked(&rt, drops.token());
            let _left = parked(&rt, drops.token());
            waker.wake();
            aborted.abort();
            assert!(rt.block_on(aborted).unwrap_err().is_cancelled());
            drop(rt);
            assert_eq!(drops.get(), 2);
        });
    });
}

#[test]
fn the_runtimes_own_threads_may_use_it_as_they_exit() {
    on_each_runtime(|rt| {
        let (report, cancelled) = mpsc::channel();
        let plant = || {
            let (handle, report) = (rt.handle().clone(), report.clone());
            let spawn = move || handle.block_on(handle.spawn(async {})).is_err();
            move || {
                AT_EXIT.set(Some(Box::new(on_drop(move || {
                    report.send(spawn()).unwrap()
                }))))
            }
        };
        let (on_m, on_reaper) = (plant(), plant());
        rt.block_on(rt.spawn(async { on_m() })).unwrap();
        rt.block_on(rt.spawn_blocking(plant())).unwrap();
        let _parked = parked(&rt, on_drop(on_reaper));
        drop((rt, report));
        assert_eq!(cancelled.iter().collect::<Vec<_>>(), [true; 3]);
    });
}
