use std::future::{pending, ready};
use std::io;
use std::pin::pin;
use std::task::Poll;

use gmp::time::{Duration, Instant, sleep, timeout, timeout_at};

use crate::support::Count;
use crate::{HOUR, everywhere, ms, paused_runtime, poll_once, runtime};

#[test]
fn the_first_to_finish_wins_and_a_tie_goes_to_the_ready_future() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        assert!(timeout(ms(20), sleep(ms(10))).await.is_ok());
        assert_eq!(start.elapsed(), ms(10));
        assert!(timeout_at(start + ms(30), sleep(HOUR)).await.is_err());
        assert_eq!(start.elapsed(), ms(30));
        assert_eq!(timeout(Duration::ZERO, ready(7)).await, Ok(7));
        assert_eq!(timeout_at(start, ready(7)).await, Ok(7));
        assert!(timeout(ms(10), sleep(ms(10))).await.is_ok());
    });
}

#[test]
fn a_timeout_is_never_early() {
    everywhere(runtime, || async {
        for length in [1, 100_000, 1_500_000].map(Duration::from_nanos) {
            let start = std::time::Instant::now();
            assert!(timeout(length, pending::<()>()).await.is_err());
            assert!(start.elapsed() >= length);
        }
    });
}

#[test]
fn an_expired_timeout_fails_at_its_first_poll() {
    everywhere(runtime, || async {
        let zero = pin!(timeout(Duration::ZERO, pending::<()>()));
        assert!(matches!(poll_once(zero), Poll::Ready(Err(_))));
        let past = pin!(timeout_at(Instant::now(), pending::<()>()));
        assert!(matches!(poll_once(past), Poll::Ready(Err(_))));
    });
}

#[test]
fn a_future_that_uses_up_every_budget_still_times_out() {
    everywhere(runtime, || async {
        for length in [Duration::ZERO, ms(2)] {
            let greedy = async {
                loop {
                    gmp::task::consume_budget().await;
                }
            };
            assert!(timeout(length, greedy).await.is_err());
        }
    });
}

#[test]
fn a_future_that_times_out_is_dropped() {
    everywhere(paused_runtime, || async {
        let drops = Count::default();
        let token = drops.token();
        let holding = async move {
            let _token = token;
            pending::<()>().await;
        };
        let error = io::Error::from(timeout(ms(1), holding).await.unwrap_err());
        assert_eq!(drops.get(), 1);
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
        assert_eq!(error.to_string(), "deadline has elapsed");
    });
}

#[test]
fn the_timed_future_can_be_reached_and_taken_back() {
    let mut timed = timeout(HOUR, ready(1));
    *timed.get_mut() = ready(2);
    assert_eq!(timed.get_ref().clone().into_inner(), 2);
    assert_eq!(timed.into_inner().into_inner(), 2);
}
