//! Timers that outlive their runtime.

use std::pin::{Pin, pin};

use gmp::runtime::Runtime;
use gmp::time::{Instant, Sleep, sleep};

use crate::support::{Count, watchdog};
use crate::{HOUR, counting_waker, ms, paused_runtime, poll_with, runtime};

fn arm_on(rt: &Runtime, timer: Pin<&mut Sleep>) -> Count {
    let (wakes, waker) = counting_waker();
    assert!(rt.block_on(async { poll_with(timer, &waker) }).is_pending());
    wakes
}

#[test]
fn a_timer_outlives_its_runtime_and_keeps_its_deadline() {
    watchdog(|| {
        let (first, second) = (runtime(2), runtime(1));
        let mut timer = pin!(sleep(HOUR));
        let wakes = arm_on(&first, timer.as_mut());
        timer.as_mut().reset(Instant::now() + ms(30));
        drop(first);
        assert_eq!(wakes.get(), 1);
        second.block_on(timer.as_mut());
        assert!(Instant::now() >= timer.deadline());
    });
}

#[test]
fn a_timer_polled_under_a_dead_runtime_still_ends_on_time() {
    watchdog(|| {
        let handle = runtime(1).handle().clone();
        let start = Instant::now();
        handle.block_on(sleep(ms(5)));
        assert!(start.elapsed() >= ms(5));
    });
}

#[test]
fn the_timers_of_a_paused_clock_end_with_it() {
    watchdog(|| {
        let rt = paused_runtime(1);
        let handle = rt.handle().clone();
        let mut forever = pin!(sleep(gmp::time::Duration::MAX));
        let wakes = arm_on(&rt, forever.as_mut());
        drop(rt);
        assert_eq!(wakes.get(), 1);
        gmp::block_on(forever);
        handle.block_on(sleep(HOUR));
    });
}

#[test]
fn dropping_an_orphan_disturbs_no_later_runtime() {
    watchdog(|| {
        let mut orphans = Vec::new();
        for _ in 0..10 {
            let rt = runtime(1);
            let mut timer = Box::pin(sleep(HOUR));
            let wakes = arm_on(&rt, timer.as_mut());
            orphans.clear();
            rt.block_on(sleep(ms(1)));
            assert_eq!(wakes.get(), 0);
            orphans.push(timer);
        }
    });
}

#[test]
fn shutdown_drops_sleeping_tasks() {
    watchdog(|| {
        let rt = runtime(2);
        let drops = Count::default();
        for token in (0..100).map(|_| drops.token()) {
            rt.spawn(async move {
                let _token = token;
                sleep(HOUR).await;
            });
        }
        rt.block_on(sleep(ms(1)));
        drop(rt);
        assert_eq!(drops.get(), 100);
    });
}

#[test]
fn a_thread_local_destructor_can_sleep() {
    struct SleepsOnDrop(Count);
    impl Drop for SleepsOnDrop {
        fn drop(&mut self) {
            gmp::block_on(sleep(ms(1)));
            self.0.bump();
        }
    }
    thread_local!(static LAST: SleepsOnDrop = SleepsOnDrop(Count::default()));

    let slept = watchdog(|| {
        let slept = LAST.with(|last| last.0.clone());
        gmp::block_on(sleep(ms(1)));
        slept
    });
    assert_eq!(slept.get(), 1);
}
