//! Models of the adder, of bucket rollover and of the rate limiter's quota.

#![allow(dead_code, reason = "the models use only part of the shipped source")]

extern crate gmp_loom as gmp_scheduler;
extern crate self as portable_atomic;

#[path = "../support/mod.rs"]
mod support;

#[path = "../../../runtime/src/window/adder.rs"]
mod adder;
#[path = "../../../runtime/src/window/counter.rs"]
mod counter;
#[path = "../../../runtime/src/window/head.rs"]
mod head;
#[path = "../../../runtime/src/window/max.rs"]
mod max;
#[path = "../../../runtime/src/window/quota.rs"]
mod quota;
#[path = "../../../runtime/src/window/ring.rs"]
mod ring;
#[path = "../../../runtime/src/window/shape.rs"]
mod shape;
#[path = "../../../runtime/src/window/tally.rs"]
mod tally;

mod stand_ins;

use std::sync::Arc;
use std::time::Duration;

use loom::thread;

use adder::Adder;
use counter::RollingCounter;
use max::RollingMax;
use quota::Quota;
use shape::Shape;
use stand_ins::{AtomicU128, clock, host};
use support::model;

/// Two buckets of 10 ns.
const WINDOW: Duration = Duration::from_nanos(20);

/// Runs `body` on a new thread whose clock reads `now`.
fn at<W: 'static, T: 'static>(
    now: u64,
    window: &Arc<W>,
    body: impl FnOnce(&W) -> T + 'static,
) -> thread::JoinHandle<T> {
    let window = Arc::clone(window);
    thread::spawn(move || {
        clock::set(now);
        body(&window)
    })
}

#[test]
fn an_adder_loses_nothing_while_it_grows_and_is_drained() {
    model(3, || {
        let adder = Arc::new(Adder::new());
        let writers = [1, 10].map(|amount| at(0, &adder, move |adder| adder.add(amount)));
        let drained = adder.sum_then_reset();
        writers.into_iter().for_each(|w| w.join().unwrap());
        assert_eq!(drained + adder.sum(), 11);
    });
}

#[test]
fn adds_that_race_to_open_a_bucket_are_all_counted_in_it() {
    // The next bucket, and a fresh start after a long gap.
    for now in [10, 100] {
        model(2, move || {
            let counter = Arc::new(RollingCounter::new(WINDOW, 2).unwrap());
            counter.add(100);
            let writers = [1, 10].map(|amount| at(now, &counter, move |c| c.add(amount)));
            writers.into_iter().for_each(|w| w.join().unwrap());
            clock::set(now + 10);
            assert_eq!((counter.sum(), counter.total()), (11, 111));
        });
    }
}

#[test]
fn a_writer_that_is_a_window_late_never_wipes_a_newer_count() {
    model(2, || {
        let counter = Arc::new(RollingCounter::new(WINDOW, 2).unwrap());
        counter.add(100);
        let late = at(10, &counter, |c| c.add(1));
        clock::set(30);
        counter.add(10);
        late.join().unwrap();
        assert!(matches!(counter.sum(), 10 | 11));
        assert_eq!(counter.total(), 111);
    });
}

#[test]
fn a_bucket_marked_out_of_order_hides_no_later_count() {
    model(2, || {
        let counter = Arc::new(RollingCounter::new(WINDOW, 2).unwrap());
        counter.add(100);
        let late = at(10, &counter, |c| c.add(1));
        clock::set(20);
        counter.add(10);
        late.join().unwrap();
        assert_eq!(counter.sum(), 11);
        assert_eq!(counter.buckets().iter().sum::<u64>(), 11);
    });
}

#[test]
fn a_reader_never_sees_a_count_that_was_not_added() {
    model(2, || {
        let counter = Arc::new(RollingCounter::new(WINDOW, 2).unwrap());
        counter.add(100);
        let writer = at(0, &counter, |c| {
            c.add(1);
            clock::set(20);
            c.add(10);
        });
        let sum = counter.sum();
        assert!(sum <= 111, "{sum}");
        writer.join().unwrap();
    });
}

#[test]
fn a_reset_beside_a_rollover_keeps_the_total() {
    model(2, || {
        let counter = Arc::new(RollingCounter::new(WINDOW, 2).unwrap());
        counter.add(100);
        let writer = at(10, &counter, |c| c.add(1));
        counter.reset();
        counter.add(10);
        writer.join().unwrap();
        assert!(matches!(counter.sum(), 10 | 11));
        assert_eq!(counter.total(), 111);
    });
}

#[test]
fn a_late_maximum_never_displaces_a_newer_one() {
    model(3, || {
        let max = Arc::new(RollingMax::new(WINDOW, 2).unwrap());
        max.record(9);
        let late = at(0, &max, |max| max.record(1));
        clock::set(20);
        max.record(5);
        late.join().unwrap();
        assert_eq!((max.max(), max.lifetime_max()), (Some(5), Some(9)));
    });
}

fn quota(limit: u64) -> Arc<Quota> {
    Arc::new(Quota::new(limit, Shape::new(WINDOW, 2).unwrap()))
}

fn take(quota: &Quota) -> bool {
    quota.take(1, 0, |_, _| clock::get()).is_ok()
}

#[test]
fn of_two_who_want_the_last_permit_exactly_one_gets_it() {
    // In the open bucket, in the next, and in one each.
    for times in [[0, 0], [10, 10], [0, 10]] {
        model(3, move || {
            let quota = quota(2);
            assert!(take(&quota));
            let takers = times.map(|now| at(now, &quota, take));
            let [first, second] = takers.map(|taker| taker.join().unwrap());
            assert_ne!(first, second);
        });
    }
}

#[test]
fn two_buckets_that_open_at_once_share_one_limit() {
    model(3, || {
        let quota = quota(1);
        assert!(take(&quota));
        let takers = [20, 30].map(|now| at(now, &quota, take));
        let [first, second] = takers.map(|taker| taker.join().unwrap());
        assert_ne!(first, second);
        assert_eq!(quota.free(|_| 30), 0);
    });
}

#[test]
fn nobody_is_refused_by_the_floor_of_an_expired_bucket() {
    model(3, || {
        let quota = quota(2);
        assert!(take(&quota) && take(&quota));
        let takers = [20, 20].map(|now| at(now, &quota, take));
        assert_eq!(takers.map(|taker| taker.join().unwrap()), [true; 2]);
    });
}
