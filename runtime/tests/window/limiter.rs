use std::time::{Duration, Instant};

use gmp::window::{ManualClock, RateLimiter, SettingsError, TryAcquireError};

use crate::rolling::overtake;
use crate::{ms, race};

/// A limiter over a second in two buckets.
fn limiter(limit: u64) -> (ManualClock, RateLimiter) {
    let clock = ManualClock::new();
    let limiter = RateLimiter::with_clock(limit, ms(1000), 2, clock.clone());
    (clock, limiter.unwrap())
}

fn limited(millis: u64) -> Result<(), TryAcquireError> {
    let retry_after = ms(millis);
    Err(TryAcquireError::Limited { retry_after })
}

#[test]
fn permits_come_back_when_their_bucket_expires() {
    let (clock, limiter) = limiter(10);
    clock.set(ms(499));
    (0..10).for_each(|_| limiter.try_acquire(1).unwrap());
    assert_eq!(limiter.try_acquire(1), limited(501));
    clock.set(ms(999));
    assert_eq!(limiter.try_acquire(1), limited(1));
    clock.set(ms(1000));
    (0..10).for_each(|_| limiter.try_acquire(1).unwrap());
    assert_eq!(limiter.try_acquire(1), limited(1000));
}

#[test]
fn buckets_start_at_multiples_of_their_width() {
    let (clock, limiter) = limiter(1);
    clock.set(ms(1700));
    limiter.try_acquire(1).unwrap();
    assert_eq!(limiter.try_acquire(1), limited(1500 + 1000 - 1700));
}

#[test]
fn a_refusal_uses_no_permits() {
    let (_, limiter) = limiter(10);
    limiter.try_acquire(8).unwrap();
    assert_eq!(limiter.try_acquire(3), limited(1000));
    assert_eq!(limiter.available(), 2);
    limiter.try_acquire(2).unwrap();
    limiter.try_acquire(0).unwrap();
}

#[test]
fn a_larger_request_is_told_to_wait_for_more_buckets() {
    let (clock, limiter) = limiter(10);
    limiter.try_acquire(4).unwrap();
    clock.set(ms(500));
    limiter.try_acquire(6).unwrap();
    assert_eq!(limiter.try_acquire(4), limited(500));
    assert_eq!(limiter.try_acquire(5), limited(1000));
}

#[test]
fn a_request_above_the_limit_is_an_error_and_not_a_wait() {
    let (_, limiter) = limiter(10);
    let error = limiter.try_acquire(11).unwrap_err();
    assert_eq!(error.retry_after(), None);
    assert_eq!(
        error.to_string(),
        "a request for 11 permits can never fit in a rate limit of 10"
    );
    assert_eq!(limiter.available(), 10);
}

#[test]
fn impossible_settings_are_named() {
    let error = RateLimiter::new(0, ms(1000), 10).unwrap_err();
    assert_eq!(error.to_string(), "`limit` must be at least 1");
    let error = RateLimiter::new(1, ms(0), 10).unwrap_err();
    assert_eq!(error, SettingsError::ZeroWindow);
    let error = RateLimiter::new(1, ms(1000), 0).unwrap_err();
    assert_eq!(error, SettingsError::Buckets(0));
}

#[test]
fn the_largest_limit_holds_while_the_lifetime_count_wraps() {
    let (clock, limiter) = limiter(u64::MAX);
    limiter.try_acquire(3).unwrap();
    for permits in [u64::MAX - 3, 3].repeat(3) {
        clock.advance(ms(500));
        limiter.try_acquire(permits).unwrap();
        assert_eq!(limiter.try_acquire(1), limited(500));
    }
}

#[test]
fn an_endless_window_never_gives_permits_back() {
    let limiter = RateLimiter::new(1, Duration::MAX, 7).unwrap();
    limiter.try_acquire(1).unwrap();
    let wait = limiter.try_acquire(1).unwrap_err().retry_after();
    assert!(wait > Some(Duration::from_secs(100 * 365 * 86_400)));
}

#[test]
fn a_jump_of_the_clock_frees_the_limit_and_no_more() {
    for jump in [1000, 1500, 1_000_000] {
        let (clock, limiter) = limiter(10);
        limiter.try_acquire(10).unwrap();
        clock.advance(ms(jump));
        assert_eq!(limiter.available(), 10);
    }
}

#[test]
fn a_clock_that_steps_back_frees_nothing_and_loses_no_count() {
    let (clock, limiter) = limiter(2);
    clock.set(ms(5000));
    limiter.try_acquire(1).unwrap();
    clock.set(ms(0));
    limiter.try_acquire(1).unwrap();
    clock.set(ms(5999));
    assert_eq!(limiter.try_acquire(1), limited(1));
}

#[test]
fn a_caller_that_read_the_clock_a_window_ago_never_resets_a_newer_bucket() {
    for buckets in [1, 10] {
        let build = |clock| RateLimiter::with_clock(5, ms(200), buckets, clock).unwrap();
        let late = |limiter: &RateLimiter| assert!(limiter.try_acquire(1).is_err());
        let limiter = overtake(ms(200), build, late, |l| l.try_acquire(5).unwrap());
        assert_eq!(limiter.available(), 0);
    }
}

#[test]
fn eight_threads_get_exactly_the_limit_in_each_window() {
    let (clock, limiter) = limiter(5000);
    for _ in 0..10 {
        let passes = |_| (0..1000).filter(|_| limiter.try_acquire(1).is_ok()).count();
        assert_eq!(race(8, passes).iter().sum::<usize>(), 5000);
        clock.advance(ms(1000));
    }
}

#[test]
fn on_the_real_clock_each_window_admits_the_limit_at_most() {
    let start = Instant::now();
    let limiter = RateLimiter::new(100, ms(40), 2).unwrap();
    race(4, |_| {
        for _ in 0..100 {
            while limiter.try_acquire(1).is_err() {
                assert!(start.elapsed() < crate::support::HANG, "it never refilled");
                std::thread::yield_now();
            }
        }
    });
    assert!(start.elapsed() >= 3 * ms(40), "400 passed in three windows");
}
