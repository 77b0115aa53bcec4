//! The scheduler on a host that the tests control: without sysmon, without `/proc`, short of
//! threads, or losing its Ps all the time.

mod host;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, Barrier, Mutex, RwLock, mpsc};
use std::time::Duration;

use futures::channel::oneshot;
use futures::executor::block_on;
use gmp_scheduler::{Config, StallKind, Urgency};
use host::{Bare, eventually, watchdog};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

fn without_sysmon(procs: usize) -> Bare {
    let sysmon = false;
    Bare::start(
        procs,
        usize::MAX,
        Config {
            sysmon,
            ..Config::default()
        },
    )
}

/// Go runs 258, 129..=188, 1, and so on. Here a run from `runnext` counts as a tick too.
#[test]
fn every_61st_task_comes_from_the_global_queue() {
    let order = watchdog(|| {
        let (bare, (log, order)) = (without_sysmon(1), mpsc::channel());
        let inner = bare.clone();
        bare.spawn(async move {
            for (n, log) in (1..=258).zip(std::iter::repeat(log)) {
                inner.spawn(async move { log.send(n) });
            }
        });
        order.iter().collect::<Vec<_>>()
    });
    let runs = [258..=258, 129..=187, 1..=1, 188..=247, 2..=2, 248..=256];
    let then_a_batch = [3..=128, 257..=257];
    let expected: Vec<_> = runs.into_iter().chain(then_a_batch).flatten().collect();
    assert_eq!(order, expected);
}

#[test]
fn no_wake_up_is_lost_in_200_000_outside_spawns() {
    for (procs, seed) in [1, 3].into_iter().cycle().zip(0..20) {
        watchdog(move || {
            let (bare, mut random) = (without_sysmon(procs), SmallRng::seed_from_u64(seed));
            for n in 0..10_000 {
                assert_eq!(block_on(bare.spawn(async move { n })).unwrap(), n);
                (0..random.random_range(0..200)).for_each(|_| std::hint::spin_loop());
            }
            assert_eq!(bare.stats().total().polls, 10_000);
        });
    }
}

#[test]
fn tasks_in_a_ring_spread_without_sysmon() {
    watchdog(|| {
        let (bare, all_running) = (without_sysmon(4), Arc::new(Barrier::new(5)));
        let (inner, barrier) = (bare.clone(), all_running.clone());
        bare.spawn(async move {
            for barrier in std::iter::repeat_n(barrier, 4) {
                inner.spawn(async move { barrier.wait() });
            }
        });
        all_running.wait();
    });
}

#[test]
fn each_task_runs_once_while_ps_are_taken_all_the_time() {
    const TASKS: usize = 2000;
    for procs in [1, 3] {
        watchdog(move || {
            let (bare, stop) = (without_sysmon(procs), Arc::new(AtomicBool::new(false)));
            let (taker, stopped) = (bare.clone(), stop.clone());
            let taker = std::thread::spawn(move || {
                for proc in (0..procs).cycle().take_while(|_| !stopped.load(SeqCst)) {
                    taker.force_handoff(proc);
                }
            });
            while bare.stats().total().handoffs < 2000 {
                let runs: Arc<[AtomicU8]> = (0..TASKS).map(|_| AtomicU8::new(0)).collect();
                let (inner, all_runs) = (bare.clone(), runs.clone());
                let parent = bare.spawn(async move {
                    // Each waits for the one before it, so there are wakes as well as spawns.
                    let (first, mut turn) = oneshot::channel();
                    for n in 0..TASKS {
                        let (done, next) = oneshot::channel();
                        let (turn, runs) = (std::mem::replace(&mut turn, next), all_runs.clone());
                        inner.spawn(async move {
                            turn.await.unwrap();
                            runs[n].fetch_add(1, SeqCst);
                            done.send(()).unwrap();
                        });
                    }
                    first.send(()).unwrap();
                    turn.await.unwrap();
                });
                block_on(parent).unwrap();
                assert!(runs.iter().all(|runs| runs.load(SeqCst) == 1));
            }
            stop.store(true, SeqCst);
            taker.join().unwrap();
            eventually("every P is idle, once", || bare.stats().idle_procs == procs);
        });
    }
}

#[test]
fn where_the_system_tells_nothing_threads_grow_slowly_and_tasks_still_run() {
    watchdog(|| {
        let (bare, gate) = (
            Bare::start(1, usize::MAX, Config::default()),
            Arc::new(Barrier::new(9)),
        );
        let began = std::time::Instant::now();
        for gate in std::iter::repeat_n(gate.clone(), 8) {
            bare.spawn(async move { gate.wait() });
        }
        gate.wait();
        assert!(
            began.elapsed() >= 3 * Duration::from_millis(20),
            "two per 20 ms"
        );
        assert_eq!(bare.stalls.lock().unwrap()[0].kind, StallKind::Unknown);
    });
}

#[test]
fn a_refused_thread_loses_no_task_and_is_tried_again() {
    watchdog(|| {
        let (bare, gate) = (
            Bare::start(2, 8, Config::default()),
            Arc::new(RwLock::new(())),
        );
        let (closed, arrived) = (gate.write().unwrap(), Arc::new(Mutex::new(0)));
        let block = |(gate, arrived): (Arc<RwLock<()>>, Arc<Mutex<usize>>)| {
            bare.spawn(async move {
                *arrived.lock().unwrap() += 1;
                drop(gate.read());
            })
        };
        let shared = std::iter::repeat_n((gate.clone(), arrived.clone()), 2000);
        let tasks: Vec<_> = shared.map(block).collect();
        eventually("refusals are counted", || {
            bare.stats().threads.refused_by_os > 3
        });
        assert_eq!(bare.stats().threads.peak, 8);

        bare.allow_threads(10);
        eventually("it recovers", || *arrived.lock().unwrap() == 10);
        drop(closed);
        tasks.into_iter().for_each(|task| block_on(task).unwrap());
    });
}

#[test]
fn a_nested_wait_whose_thread_is_refused_gets_one_later() {
    watchdog(|| {
        let config = Config {
            handoff: false,
            max_threads: 0,
            ..Config::default()
        };
        let bare = Bare::start(1, 1, config);
        let inner = bare.clone();
        let parent = bare.spawn(async move {
            let wait = || block_on(inner.spawn(async { 7 }));
            gmp_scheduler::blocking(Urgency::BeyondCap, wait)
        });
        eventually("it is refused", || bare.stats().threads.refused_by_os > 0);
        bare.allow_threads(2);
        assert_eq!(block_on(parent).unwrap().unwrap(), 7);
    });
}
