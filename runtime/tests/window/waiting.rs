//! `RateLimiter::acquire`, mostly on the runtime's paused clock.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use futures::FutureExt;
use gmp::task::JoinHandle;
use gmp::time::{self, Instant, sleep, timeout};
use gmp::window::{RateLimiter, RollingCounter};

use crate::ms;
use crate::support::{Count, watchdog};

/// Runs `test` with a paused clock, at 1 P and at several.
fn paused(test: impl AsyncFn() + Send + 'static) {
    watchdog(move || {
        for procs in [1, 4] {
            let runtime = gmp::runtime::Builder::new().procs(procs).build().unwrap();
            runtime.block_on(async {
                time::pause();
                test().await;
            });
        }
    });
}

/// Ten permits a minute, all just taken.
fn exhausted() -> Arc<RateLimiter> {
    let limiter = RateLimiter::new(10, ms(60_000), 10).unwrap();
    limiter.try_acquire(10).unwrap();
    Arc::new(limiter)
}

/// Puts a task in the line, which gives the whole seconds from `start` to its being served.
async fn join_line(limiter: &Arc<RateLimiter>, permits: u64, start: Instant) -> JoinHandle<u64> {
    let limiter = Arc::clone(limiter);
    let waiter = gmp::spawn(async move {
        limiter.acquire(permits).await.unwrap();
        start.elapsed().as_secs()
    });
    sleep(ms(1)).await;
    waiter
}

#[gmp::test(start_paused = true)]
async fn windows_follow_a_paused_clock_from_any_thread() {
    let hits = RollingCounter::new(ms(3_600_000), 10).unwrap();
    hits.add(1);
    time::advance(ms(3_599_999)).await;
    assert_eq!(hits.sum(), 1);
    time::advance(ms(1)).await;
    assert_eq!(std::thread::spawn(move || hits.sum()).join().unwrap(), 0);
}

#[gmp::test]
async fn a_limiter_made_before_the_pause_follows_it_too() {
    let limiter = exhausted();
    time::pause();
    time::advance(ms(60_000)).await;
    assert_eq!(limiter.available(), 10);
}

#[test]
fn waiters_are_served_in_order_as_soon_as_there_is_room() {
    paused(async || {
        let (limiter, start) = (exhausted(), Instant::now());
        let mut waiters = Vec::new();
        for permits in [4, 6, 1, 10, 1] {
            waiters.push(join_line(&limiter, permits, start).await);
        }
        let served = futures::future::try_join_all(waiters).await.unwrap();
        assert_eq!(served, [60, 60, 120, 180, 240]);
    });
}

#[test]
fn a_stream_of_small_requests_does_not_starve_a_large_one() {
    paused(async || {
        let limiter = Arc::new(RateLimiter::new(10, ms(10_000), 10).unwrap());
        let start = Instant::now();
        for _ in 0..10 {
            limiter.try_acquire(1).unwrap();
            sleep(ms(1000)).await;
        }
        let large = join_line(&limiter, 10, start).await;
        while start.elapsed() < ms(25_000) {
            assert!(limiter.try_acquire(1).is_err());
            sleep(ms(250)).await;
        }
        assert_eq!(large.await.unwrap(), 19);
    });
}

#[test]
fn a_refusal_counts_the_line_in_its_advice() {
    paused(async || {
        let (limiter, start) = (exhausted(), Instant::now());
        for _ in 0..3 {
            drop(join_line(&limiter, 7, start).await);
        }
        let wait = limiter.try_acquire(1).unwrap_err().retry_after().unwrap();
        assert_eq!(start.elapsed() + wait, ms(180_000));
    });
}

#[test]
fn a_waiter_that_gives_up_takes_nothing_and_blocks_nobody() {
    paused(async || {
        let (limiter, start) = (exhausted(), Instant::now());
        let first = join_line(&limiter, 10, start).await;
        timeout(ms(1000), limiter.acquire(10)).await.unwrap_err();
        let last = join_line(&limiter, 3, start).await;
        first.abort();
        assert_eq!(last.await.unwrap(), 60);
        assert_eq!(limiter.available(), 7);
    });
}

#[test]
fn a_new_bucket_wakes_only_the_waiters_that_it_can_serve() {
    const WAITERS: usize = 500;
    paused(async || {
        let (limiter, polls) = (exhausted(), Count::default());
        let waiters = (0..WAITERS).map(|_| {
            let (limiter, polls) = (limiter.clone(), polls.clone());
            gmp::spawn(async move {
                let mut acquire = pin!(limiter.acquire(1));
                let counted = poll_fn(|cx| {
                    polls.bump();
                    acquire.poll_unpin(cx)
                });
                counted.await.unwrap();
            })
        });
        futures::future::try_join_all(waiters).await.unwrap();
        // To join the line, to reach its head, and at most once for the timer.
        assert!(polls.get() <= 3 * WAITERS, "{} polls", polls.get());
    });
}

#[test]
fn a_request_above_the_limit_fails_without_joining_the_line() {
    paused(async || {
        let limiter = exhausted();
        drop(join_line(&limiter, 1, Instant::now()).await);
        let error = limiter.acquire(11).now_or_never().unwrap().unwrap_err();
        assert_eq!((error.permits, error.limit), (11, 10));
    });
}

#[test]
fn a_plain_thread_can_wait_on_the_real_clock() {
    watchdog(|| {
        let start = std::time::Instant::now();
        let limiter = RateLimiter::new(2, ms(30), 3).unwrap();
        (0..5).for_each(|_| gmp::block_on(limiter.acquire(1)).unwrap());
        assert!(start.elapsed() >= ms(60), "five passed in two windows");
    });
}
