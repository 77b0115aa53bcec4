use std::panic::catch_unwind;
use std::pin::pin;

use gmp::time::{self, Duration, Instant, sleep, sleep_until};

use crate::support::{Count, watchdog};
use crate::{
    HOUR, counting_waker, everywhere, ms, paused_runtime, poll_once, poll_with, runtime, waker,
};

#[test]
fn a_sleep_is_never_early() {
    everywhere(runtime, || async {
        for micros in [0, 1, 7, 100, 300, 999, 1000, 1001, 2500, 10_100] {
            let length = Duration::from_micros(micros);
            let start = std::time::Instant::now();
            sleep(length).await;
            assert!(start.elapsed() >= length);
        }
    });
}

#[test]
fn thousands_of_close_deadlines_are_all_kept() {
    everywhere(runtime, || async {
        let start = Instant::now();
        let spawn = |n: u64| {
            let deadline = start + Duration::from_nanos(n * 7919 % 2000 * 9973);
            gmp::spawn(async move {
                sleep_until(deadline).await;
                assert!(std::time::Instant::now() >= deadline.into_std());
            })
        };
        for task in (0..2000).map(spawn).collect::<Vec<_>>() {
            task.await.unwrap();
        }
    });
}

#[test]
fn an_expired_deadline_is_ready_at_its_first_poll() {
    everywhere(runtime, || async {
        assert!(poll_once(pin!(sleep(Duration::ZERO))).is_ready());
        assert!(poll_once(pin!(sleep_until(Instant::now() - ms(1)))).is_ready());
        let made_earlier = sleep(ms(1));
        std::thread::sleep(ms(1));
        assert!(made_earlier.is_elapsed());
        assert!(poll_once(pin!(made_earlier)).is_ready());
    });
}

#[test]
fn a_deadline_is_not_rounded() {
    everywhere(paused_runtime, || async {
        for nanos in [1, 63, 64, 100_000, 999_999, 1_000_001] {
            let start = Instant::now();
            sleep(Duration::from_nanos(nanos)).await;
            assert_eq!(start.elapsed(), Duration::from_nanos(nanos));
        }
    });
}

#[test]
fn a_huge_duration_waits_for_ever() {
    everywhere(paused_runtime, || async {
        for length in [Duration::MAX, Duration::from_secs(u64::MAX / 4)] {
            let mut forever = pin!(sleep(length));
            assert!(
                time::timeout(HOUR * 24 * 365 * 100, &mut forever)
                    .await
                    .is_err()
            );
            assert!(!forever.is_elapsed());
        }
    });
}

#[test]
fn a_reset_moves_the_wake_without_another_poll() {
    everywhere(paused_runtime, || async {
        for (first, second) in [(ms(10), ms(500)), (ms(500), ms(10))] {
            let (wakes, waker) = counting_waker();
            let mut timer = pin!(sleep(first));
            assert!(poll_with(timer.as_mut(), &waker).is_pending());
            let deadline = Instant::now() + second;
            timer.as_mut().reset(deadline);
            assert_eq!(timer.deadline(), deadline);

            sleep_until(deadline - Duration::from_nanos(1)).await;
            assert_eq!((wakes.get(), timer.is_elapsed()), (0, false));
            sleep(HOUR).await;
            assert_eq!((wakes.get(), timer.is_elapsed()), (1, true));
        }
    });
}

#[test]
fn a_long_sleep_cut_short_from_another_runtime_goes_by_its_own_clock() {
    everywhere(runtime, || async {
        let (wakes, waker) = counting_waker();
        let mut timer = pin!(sleep(HOUR));
        assert!(poll_with(timer.as_mut(), &waker).is_pending());
        let deadline = paused_runtime(1).block_on(async {
            let deadline = Instant::now() + ms(9);
            timer.as_mut().reset(deadline);
            assert_eq!(wakes.get(), 1, "its task is asked to arm it again");
            sleep(HOUR).await;
            deadline
        });
        timer.await;
        assert!(Instant::now() >= deadline);
    });
}

#[test]
fn a_reset_to_the_past_is_ready_at_once() {
    everywhere(runtime, || async {
        let (wakes, waker) = counting_waker();
        let mut timer = pin!(sleep(HOUR));
        assert!(poll_with(timer.as_mut(), &waker).is_pending());
        timer.as_mut().reset(Instant::now());
        assert_eq!(wakes.get(), 1);
        assert!(poll_once(timer).is_ready());
    });
}

#[test]
fn a_sleep_that_has_ended_can_be_reset() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        let mut timer = pin!(sleep(ms(1)));
        for round in 1..=5 {
            timer.as_mut().await;
            assert_eq!(start.elapsed(), ms(round));
            timer.as_mut().reset(start + ms(round + 1));
            assert!(!timer.is_elapsed());
        }
    });
}

#[test]
fn an_idle_runtime_wakes_for_a_timer_reset_to_earlier() {
    everywhere(runtime, || async {
        let mut timer = pin!(sleep(HOUR));
        assert!(poll_once(timer.as_mut()).is_pending());
        sleep(ms(1)).await;
        timer.as_mut().reset(Instant::now() + ms(2));
        timer.await;
    });
}

#[test]
fn only_the_latest_waker_is_woken() {
    everywhere(paused_runtime, || async {
        let ((old_wakes, old), (new_wakes, new)) = (counting_waker(), counting_waker());
        let mut timer = pin!(sleep(ms(1)));
        assert!(poll_with(timer.as_mut(), &old).is_pending());
        assert!(poll_with(timer.as_mut(), &new).is_pending());
        sleep(ms(2)).await;
        assert_eq!((old_wakes.get(), new_wakes.get()), (0, 1));
    });
}

#[test]
fn cancelling_drops_the_waker_at_once() {
    everywhere(runtime, || async {
        let drops = Count::default();
        let token = drops.token();
        let mut timer = Box::pin(sleep(HOUR));
        assert!(poll_with(timer.as_mut(), &waker(move || _ = &token)).is_pending());
        assert_eq!(drops.get(), 0);
        drop(timer);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_waker_may_own_a_timer_of_the_same_p() {
    everywhere(paused_runtime, || async {
        let owning_waker = || {
            let mut owned = Box::pin(sleep(HOUR));
            assert!(poll_once(owned.as_mut()).is_pending());
            waker(move || _ = &owned)
        };
        // One waker is replaced, one cancelled and one fired.
        let mut cancelled = Box::pin(sleep(ms(1)));
        let mut fired = pin!(sleep(ms(1)));
        assert!(poll_with(cancelled.as_mut(), &owning_waker()).is_pending());
        assert!(poll_with(cancelled.as_mut(), &owning_waker()).is_pending());
        assert!(poll_with(fired.as_mut(), &owning_waker()).is_pending());
        drop(cancelled);
        sleep(ms(2)).await;
        assert!(poll_once(fired).is_ready());
    });
}

#[test]
fn a_waker_that_panics_costs_no_other_timer() {
    everywhere(paused_runtime, || async {
        let mut timer = pin!(sleep(ms(1)));
        let panics = waker(|| std::panic::resume_unwind(Box::new("a bad waker")));
        assert!(poll_with(timer.as_mut(), &panics).is_pending());
        sleep(ms(1)).await;
        sleep(ms(1)).await;
        assert!(poll_once(timer).is_ready());
    });
}

#[test]
fn any_executor_can_wait_for_a_sleep() {
    watchdog(|| {
        let start = Instant::now();
        futures::executor::block_on(sleep(ms(2)));
        assert!(start.elapsed() >= ms(2));
    });
}

#[test]
fn an_instant_does_arithmetic_like_the_standard_one() {
    let std = std::time::Instant::now();
    let (early, late) = (Instant::from(std), Instant::from_std(std + ms(5)));
    assert_eq!((late - early, early - late), (ms(5), Duration::ZERO));
    assert_eq!(early.checked_duration_since(late), None);
    assert_eq!((early + ms(5), (late - ms(5)).into_std()), (late, std));
    assert_eq!(early.checked_add(Duration::MAX), None);
    assert!(catch_unwind(|| early + Duration::MAX).is_err());
}
