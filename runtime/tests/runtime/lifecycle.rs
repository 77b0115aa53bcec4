//! Starting and stopping runtimes, and what they leave behind.

use std::future::{pending, poll_fn};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Poll, Waker};

use futures::channel::oneshot;
use gmp::runtime::{Builder, Runtime};
use gmp::task::yield_now;

use crate::support::{Count, Gate, OnDrop, eventually, on_each_runtime, plain_runtime, watchdog};

async fn hold<T>(_value: T) {
    pending().await
}

/// Parks a task that holds `value`, and returns its waker.
fn park<T: Send + 'static>(rt: &Runtime, value: T) -> Waker {
    let (sender, waker) = mpsc::channel();
    rt.spawn(poll_fn(move |cx| {
        let _ = (&value, sender.send(cx.waker().clone()));
        Poll::<()>::Pending
    }));
    waker.recv().unwrap()
}

#[test]
fn shutdown_drops_every_future_once_and_joins_every_thread() {
    for procs in [1, 4] {
        watchdog(move || {
            let (dropped, started, stopped) =
                (Count::default(), Count::default(), Count::default());
            let (on_start, on_stop) = (started.clone(), stopped.clone());
            let rt = (Builder::new().procs(procs))
                .on_thread_start(move || _ = on_start.bump())
                .on_thread_stop(move || _ = on_stop.bump())
                .build()
                .unwrap();
            let spawn = |n| {
                let token = dropped.token();
                let name = gmp::task::Builder::new().name("named");
                match n % 3 {
                    0 => rt.spawn(hold(token)),
                    1 => name.spawn_on(hold(token), rt.handle()).unwrap(),
                    _ => rt.spawn(async move {
                        let _token = token;
                        loop {
                            yield_now().await;
                        }
                    }),
                }
            };
            let tasks: Vec<_> = (0..3000).map(spawn).collect();
            drop(rt);
            assert_eq!(dropped.get(), 3000);
            assert!(started.get() >= procs);
            assert_eq!(stopped.get(), started.get());
            for task in tasks {
                assert!(
                    futures::executor::block_on(task)
                        .unwrap_err()
                        .is_cancelled()
                );
            }
        });
    }
}

#[test]
fn a_spawn_after_shutdown_gives_a_cancelled_handle() {
    on_each_runtime(|rt| {
        let (handle, dropped) = (rt.handle().clone(), Count::default());
        drop(rt);
        let named = gmp::task::Builder::new().name("late");
        for task in [
            handle.spawn(hold(dropped.token())),
            named.spawn_on(hold(dropped.token()), &handle).unwrap(),
        ] {
            assert!(task.is_finished());
            assert!(handle.block_on(task).unwrap_err().is_cancelled());
        }
        assert_eq!(dropped.get(), 2);
    });
}

#[test]
fn destructors_may_spawn_and_wake_during_shutdown() {
    on_each_runtime(|rt| {
        let dropped = Count::default();
        let late = dropped.clone();
        park(&rt, OnDrop(move || drop(gmp::spawn(hold(late.token())))));
        // Each of these wakes the next as it is dropped, which must not recurse.
        let (_first, mut wait) = oneshot::channel::<()>();
        for _ in 0..50_000 {
            let (next, next_wait) = oneshot::channel::<()>();
            let (wait, token) = (std::mem::replace(&mut wait, next_wait), dropped.token());
            rt.spawn(async move { (wait.await, next, token).0 });
        }
        drop(rt);
        assert_eq!(dropped.get(), 50_001);
    });
}

#[test]
fn a_waker_never_runs_a_destructor_under_its_callers_lock() {
    watchdog(|| {
        for _ in 0..100 {
            let (rt, lock) = (plain_runtime(1), Arc::new(Mutex::new(())));
            let wakers: Vec<_> = std::iter::repeat_n(lock.clone(), 20)
                .map(|lock| park(&rt, OnDrop(move || drop(lock.lock()))))
                .collect();
            let stopper = std::thread::spawn(|| drop(rt));
            while !stopper.is_finished() {
                let _held = lock.lock();
                wakers.iter().for_each(Waker::wake_by_ref);
            }
        }
    });
}

#[test]
fn destructors_may_wait_for_timers_and_other_tasks_during_shutdown() {
    on_each_runtime(|rt| {
        let waited = Count::default();
        for waited in std::iter::repeat_n(waited.clone(), 3) {
            let (give, mut child) = oneshot::channel::<gmp::task::JoinHandle<()>>();
            let wait = move || {
                let child = child.try_recv().unwrap().unwrap();
                child.abort();
                assert!(gmp::block_on(child).unwrap_err().is_cancelled());
                gmp::block_on(gmp::time::sleep(std::time::Duration::from_millis(1)));
                waited.bump();
            };
            park(&rt, OnDrop(wait));
            give.send(rt.spawn(pending())).unwrap();
        }
        drop(rt);
        assert_eq!(waited.get(), 3);
    });
}

#[test]
fn a_destructor_may_join_a_task_that_yields_after_shutdown_began() {
    watchdog(|| {
        let (rt, gate) = (plain_runtime(2), Gate::default());
        let inside = gate.clone();
        let mut yielder = rt.spawn(async move {
            inside.pass();
            yield_now().await;
        });
        gate.await_arrivals(1);
        let join = move || {
            gmp::block_on(async {
                gate.open();
                (&mut yielder).await.unwrap_err();
            });
        };
        park(&rt, OnDrop(join));
        eventually("it has parked", || rt.handle().stats().idle_procs == 1);
        drop(rt);
    });
}

#[test]
fn a_runtime_can_be_dropped_in_its_own_threads_stop_hook() {
    watchdog(|| {
        let (slot, (dropped, done)) = (Arc::new(Mutex::new(None)), mpsc::channel());
        let owned = slot.clone();
        let drop_it = move || {
            let rt: Option<Runtime> = owned.lock().unwrap().take();
            let _ = rt.map(drop).map(|()| dropped.send(()));
        };
        let mut builder = Builder::new();
        builder.thread_keep_alive(std::time::Duration::ZERO);
        let rt = builder.procs(2).on_thread_stop(drop_it).build().unwrap();
        let handle = rt.handle().clone();
        *slot.lock().unwrap() = Some(rt);
        handle.set_procs(1).unwrap();
        done.recv().unwrap();
    });
}

#[test]
fn a_start_hook_may_spawn_a_named_task() {
    watchdog(|| {
        for _ in 0..50 {
            let (ran, done) = mpsc::channel();
            let spawn = move || {
                let (named, ran) = (gmp::task::Builder::new().name("early"), ran.clone());
                named.spawn(async move { ran.send(()) }).unwrap();
            };
            let _rt = Builder::new().procs(1).on_thread_start(spawn).build();
            done.recv().unwrap();
        }
    });
}

#[test]
fn a_runtime_can_be_dropped_inside_its_own_task() {
    on_each_runtime(|rt| {
        let (dropped, (give, take)) = (Count::default(), oneshot::channel::<Runtime>());
        park(&rt, dropped.token());
        let task = rt.spawn(async { drop(take.await) });
        give.send(rt).unwrap();
        futures::executor::block_on(task).unwrap();
        eventually("the other task is cancelled", || dropped.get() == 1);
    });
}

#[test]
fn a_runtime_can_be_dropped_inside_a_task_that_it_waits_for_a_neighbour_of() {
    watchdog(|| {
        let (outer, inner, gate) = (plain_runtime(1), plain_runtime(1), Gate::default());
        let inside = gate.clone();
        inner.spawn(async move { inside.pass() });
        gate.await_arrivals(1);
        let dropper = outer.spawn(async move {
            gmp::spawn(async move { gate.open() });
            drop(inner);
        });
        outer.block_on(dropper).unwrap();
    });
}

#[cfg(target_os = "linux")]
mod resources {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
    use std::time::Duration;

    use super::*;
    use crate::support::{alone, count_in_proc};

    struct Counting;

    static HEAP: AtomicIsize = AtomicIsize::new(0);

    #[global_allocator]
    static ALLOCATOR: Counting = Counting;

    // SAFETY: it passes every call on to `System`.
    unsafe impl GlobalAlloc for Counting {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            HEAP.fetch_add(layout.size() as isize, Relaxed);
            // SAFETY: the caller's promises.
            unsafe { System.alloc(layout) }
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            HEAP.fetch_sub(layout.size() as isize, Relaxed);
            // SAFETY: the caller's promises.
            unsafe { System.dealloc(block, layout) }
        }
    }

    #[test]
    fn two_hundred_runtimes_leave_no_thread_descriptor_or_heap_behind() {
        alone(|| {
            // On a thread that ends, as each thread keeps a few free task cells.
            let cycle = |runtimes: usize| {
                let dropped = Count::default();
                for _ in 0..runtimes {
                    let rt = Builder::new().procs(3).build().unwrap();
                    let wakers: Vec<_> = (0..10).map(|_| park(&rt, dropped.token())).collect();
                    drop(rt);
                    wakers.iter().for_each(Waker::wake_by_ref);
                }
                assert_eq!(dropped.get(), runtimes * 10);
            };
            let threads = count_in_proc("task");
            std::thread::spawn(move || cycle(1)).join().unwrap();
            let (descriptors, heap) = (count_in_proc("fd"), HEAP.load(Relaxed));
            std::thread::spawn(move || cycle(200)).join().unwrap();
            assert_eq!(count_in_proc("fd"), descriptors);
            assert!(
                HEAP.load(Relaxed) - heap < 2000,
                "under ten bytes a runtime"
            );
            eventually("the threads are gone", || count_in_proc("task") == threads);
        });
    }

    #[test]
    fn a_sleep_in_a_tasks_last_poll_starts_no_other_runtime() {
        alone(|| {
            let (threads, rt, gate) = (count_in_proc("task"), plain_runtime(1), Gate::default());
            // Shutdown closes the timers, and then cancels this.
            let opener = gate.clone();
            park(&rt, OnDrop(move || opener.open()));
            let inside = gate.clone();
            rt.spawn(async move {
                inside.pass();
                gmp::time::sleep(Duration::from_secs(3600)).await;
            });
            gate.await_arrivals(1);
            drop(rt);
            eventually("the threads are gone", || count_in_proc("task") == threads);
        });
    }

    #[test]
    fn memory_comes_back_after_a_burst() {
        alone(|| {
            let rt = plain_runtime(2);
            let before = HEAP.load(Relaxed);
            let burst = rt.spawn(async {
                let tasks: Vec<_> = (0..200_000).map(|_| gmp::spawn(async {})).collect();
                let peak = HEAP.load(Relaxed);
                for task in tasks {
                    task.await.unwrap();
                }
                peak
            });
            assert!(rt.block_on(burst).unwrap() - before > 10 << 20);
            eventually("it is freed", || HEAP.load(Relaxed) - before < 1 << 20);
        });
    }

    /// The sanitizers, which turn the free lists off, bring an allocator of their own.
    #[cfg(all(target_env = "gnu", not(gmp_no_free_lists)))]
    #[test]
    fn the_process_shrinks_after_a_burst_that_leaves_survivors() {
        fn resident_kib() -> isize {
            let status = std::fs::read_to_string("/proc/self/status").unwrap();
            let (_, rest) = status.split_once("RssAnon:").unwrap();
            rest.split_whitespace().next().unwrap().parse().unwrap()
        }

        alone(|| {
            let rt = plain_runtime(2);
            let (before, started) = (resident_kib(), Count::default());
            let sleeper = |_| {
                let (started, buffer) = (started.clone(), [1_u8; 2000]);
                rt.spawn(async move {
                    started.bump();
                    gmp::time::sleep(Duration::from_secs(3600)).await;
                    std::hint::black_box(&buffer);
                })
            };
            let tasks = Vec::from_iter((0..20_000).map(sleeper));
            eventually("all have started", || started.get() == tasks.len());
            assert!(resident_kib() - before > 25 << 10);
            for (index, task) in tasks.into_iter().enumerate() {
                if index % 1000 != 999 {
                    task.abort();
                }
            }
            eventually("it is returned", || resident_kib() - before < 5 << 10);
        });
    }

    #[test]
    fn memory_comes_back_from_handles_that_outlast_the_work() {
        alone(|| {
            for shut_down in [true, false] {
                let rt = plain_runtime(2);
                let before = HEAP.load(Relaxed);
                let tasks: Vec<_> = (0..100_000).map(|_| rt.spawn(async {})).collect();
                eventually("the runtime is idle", || {
                    tasks.iter().all(|task| task.is_finished())
                        && rt.handle().stats().idle_procs == 2
                });
                let _running = (!shut_down).then_some(rt);
                drop(tasks);
                eventually("it is freed", || HEAP.load(Relaxed) - before < 1 << 20);
            }
        });
    }

    #[test]
    fn an_idle_runtime_wakes_no_thread() {
        alone(|| {
            let rt = Builder::new().procs(4).build().unwrap();
            park(&rt, ());
            let switches = || {
                let threads = std::fs::read_dir("/proc/self/task").unwrap();
                let status = |thread: std::io::Result<std::fs::DirEntry>| {
                    std::fs::read_to_string(thread.unwrap().path().join("status")).unwrap()
                };
                let ours = threads.map(status).filter(|status| status.contains("gmp-"));
                let counts = |status: String| status.split_once("voluntary").unwrap().1.to_owned();
                ours.map(counts).collect::<Vec<_>>()
            };
            eventually("a tenth of a second passes with no thread switch", || {
                let before = switches();
                std::thread::sleep(Duration::from_millis(100));
                before.len() == 5 && switches() == before
            });
        });
    }
}
