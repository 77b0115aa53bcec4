//! Safe callers at their worst: wakers and destructors that panic, re-enter or are never dropped.

mod shapes;
mod thread_exit;

use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use gmp::runtime::{Handle, Runtime};
use gmp::task::{AbortHandle, JoinHandle, JoinSet, yield_now};

use crate::support::{Count, OnDrop, eventually, on_each_runtime, plain_runtime, watchdog};

/// Calls `action` when it is dropped.
fn on_drop(action: impl FnOnce() + Send + 'static) -> impl Send + Sync + 'static {
    let action = Mutex::new(Some(action));
    OnDrop(move || action.lock().unwrap().take().unwrap()())
}

/// A waker that owns `value`, and so drops it when it is woken or let go.
fn waker_owning(value: impl Send + Sync + 'static) -> Waker {
    struct Owner<T>(T);

    impl<T> Wake for Owner<T> {
        fn wake(self: Arc<Self>) {}
    }

    Waker::from(Arc::new(Owner(value)))
}

fn panicking_waker() -> Waker {
    waker_owning(on_drop(|| resume_unwind(Box::new("waker"))))
}

/// Leaves `task` with the only copy of `waker`.
fn entrust<T>(task: &mut JoinHandle<T>, waker: Waker) {
    let polled = task.poll_finished(&mut Context::from_waker(&waker));
    assert!(polled.is_pending());
}

async fn own_waker() -> Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

/// A task that owns `value` and waits for ever, and its waker.
fn parked(rt: &Runtime, value: impl Send + 'static) -> (JoinHandle<()>, Waker) {
    let (tell, waker) = mpsc::channel();
    let task = rt.spawn(async move {
        let _value = value;
        tell.send(own_waker().await).unwrap();
        pending().await
    });
    (task, waker.recv().unwrap())
}

/// Every place where the runtime calls a destructor or a waker of the user's.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Site {
    FinishedFuture,
    AbortedFuture,
    FutureAtShutdown,
    UnwantedOutput,
    UnwantedPayload,
    OutputInHandle,
    WakerOfJoiner,
    WakerInHandle,
    BlockingJob,
}

const SITES: [Site; 9] = [
    Site::FinishedFuture,
    Site::AbortedFuture,
    Site::FutureAtShutdown,
    Site::UnwantedOutput,
    Site::UnwantedPayload,
    Site::OutputInHandle,
    Site::WakerOfJoiner,
    Site::WakerInHandle,
    Site::BlockingJob,
];

/// What the code at a [`Site`] has to work with.
struct Scene {
    runtime: Arc<Mutex<Option<Runtime>>>,
    handle: Handle,
    /// The task whose future, output or joiner this is. A blocking job has no waker.
    own: (AbortHandle, Waker),
    /// A task that is parked.
    neighbour: (JoinHandle<()>, Waker),
}

fn stop(runtime: &Mutex<Option<Runtime>>) {
    let taken = runtime.lock().unwrap().take();
    drop(taken);
}

/// Has `action` run at `site`. The runtime must then still work, unless it was dropped.
fn play(site: Site, procs: usize, action: fn(Scene)) {
    let (rt, drops) = (plain_runtime(procs), Count::default());
    let (handle, neighbour) = (rt.handle().clone(), parked(&rt, drops.token()));
    let (give, scene) = mpsc::channel();
    let (report, outcome) = mpsc::channel();
    let trap = on_drop(move || {
        let scene = scene.recv().unwrap();
        let outcome = catch_unwind(AssertUnwindSafe(|| action(scene)));
        report.send(outcome.is_ok()).unwrap();
        resume_unwind(Box::new("trap"));
    });

    let (go, wait) = gmp::sync::oneshot::channel::<()>();
    let (tell, waker) = mpsc::channel();
    let mut trap = Some(Box::new(trap));
    let for_waker = trap.take_if(|_| matches!(site, Site::WakerOfJoiner | Site::WakerInHandle));
    let mut task = match site {
        Site::BlockingJob => rt.spawn_blocking(move || {
            tell.send(Waker::noop().clone()).unwrap();
            wait.blocking_recv().map(|()| trap).unwrap()
        }),
        _ => {
            let mut wait = Box::pin(async move {
                tell.send(own_waker().await).unwrap();
                wait.await.unwrap();
            });
            // Unlike an `async` block, this keeps `trap` until the runtime drops it.
            rt.spawn(poll_fn(move |cx| {
                wait.as_mut().poll(cx).map(|()| match site {
                    Site::FinishedFuture => None,
                    Site::UnwantedPayload => resume_unwind(trap.take().unwrap()),
                    _ => trap.take(),
                })
            }))
        }
    };
    let (abort, runtime) = (task.abort_handle(), Arc::new(Mutex::new(Some(rt))));
    let scene = Scene {
        runtime: runtime.clone(),
        handle: handle.clone(),
        own: (abort.clone(), waker.recv().unwrap()),
        neighbour,
    };
    give.send(scene).unwrap();
    if let Some(trap) = for_waker {
        entrust(&mut task, waker_owning(trap));
    }

    let mut task = Some(task);
    match site {
        Site::AbortedFuture => abort.abort(),
        Site::FutureAtShutdown => stop(&runtime),
        Site::FinishedFuture | Site::WakerOfJoiner => go.send(()).unwrap(),
        Site::WakerInHandle => task = None,
        Site::UnwantedOutput | Site::UnwantedPayload | Site::BlockingJob => {
            task = None;
            go.send(()).unwrap();
        }
        Site::OutputInHandle => {
            go.send(()).unwrap();
            eventually("the task finishes", || abort.is_finished());
            task = None;
        }
    }
    assert_eq!(outcome.recv(), Ok(true), "{site:?}");
    abort.abort();
    eventually("the task finishes", || abort.is_finished());
    drop(task);

    let running = runtime.lock().unwrap().is_some();
    let later = handle.block_on(handle.spawn(async { 7 }));
    assert_eq!(later.ok(), running.then_some(7), "{site:?}");
    stop(&runtime);
    eventually("the neighbour is dropped", || drops.get() == 1);
}

fn at_every_site(action: fn(Scene)) {
    watchdog(move || {
        for procs in [1, 4] {
            SITES.into_iter().for_each(|site| play(site, procs, action));
        }
    });
}

#[test]
fn a_destructor_or_waker_may_wake_and_abort_its_own_task() {
    at_every_site(|Scene { own, .. }| {
        let (abort, waker) = own;
        let clones = vec![waker.clone(); 3];
        waker.wake_by_ref();
        abort.abort();
        clones.into_iter().for_each(Waker::wake);
    });
}

#[test]
fn a_destructor_or_waker_may_spawn_abort_and_join() {
    at_every_site(|scene| {
        let (handle, (neighbour, waker)) = (scene.handle, scene.neighbour);
        let named = gmp::task::Builder::new().name("late");
        let spawned = [
            handle.spawn(yield_now()),
            named.spawn_on(yield_now(), &handle).unwrap(),
            handle.spawn_blocking(|| ()),
        ];
        waker.wake();
        neighbour.abort();
        assert!(handle.block_on(neighbour).unwrap_err().is_cancelled());
        let stopping = scene.runtime.lock().unwrap().is_none();
        for task in spawned {
            assert!(handle.block_on(task).is_ok() || stopping);
        }
    });
}

#[test]
fn a_destructor_or_waker_may_inspect_and_resize_the_runtime() {
    at_every_site(|Scene { handle, .. }| {
        assert!(!handle.dump().to_string().is_empty());
        assert!(handle.stats().total().polls > 0);
        handle.set_procs(3).unwrap();
        handle.set_procs(1).unwrap();
    });
}

#[test]
fn a_destructor_or_waker_may_drop_the_runtime() {
    at_every_site(|scene| stop(&scene.runtime));
}

#[test]
fn a_task_may_hold_poll_and_drop_its_own_handle() {
    on_each_runtime(|rt| {
        let (give, own) = gmp::sync::oneshot::channel::<JoinHandle<_>>();
        let outputs = Count::default();
        let output = outputs.token();
        let task = rt.spawn(async move {
            let mut own = own.await.unwrap();
            entrust(&mut own, own_waker().await);
            yield_now().await;
            (output, own.abort_handle())
        });
        give.send(task).unwrap();
        eventually("the output is dropped", || outputs.get() == 1);
    });
}

#[test]
fn a_handle_still_joins_after_the_waker_that_it_replaced_has_panicked() {
    on_each_runtime(|rt| {
        let (mut task, _) = parked(&rt, ());
        entrust(&mut task, panicking_waker());
        let replace = AssertUnwindSafe(|| entrust(&mut task, Waker::noop().clone()));
        assert!(catch_unwind(replace).is_err());
        task.abort();
        assert!(rt.block_on(task).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_task_may_finish_while_its_handle_is_changing_wakers() {
    on_each_runtime(|rt| {
        let (mut task, _) = parked(&rt, ());
        let abort = task.abort_handle();
        let finish = on_drop(move || {
            abort.abort();
            eventually("the task finishes", || abort.is_finished());
        });
        entrust(&mut task, waker_owning(finish));
        let drops = Count::default();
        let second = waker_owning(drops.token());
        let polled = task.poll_finished(&mut Context::from_waker(&second));
        drop(second);
        assert_eq!((polled, drops.get()), (Poll::Ready(()), 1));
    });
}

#[test]
fn a_join_set_stays_whole_when_its_waiter_panics() {
    on_each_runtime(|rt| {
        let (mut set, finished) = (JoinSet::new(), rt.spawn(async { 7 }));
        set.spawn_on(pending(), rt.handle());
        let polled = set.poll_join_next(&mut Context::from_waker(&panicking_waker()));
        assert!(polled.is_pending());
        eventually("the task finishes", || finished.is_finished());
        assert!(catch_unwind(AssertUnwindSafe(|| set.insert(finished))).is_err());
        set.spawn_on(pending(), rt.handle());
        assert_eq!(set.try_join_next().unwrap().unwrap(), 7);
        assert!(set.try_join_next().is_none());
        assert_eq!(set.len(), 2);
    });
}

/// A poll counts the clones of its own waker apart from the task's count, up to about a thousand.
#[test]
fn wakers_keep_their_task_wherever_they_are_cloned_and_dropped() {
    on_each_runtime(|rt| {
        let (other, mut kept) = (plain_runtime(1), Vec::new());
        for count in [1, 1000, 3000] {
            let other = other.handle().clone();
            let task = rt.spawn(async move {
                let waker = own_waker().await;
                // Cloned here and dropped elsewhere, in one poll.
                let clones = vec![waker.clone(); count];
                thread::spawn(|| drop(clones)).join().unwrap();
                // Cloned on another runtime and dropped here.
                let clones = other.spawn(async move { vec![waker; count] });
                drop(clones.await.unwrap());
                // Cloned in the last poll, to outlive the task and its runtime.
                vec![own_waker().await; count]
            });
            let id = task.id();
            kept.push((id, task.abort_handle(), rt.block_on(task).unwrap()));
        }
        // These would take over a cell that had been freed early.
        let successors: Vec<_> = (0..64).map(|_| parked(&rt, ())).collect();
        drop((rt, successors));
        let check = other.spawn(async {
            for (id, abort, wakers) in kept {
                wakers.into_iter().for_each(Waker::wake);
                assert!(abort.is_finished() && abort.id() == id);
            }
        });
        other.block_on(check).unwrap();
    });
}

#[test]
fn a_future_is_dropped_although_its_waker_and_handles_are_forgotten() {
    on_each_runtime(|rt| {
        let drops = Count::default();
        let (task, waker) = parked(&rt, drops.token());
        std::mem::forget((task.abort_handle(), task, waker));
        drop(rt);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_panicking_future_may_be_dropped_by_a_thread_that_is_unwinding() {
    watchdog(|| {
        let stopped = plain_runtime(1).handle().clone();
        let mut spawned = None;
        let unwound = catch_unwind(AssertUnwindSafe(|| {
            let _spawn = OnDrop(|| {
                let bomb = panicking_waker();
                spawned = Some(stopped.spawn(async move { drop(bomb) }));
            });
            resume_unwind(Box::new(()));
        }));
        assert!(unwound.is_err());
        assert!(stopped.block_on(spawned.unwrap()).unwrap_err().is_panic());
    });
}
