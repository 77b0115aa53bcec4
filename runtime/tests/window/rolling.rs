use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use gmp::window::{Clock, ManualClock, RollingCounter, RollingMax, SettingsError};

use crate::support::{Gate, eventually};
use crate::{ms, race};

/// A window of 200 ms in 10 buckets of each kind, on one clock.
struct Windows {
    clock: ManualClock,
    counter: RollingCounter,
    max: RollingMax,
}

impl Windows {
    fn new() -> Self {
        let clock = ManualClock::new();
        Self {
            counter: RollingCounter::with_clock(ms(200), 10, clock.clone()).unwrap(),
            max: RollingMax::with_clock(ms(200), 10, clock.clone()).unwrap(),
            clock,
        }
    }

    fn at(&self, millis: u64) -> &Self {
        self.clock.set(ms(millis));
        self
    }
}

#[test]
fn a_bucket_leaves_the_sum_one_window_after_it_began() {
    let w = Windows::new();
    w.at(0).counter.add(4);
    w.at(60).counter.add(2);
    assert_eq!(w.counter.buckets(), [4, 0, 0, 2]);
    let sums = [199, 200, 259, 260].map(|t| w.at(t).counter.sum());
    assert_eq!(sums, [6, 2, 2, 0]);
    assert_eq!(w.counter.total(), 6);
    assert_eq!(w.counter.buckets(), [0; 10]);
}

#[test]
fn a_bucket_leaves_the_maximum_one_window_after_it_began() {
    let w = Windows::new();
    w.at(0).max.record(40);
    w.at(20).max.record(10);
    assert_eq!(w.max.buckets(), [Some(40), Some(10)]);
    let maxima = [199, 200, 220].map(|t| w.at(t).max.max());
    assert_eq!(maxima, [Some(40), Some(10), None]);
}

#[test]
fn the_first_bucket_starts_at_the_first_use() {
    let w = Windows::new();
    w.at(7).counter.add(1);
    assert_eq!([206, 207].map(|t| w.at(t).counter.sum()), [1, 0]);
}

#[test]
fn a_long_gap_starts_afresh_at_the_present() {
    let w = Windows::new();
    w.at(0).counter.add(3);
    w.at(1005).counter.add(1);
    assert_eq!(w.counter.buckets(), [1]);
    assert_eq!((w.counter.sum(), w.counter.total()), (1, 4));
    assert_eq!([1204, 1205].map(|t| w.at(t).counter.sum()), [1, 0]);
}

#[test]
fn a_gap_of_exactly_a_window_gives_the_next_add_its_full_time() {
    let w = Windows::new();
    w.at(0).counter.add(1);
    w.at(220).counter.add(1);
    assert_eq!([400, 419, 420].map(|t| w.at(t).counter.sum()), [1, 1, 0]);
}

#[test]
fn reset_empties_the_window_and_keeps_the_lifetime_figures() {
    let w = Windows::new();
    w.counter.add(3);
    w.max.record(3);
    w.counter.reset();
    w.max.reset();
    assert_eq!((w.counter.sum(), w.counter.total()), (0, 3));
    assert_eq!((w.max.max(), w.max.lifetime_max()), (None, Some(3)));
    w.counter.increment();
    w.max.record(1);
    assert_eq!(w.counter.buckets(), [1]);
    assert_eq!(w.max.buckets(), [Some(1)]);
}

#[test]
fn the_lifetime_maximum_is_a_maximum_and_not_a_sum() {
    let w = Windows::new();
    assert_eq!(w.max.lifetime_max(), None);
    w.at(0).max.record(40);
    w.at(20).max.record(10);
    assert_eq!(w.max.lifetime_max(), Some(40));
}

#[test]
fn negative_and_extreme_maxima_are_kept() {
    let w = Windows::new();
    for value in [i64::MIN, -5, 0, i64::MAX] {
        w.max.record(value);
        assert_eq!([w.max.max(), w.max.lifetime_max()], [Some(value); 2]);
    }
}

#[test]
fn a_clock_that_steps_back_uses_the_newest_bucket() {
    let w = Windows::new();
    w.at(1000).counter.add(1);
    w.at(1020).counter.add(2);
    w.at(500).counter.add(4);
    assert_eq!(w.counter.buckets(), [1, 6]);
}

#[test]
fn a_jump_of_the_clock_empties_the_window_and_keeps_the_totals() {
    for jump in [ms(200), ms(300), ms(200_000), Duration::MAX] {
        let w = Windows::new();
        for t in (0..200).step_by(20) {
            w.at(t).counter.add(1);
            w.max.record(9);
        }
        w.clock.advance(jump);
        assert_eq!((w.counter.sum(), w.counter.total()), (0, 10), "{jump:?}");
        assert_eq!((w.max.max(), w.max.lifetime_max()), (None, Some(9)));
    }
}

#[test]
fn huge_counts_saturate_and_then_expire() {
    let w = Windows::new();
    w.at(0).counter.add(u64::MAX - 1);
    assert_eq!(w.counter.sum(), u64::MAX - 1);
    w.counter.add(u64::MAX);
    w.at(20).counter.add(5 << 40);
    assert_eq!(w.counter.buckets(), [u64::MAX, 5 << 40]);
    assert_eq!(w.counter.sum(), u64::MAX);
    assert_eq!(w.at(200).counter.sum(), 5 << 40);
    assert_eq!(w.counter.total(), u64::MAX);
}

#[test]
fn impossible_settings_are_named() {
    let refusal = |window, buckets| {
        let error = RollingCounter::new(window, buckets).unwrap_err();
        assert_eq!(RollingMax::new(window, buckets).unwrap_err(), error);
        error
    };
    assert_eq!(refusal(ms(0), 10), SettingsError::ZeroWindow);
    assert!(refusal(ms(0), 10).to_string().contains("`window`"));
    assert!(refusal(ms(1000), 0).to_string().contains("`buckets`"));
    assert_eq!(
        refusal(ms(1000), usize::MAX),
        SettingsError::Buckets(usize::MAX)
    );
    assert_eq!(
        refusal(ms(1000), 11).to_string(),
        "a `window` of 1s does not divide evenly into 11 `buckets`"
    );
}

#[test]
fn a_second_in_ten_buckets_steps_every_100_ms() {
    let clock = ManualClock::new();
    let hits = RollingCounter::with_clock(ms(1000), 10, clock.clone()).unwrap();
    for t in [0, 99, 100] {
        clock.set(ms(t));
        hits.increment();
    }
    assert_eq!((hits.buckets(), hits.window()), (vec![2, 1], ms(1000)));
}

#[test]
fn an_endless_window_keeps_everything() {
    let clock = ManualClock::new();
    let hits = RollingCounter::with_clock(Duration::MAX, 10, clock.clone()).unwrap();
    hits.add(1);
    clock.advance(Duration::from_secs(100 * 365 * 86_400));
    hits.add(1);
    assert_eq!(hits.sum(), 2);
}

#[test]
fn on_the_real_clock_an_add_lasts_one_window() {
    let hits = RollingCounter::new(ms(60), 2).unwrap();
    let before = Instant::now();
    hits.add(1);
    eventually("the add expires", || hits.sum() == 0);
    assert!(before.elapsed() >= ms(60), "it expired early");
}

#[test]
fn no_add_is_lost_while_the_window_rolls_and_resets() {
    let hits = RollingCounter::new(Duration::from_micros(40), 4).unwrap();
    race(8, |index| {
        for step in 0..20_000 {
            hits.add(1);
            match (index, step % 64) {
                (0, 0) => hits.reset(),
                (1, 0) => assert!(hits.sum() <= hits.total()),
                (2, 0) => assert!(hits.buckets().iter().sum::<u64>() <= hits.total()),
                _ => {}
            }
        }
    });
    assert_eq!(hits.total(), 160_000);
}

#[test]
fn threads_that_race_into_a_new_bucket_are_all_counted_in_it() {
    let w = Windows::new();
    for round in 0..100 {
        w.clock.advance(ms([200, 1000][round % 2]));
        race(4, |index| {
            w.counter.add(1);
            w.max.record(index as i64 - round as i64);
        });
        assert_eq!(w.counter.sum(), 4);
        assert_eq!(w.max.max(), Some(3 - round as i64));
    }
}

/// A clock whose first reader stalls, at a gate, after it has read the time.
pub struct Stalling {
    clock: ManualClock,
    gate: Mutex<Option<Gate>>,
}

impl Clock for Stalling {
    fn now(&self) -> Duration {
        let now = self.clock.now();
        let gate = self.gate.lock().unwrap().take();
        gate.inspect(Gate::pass);
        now
    }
}

/// Builds a window and runs `late` on it. Between that thread's reading of the clock and its next
/// step, `gap` passes and `prompt` runs.
pub fn overtake<W: Sync>(
    gap: Duration,
    build: impl FnOnce(Stalling) -> W,
    late: impl FnOnce(&W) + Send,
    prompt: impl FnOnce(&W),
) -> W {
    let (clock, gate) = (ManualClock::new(), Gate::default());
    let window = build(Stalling {
        clock: clock.clone(),
        gate: Mutex::new(Some(gate.clone())),
    });
    thread::scope(|scope| {
        scope.spawn(|| late(&window));
        gate.await_arrivals(1);
        clock.advance(gap);
        prompt(&window);
        gate.open();
    });
    window
}

#[test]
fn a_writer_that_read_the_clock_a_window_ago_never_resets_a_newer_bucket() {
    for buckets in [1, 10] {
        let build = |clock| RollingCounter::with_clock(ms(200), buckets, clock).unwrap();
        let counter = overtake(ms(200), build, |c| c.add(1), |c| c.add(10));
        assert_eq!((counter.sum(), counter.total()), (11, 11));

        let build = |clock| RollingMax::with_clock(ms(200), buckets, clock).unwrap();
        let max = overtake(ms(200), build, |m| m.record(1), |m| m.record(10));
        assert_eq!(max.max(), Some(10));
    }
}
