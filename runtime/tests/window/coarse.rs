use std::time::{Instant, SystemTime};

use gmp::window::{CoarseClock, RollingCounter};

use crate::ms;
use crate::support::eventually;

#[test]
fn it_never_goes_back_or_runs_ahead() {
    let mut last = CoarseClock::instant();
    for _ in 0..100_000 {
        let coarse = CoarseClock::instant();
        assert!(last <= coarse && coarse <= Instant::now());
        last = coarse;
    }
}

#[test]
fn it_moves_with_no_runtime_and_no_thread_of_its_own() {
    let (instant, wall) = (Instant::now(), SystemTime::now());
    eventually("the instant moves", || CoarseClock::instant() > instant);
    eventually("the wall clock moves", || CoarseClock::system_time() > wall);
    assert!(CoarseClock::resolution() <= ms(10));
}

#[test]
fn it_can_drive_a_window() {
    let hits = RollingCounter::with_clock(ms(20), 2, CoarseClock).unwrap();
    hits.add(1);
    eventually("the add expires", || hits.sum() == 0);
}
