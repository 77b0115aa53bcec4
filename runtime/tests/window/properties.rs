//! Each kind of window, compared after every step with a plain list of events.

use gmp::window::{ManualClock, RateLimiter, RollingCounter, RollingMax};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::ms;

/// The width of a bucket, in milliseconds. It is small so that steps often end on an edge.
const WIDTH: u64 = 3;

fn config() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn bucket_counts() -> impl Strategy<Value = u64> {
    prop_oneof![Just(1), Just(10), 2..6u64]
}

/// Mostly within a bucket or two, sometimes around a window or beyond.
fn pauses() -> impl Strategy<Value = u64> {
    prop_oneof![8 => 0..=WIDTH + 1, 1 => 0..14 * WIDTH]
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Write(i64),
    Read,
    Reset,
}

fn steps() -> impl Strategy<Value = Step> {
    let value = prop_oneof![4 => -9..9i64, 1 => any::<i64>()];
    prop_oneof![20 => value.prop_map(Step::Write), 10 => Just(Step::Read), 1 => Just(Step::Reset)]
}

/// Every event since the last fresh start, with its time.
struct Events {
    buckets: u64,
    origin: Option<u64>,
    last_use: u64,
    list: Vec<(u64, i64)>,
}

impl Events {
    fn apply(&mut self, now: u64, step: Step) {
        let long_gap = self.origin.is_none_or(|origin| {
            let end = self.last_use - (self.last_use - origin) % WIDTH + WIDTH;
            now > end + self.buckets * WIDTH
        });
        if long_gap || matches!(step, Step::Reset) {
            self.origin = Some(now);
            self.list.clear();
        }
        self.last_use = now;
        if let Step::Write(value) = step {
            self.list.push((now, value));
        }
    }

    /// The values in each bucket that is held, oldest first.
    fn held(&self) -> Vec<Vec<i64>> {
        let bucket_of = |time| (time - self.origin.unwrap()) / WIDTH;
        let newest = bucket_of(self.last_use);
        let values = |bucket| {
            let events = self.list.iter().filter(|e| bucket_of(e.0) == bucket);
            events.map(|e| e.1).collect()
        };
        let oldest = (newest + 1).saturating_sub(self.buckets);
        (oldest..=newest).map(values).collect()
    }
}

/// What the counter should say, given that it is fed each value's magnitude.
fn sum(values: &[i64]) -> u64 {
    let amounts = values.iter().map(|value| value.unsigned_abs());
    amounts.fold(0, u64::saturating_add)
}

fn max(values: &[i64]) -> Option<i64> {
    values.iter().copied().max()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn counters_and_maxima_agree_with_a_list_of_events(
        buckets in bucket_counts(),
        script in vec((pauses(), steps()), 1..80),
    ) {
        let (clock, window) = (ManualClock::new(), ms(buckets * WIDTH));
        let counter = RollingCounter::with_clock(window, buckets as usize, clock.clone())?;
        let maximum = RollingMax::with_clock(window, buckets as usize, clock.clone())?;
        let mut events = Events { buckets, origin: None, last_use: 0, list: Vec::new() };
        let (mut now, mut lifetime) = (0, Vec::new());
        for (pause, step) in script {
            now += pause;
            clock.set(ms(now));
            events.apply(now, step);
            match step {
                Step::Write(value) => {
                    counter.add(value.unsigned_abs());
                    maximum.record(value);
                    lifetime.push(value);
                }
                Step::Reset => {
                    counter.reset();
                    maximum.reset();
                }
                Step::Read => {}
            }
            let held = events.held();
            prop_assert_eq!(counter.sum(), sum(&held.concat()));
            prop_assert_eq!(maximum.max(), max(&held.concat()));
            prop_assert_eq!(counter.buckets(), Vec::from_iter(held.iter().map(|v| sum(v))));
            prop_assert_eq!(maximum.buckets(), Vec::from_iter(held.iter().map(|v| max(v))));
            prop_assert_eq!(counter.total(), sum(&lifetime));
            prop_assert_eq!(maximum.lifetime_max(), max(&lifetime));
        }
    }

    #[test]
    fn the_limiter_agrees_with_a_list_of_grants(
        buckets in bucket_counts(),
        unit in prop_oneof![Just(1), Just(u64::MAX / 12)],
        limit in 4..=12u64,
        script in vec((pauses(), 0..=4u64), 1..120),
    ) {
        let (clock, window) = (ManualClock::new(), ms(buckets * WIDTH));
        let limiter = RateLimiter::with_clock(limit * unit, window, buckets as usize, clock.clone())?;
        let (mut now, mut grants) = (0, Vec::<(u64, u64)>::new());
        for (pause, permits) in script {
            now += pause;
            clock.set(ms(now));
            let free_at = |time: u64| {
                let held = grants.iter().filter(|grant| grant.0 / WIDTH + buckets > time / WIDTH);
                limit - held.map(|grant| grant.1).sum::<u64>()
            };
            prop_assert_eq!(limiter.available(), free_at(now) * unit);

            let wait = (0..).find(|wait| free_at(now + wait) >= permits).unwrap();
            let refusal = limiter.try_acquire(permits * unit).err();
            prop_assert_eq!(refusal.and_then(|e| e.retry_after()), (wait > 0).then(|| ms(wait)));
            if refusal.is_none() {
                grants.push((now, permits));
            }
        }
    }
}
