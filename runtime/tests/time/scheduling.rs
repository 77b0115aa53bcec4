//! Timers beside tasks that keep their P busy, or stuck.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures::channel::mpsc;
use futures::{SinkExt, StreamExt};
use gmp::runtime::{Builder, Runtime};
use gmp::time::{Duration, interval, sleep, timeout};

use crate::support::{Gate, eventually, watchdog};
use crate::{everywhere, ms, poll_with, runtime, waker};

fn without_handoff(procs: usize) -> Runtime {
    Builder::new().procs(procs).handoff(false).build().unwrap()
}

async fn tick_ten_times() {
    let mut ticks = interval(ms(1));
    for _ in 0..10 {
        ticks.tick().await;
    }
}

#[test]
fn a_timer_fires_while_every_p_runs_tasks_that_yield() {
    everywhere(without_handoff, || async {
        for _ in 0..600 {
            gmp::spawn(async {
                loop {
                    gmp::task::yield_now().await;
                }
            });
        }
        tick_ten_times().await;
    });
}

#[test]
fn a_timer_fires_while_two_tasks_keep_waking_each_other() {
    everywhere(without_handoff, || async {
        let ((mut ping, mut pinged), (mut pong, mut ponged)) = (mpsc::channel(0), mpsc::channel(0));
        gmp::spawn(
            async move { while ping.send(()).await.is_ok() && ponged.next().await.is_some() {} },
        );
        gmp::spawn(
            async move { while pinged.next().await.is_some() && pong.send(()).await.is_ok() {} },
        );
        tick_ten_times().await;
    });
}

#[test]
fn a_loop_of_expired_timers_yields_to_other_tasks() {
    watchdog(|| {
        let rt = without_handoff(1);
        rt.spawn(async {
            loop {
                sleep(Duration::ZERO).await;
            }
        });
        rt.spawn(async { while timeout(Duration::ZERO, pending::<()>()).await.is_err() {} });
        rt.block_on(rt.spawn(tick_ten_times())).unwrap();
    });
}

#[test]
fn timers_survive_a_change_in_the_number_of_ps() {
    watchdog(|| {
        let rt = runtime(1);
        for procs in [16, 1, 5] {
            let tasks: Vec<_> = (0..64).map(|_| rt.spawn(tick_ten_times())).collect();
            rt.block_on(sleep(ms(2)));
            rt.handle().set_procs(procs).unwrap();
            rt.block_on(futures::future::try_join_all(tasks)).unwrap();
        }
    });
}

/// go 38860.
#[test]
fn another_thread_fires_the_timer_of_a_stuck_p() {
    for build in [|| runtime(1), || runtime(2), || without_handoff(2)] {
        watchdog(move || {
            let rt = build();
            let holder = rt.spawn(async {
                let gate = Gate::default();
                let opener = gate.clone();
                let mut timer = pin!(sleep(ms(5)));
                if poll_with(timer.as_mut(), &waker(move || opener.open())).is_pending() {
                    gate.pass();
                }
            });
            rt.block_on(holder).unwrap();
        });
    }
}

/// tokio 4730.
#[test]
fn ticks_go_on_when_a_timer_wakes_a_task_that_then_blocks_or_spins() {
    for build in [|| runtime(1), || runtime(2), || without_handoff(2)] {
        for stall in [std::hint::spin_loop, || std::thread::sleep(ms(1))] {
            watchdog(move || {
                let rt = build();
                let stuck = Arc::new(AtomicBool::new(false));
                let held = Arc::clone(&stuck);
                let culprit = rt.spawn(async move {
                    sleep(ms(5)).await;
                    held.store(true, Relaxed);
                    while held.load(Relaxed) {
                        stall();
                    }
                });
                rt.spawn(async move {
                    while !stuck.load(Relaxed) {
                        sleep(ms(1)).await;
                    }
                    tick_ten_times().await;
                    stuck.store(false, Relaxed);
                });
                rt.block_on(culprit).unwrap();
            });
        }
    }
}

#[test]
fn a_waker_that_blocks_holds_up_no_other_timer() {
    for procs in [1, 2] {
        watchdog(move || {
            let rt = runtime(procs);
            let gate = Gate::default();
            let (blocker, opener) = (gate.clone(), gate.clone());
            let wakers = [waker(move || blocker.pass()), waker(move || opener.open())];
            let first = gmp::time::Instant::now() + crate::HOUR;
            let mut timers = [first; 2].map(|at| Box::pin(gmp::time::sleep_until(at)));
            rt.block_on(async {
                for (timer, waker) in timers.iter_mut().zip(&wakers) {
                    assert!(poll_with(timer.as_mut(), waker).is_pending());
                }
            });
            let soon = gmp::time::Instant::now() + ms(50);
            timers[1].as_mut().reset(soon + Duration::from_nanos(1));
            timers[0].as_mut().reset(soon);
            eventually("the blocking waker is called", || gate.arrived() == 1);
            gate.pass();
        });
    }
}

#[test]
fn timers_that_fire_together_reach_an_idle_p_if_the_first_blocks_after_many_short_polls() {
    watchdog(|| {
        let (rt, meeting) = (without_handoff(2), Arc::new(std::sync::Barrier::new(2)));
        for _ in 0..5 {
            let short_polls = async {
                for _ in 0..60 {
                    sleep(ms(1)).await;
                }
            };
            rt.block_on(rt.spawn(short_polls)).unwrap();
            let due = gmp::time::Instant::now() + ms(2);
            let meet = |meeting: Arc<std::sync::Barrier>| async move {
                gmp::time::sleep_until(due).await;
                meeting.wait().is_leader()
            };
            let both = [(); 2].map(|()| rt.spawn(meet(meeting.clone())));
            let [first, second] = both.map(|task| rt.block_on(task).unwrap());
            assert_ne!(first, second);
        }
    });
}
