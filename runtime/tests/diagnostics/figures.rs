//! Rates and sampled histograms. Only lower bounds on time are asserted, which no load can break.

use std::thread;
use std::time::Duration;

use gmp::diagnostics::Histogram;
use gmp::runtime::Runtime;
use gmp::sync::oneshot;

use crate::block;
use crate::support::{eventually, plain_runtime, watchdog};

const NAP: Duration = Duration::from_millis(5);

fn settle(rt: &Runtime) {
    eventually("the P parks", || rt.handle().stats().idle_procs == 1);
}

/// How many of `times` are at least about a nap.
fn naps(times: &Histogram) -> u64 {
    let long = times.iter().filter(|&(time, _)| time >= NAP * 9 / 10);
    long.map(|(_, count)| count).sum()
}

#[test]
fn a_quiet_runtime_times_every_poll_even_after_a_burst() {
    watchdog(|| {
        let rt = plain_runtime(1);
        let burst = rt.spawn(async {
            for _ in 0..2000 {
                gmp::task::yield_now().await;
            }
        });
        rt.block_on(burst).unwrap();
        eventually("sampling thickens again", || {
            settle(&rt);
            let before = rt.handle().stats().poll_time;
            for _ in 0..5 {
                rt.block_on(rt.spawn(async { thread::sleep(NAP) })).unwrap();
            }
            settle(&rt);
            let added = rt.handle().stats().poll_time.since(&before);
            (added.count(), naps(&added)) == (5, 5) && added.mean() >= NAP * 9 / 10
        });
    });
}

#[test]
fn a_busy_runtimes_samples_stand_for_all_its_polls_and_yields() {
    watchdog(|| {
        let rt = plain_runtime(1);
        let busy = rt.spawn(async {
            loop {
                gmp::task::yield_now().await;
            }
        });
        eventually("the estimates come within a quarter", || {
            let stats = rt.handle().stats();
            let polls = stats.total().polls;
            let is_close = |times: &Histogram| times.count().abs_diff(polls) < polls / 4;
            polls > 500_000 && is_close(&stats.poll_time) && is_close(&stats.wake_delay)
        });
        busy.abort();
    });
}

#[test]
fn a_wake_from_outside_is_timed_until_its_poll() {
    watchdog(|| {
        let (rt, (wake, woken)) = (plain_runtime(1), oneshot::channel());
        let waiter = rt.spawn(woken);
        let (gate, _) = block(&rt, "in the way");
        wake.send(()).unwrap();
        thread::sleep(NAP);
        gate.open();
        rt.block_on(waiter).unwrap().unwrap();
        let delays = rt.handle().stats().wake_delay;
        assert_eq!((delays.count(), naps(&delays)), (1, 1));
    });
}

#[test]
fn a_wake_by_a_task_is_timed_until_its_poll() {
    watchdog(|| {
        let rt = plain_runtime(1);
        eventually("one is sampled", || {
            let (wake, woken) = oneshot::channel();
            let waiter = rt.spawn(woken);
            rt.spawn(async {
                wake.send(()).unwrap();
                thread::sleep(NAP);
            });
            rt.block_on(waiter).unwrap().unwrap();
            naps(&rt.handle().stats().wake_delay) > 0
        });
    });
}

#[test]
fn a_wake_by_a_timer_is_timed_and_the_sleep_is_not() {
    watchdog(|| {
        let rt = plain_runtime(1);
        assert_eq!(rt.handle().stats().wake_delay.max(), Duration::ZERO);
        eventually("one is sampled as short", || {
            rt.block_on(rt.spawn(async { gmp::time::sleep(NAP).await }))
                .unwrap();
            let delays = rt.handle().stats().wake_delay;
            delays.count() > naps(&delays)
        });
    });
}

#[test]
fn rates_count_what_was_done_in_their_window() {
    watchdog(|| {
        let rt = plain_runtime(1);
        for _ in 0..50 {
            rt.block_on(rt.spawn(gmp::task::yield_now())).unwrap();
        }
        let recent = rt.handle().stats().recent;
        let counts = [recent.spawns, recent.polls, recent.handoffs];
        let counts = counts.map(|rate| (rate * recent.window.as_secs_f64()).round());
        assert_eq!(counts, [50.0, 100.0, 0.0]);
    });
}
