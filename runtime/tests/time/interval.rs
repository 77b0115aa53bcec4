use std::pin::pin;

use gmp::time::{self, Duration, Instant, Interval, MissedTickBehavior, interval, interval_at};

use crate::{HOUR, everywhere, ms, paused_runtime, poll_once, runtime};

/// When the next `N` ticks are taken, in whole `unit`s from `start`.
async fn taken<const N: usize>(ticks: &mut Interval, start: Instant, unit: Duration) -> [u128; N] {
    let mut times = [0; N];
    for time in &mut times {
        ticks.tick().await;
        *time = start.elapsed().as_nanos() / unit.as_nanos();
    }
    times
}

#[test]
fn ticks_are_never_early_and_do_not_drift() {
    everywhere(runtime, || async {
        let period = Duration::from_micros(250);
        let mut ticks = interval(period);
        let first = ticks.tick().await;
        for n in 1..=20 {
            let due = ticks.tick().await;
            assert_eq!(due, first + period * n);
            assert!(Instant::now() >= due);
        }
    });
}

#[test]
fn missed_ticks_burst_or_are_delayed_or_skipped() {
    everywhere(paused_runtime, || async {
        let cases = [
            (MissedTickBehavior::Burst, [350, 350, 350, 400, 500]),
            (MissedTickBehavior::Delay, [350, 450, 550, 650, 750]),
            (MissedTickBehavior::Skip, [350, 400, 500, 600, 700]),
        ];
        for unit in [ms(1), Duration::from_micros(1)] {
            for (behavior, expected) in cases {
                let start = Instant::now();
                let mut ticks = interval_at(start + unit * 100, unit * 100);
                ticks.set_missed_tick_behavior(behavior);
                assert_eq!(ticks.missed_tick_behavior(), behavior);
                assert_eq!(ticks.deadline(), start + unit * 100);
                time::advance(unit * 350).await;
                assert_eq!(taken(&mut ticks, start, unit).await, expected);
            }
        }
    });
}

#[test]
fn a_slightly_late_tick_does_not_shift_the_schedule() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        let mut ticks = interval(ms(100));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        time::advance(ms(3)).await;
        assert_eq!(taken(&mut ticks, start, ms(1)).await, [3, 100, 200]);
    });
}

#[test]
fn each_reset_moves_the_next_tick_and_keeps_the_period() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        let mut ticks = interval(ms(100));
        ticks.reset();
        assert_eq!(taken(&mut ticks, start, ms(1)).await, [100, 200]);
        ticks.reset_immediately();
        assert_eq!(taken(&mut ticks, start, ms(1)).await, [200, 300]);
        ticks.reset_after(ms(5));
        assert_eq!(taken(&mut ticks, start, ms(1)).await, [305, 405]);
        ticks.reset_at(start + ms(1000));
        assert_eq!(taken(&mut ticks, start, ms(1)).await, [1000, 1100]);
        assert_eq!(ticks.period(), ms(100));
    });
}

#[test]
fn an_abandoned_wait_loses_no_tick() {
    everywhere(paused_runtime, || async {
        let due = Instant::now() + ms(10);
        let mut ticks = interval_at(due, HOUR);
        assert!(poll_once(pin!(ticks.tick())).is_pending());
        time::sleep(ms(20)).await;
        assert_eq!(ticks.tick().await, due);
    });
}

#[test]
fn a_huge_period_ticks_once() {
    everywhere(paused_runtime, || async {
        let mut ticks = interval(Duration::MAX);
        ticks.tick().await;
        assert!(time::timeout(HOUR, ticks.tick()).await.is_err());
    });
}

#[test]
#[should_panic(expected = "`period` must be non-zero")]
fn a_zero_period_is_refused() {
    interval(Duration::ZERO);
}

/// tokio 8334. A tick there is a millisecond and here a nanosecond, so both are crossed.
#[test]
fn a_ticker_keeps_time_across_powers_of_two_beside_a_far_timer() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        let mut far = pin!(time::sleep(ms(1 << 40)));
        assert!(poll_once(far.as_mut()).is_pending());
        for unit in [Duration::from_nanos(1), ms(1)] {
            for power in [30, 32, 36] {
                let edge = unit * (1 << 15) * (1 << (power - 15));
                let first = start + edge - edge / 4;
                let mut ticks = interval_at(first, edge / 64);
                for n in 0..32 {
                    ticks.tick().await;
                    assert_eq!(Instant::now(), first + edge / 64 * n);
                }
            }
        }
        far.await;
        assert_eq!(start.elapsed(), ms(1 << 40));
    });
}
