//! Every task gets its turn, on its own runtime, and no more threads wake than there is work for.

use futures::channel::{mpsc, oneshot};
use futures::{SinkExt, StreamExt};
use gmp::runtime::{Builder, Handle};
use gmp::task::JoinHandle;

use crate::support::{Count, Gate, eventually, plain_runtime, watchdog};

/// Two tasks that bounce a message for as long as `go_on` says.
fn ping_pong(mut go_on: impl FnMut() -> bool + Send + 'static) -> JoinHandle<()> {
    let ((mut ping, mut pinged), (mut pong, mut ponged)) = (mpsc::channel(1), mpsc::channel(1));
    gmp::spawn(
        async move { while pinged.next().await.is_some() && pong.send(()).await.is_ok() {} },
    );
    gmp::spawn(async move {
        while go_on() && ping.send(()).await.is_ok() {
            ponged.next().await;
        }
    })
}

fn chain(mut go_on: impl FnMut() -> bool + Send + 'static) -> JoinHandle<()> {
    gmp::spawn(async move {
        if go_on() {
            chain(go_on);
        }
    })
}

type Hog = fn(Box<dyn FnMut() -> bool + Send>) -> JoinHandle<()>;

#[test]
fn a_local_and_an_outside_task_get_past_an_endless_hog() {
    for hog in [ping_pong as Hog, chain as Hog] {
        watchdog(move || {
            let (rt, turns) = (plain_runtime(1), Count::default());
            let queued = Gate::default();
            let (hog_turns, is_queued) = (turns.clone(), queued.clone());
            let (send_local, local) = oneshot::channel();
            let mut send_local = Some(send_local);
            let _current = rt.enter();
            hog(Box::new(move || {
                if hog_turns.bump() == 100 {
                    let turns = hog_turns.clone();
                    let local = gmp::spawn(async move { turns.get() });
                    send_local.take().unwrap().send(local).unwrap();
                    is_queued.pass();
                }
                true
            }));
            queued.await_arrivals(1);
            let outside = rt.spawn(async move { turns.get() });
            queued.open();
            let local = rt.block_on(local).unwrap();
            assert!(rt.block_on(local).unwrap() <= 101 + 32);
            assert!(rt.block_on(outside).unwrap() <= 101 + 61);
        });
    }
}

#[test]
fn a_bouncing_message_does_not_keep_waking_threads() {
    const MESSAGES: usize = 200_000;
    watchdog(|| {
        let start = std::time::Instant::now();
        let (rt, sent) = (plain_runtime(4), Count::default());
        let pair = rt.spawn(async { ping_pong(move || sent.bump() < MESSAGES / 2).await });
        rt.block_on(pair).unwrap().unwrap();
        crate::support::assert_few_wake_ups(rt.handle(), MESSAGES as u64, start);
    });
}

#[test]
fn long_tasks_spawned_on_one_p_all_run_at_once() {
    watchdog(|| {
        let (rt, gate) = (plain_runtime(4), Gate::default());
        let inside = gate.clone();
        rt.spawn(async move {
            for gate in std::iter::repeat_n(inside, 4) {
                gmp::spawn(async move { gate.pass() });
            }
        });
        gate.await_arrivals(4);
        assert!(rt.handle().stats().total().steals >= 1);
        gate.open();
    });
}

#[test]
fn tasks_that_only_yield_spread_over_the_ps() {
    watchdog(|| {
        let rt = plain_runtime(3);
        rt.spawn(async {
            for _ in 0..30 {
                gmp::spawn(async {
                    loop {
                        gmp::task::yield_now().await;
                    }
                });
            }
        });
        let busy = |proc: &gmp::runtime::ProcStats| proc.polls > 1000;
        eventually("every P works", || {
            rt.handle().stats().procs.iter().all(busy)
        });
    });
}

#[test]
fn a_task_runs_on_its_own_runtime_whoever_wakes_it() {
    watchdog(|| {
        let named = |name| Builder::new().procs(1).thread_name(name).build().unwrap();
        let (home, other) = (named("home"), named("other"));
        for waker in 0..3 {
            let (go, wait) = oneshot::channel::<()>();
            let polls = home.handle().stats().total().polls;
            let task = home.spawn(async {
                wait.await.unwrap();
                std::thread::current().name().map(String::from)
            });
            eventually("it parks", || home.handle().stats().total().polls > polls);
            let send = async { go.send(()).unwrap() };
            match waker {
                0 => other.spawn(send),
                1 => other.spawn(async { futures::executor::block_on(send) }),
                _ => home.spawn(async { futures::executor::block_on(send) }),
            };
            assert_eq!(home.block_on(task).unwrap().unwrap(), "home");
        }
    });
}

#[test]
fn spawn_follows_the_innermost_entered_runtime() {
    watchdog(|| {
        let (two, three) = (plain_runtime(2), plain_runtime(3));
        let procs_of_a_spawn = || {
            let task = gmp::spawn(async { Handle::current().procs() });
            futures::executor::block_on(task).unwrap()
        };
        let (outer, inner) = (two.enter(), three.enter());
        assert_eq!(procs_of_a_spawn(), 3);
        assert_eq!(two.block_on(async { procs_of_a_spawn() }), 2);
        drop(outer);
        assert_eq!(procs_of_a_spawn(), 3);
        drop(inner);

        let other = three.handle().clone();
        let crossing = two.spawn(async move {
            let _current = other.enter();
            procs_of_a_spawn()
        });
        assert_eq!(two.block_on(crossing).unwrap(), 3);
    });
}
