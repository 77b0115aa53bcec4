//! Adders, rolling counters and rate limiters, shared by plain threads.
//!
//! The time is for one operation with all threads' operations counted, so perfect scaling halves
//! it from one thread to two.

use std::hint::black_box;
use std::num::NonZeroU32;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use gmp::window::{Adder, CoarseClock, RateLimiter, RollingCounter};
use governor::Quota;

use crate::{Contender, Laps, Metric, Outcome, Params, Target, Workload};

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);
const BUCKETS: usize = 10;

/// A limit for each second that no machine reaches, and the highest that governor can express.
const UNREACHABLE: u32 = 1_000_000_000;

/// This family's workloads.
pub fn workloads() -> Vec<Workload> {
    let contended = |p: Params| p.procs > 1;
    let not_behind = || Metric::time_per_op().target(Target::Times(1.0));
    vec![
        shared("adder", "Each thread adds to one sum {size} times")
            .metric(
                Metric::time_per_op()
                    .target_when(contended, Target::TimesOf("java", 1.0))
                    .target_when(contended, Target::TimesOf("atomic", 3.0)),
            )
            .contender(Contender::subject("gmp", adder))
            .contender(Contender::peer("atomic", atomic))
            .contender(Contender::java("Adders")),
        shared(
            "rolling-counter",
            "Each thread counts {size} events in one window of a second",
        )
        .metric(Metric::time_per_op().target_when(contended, Target::Times(3.0)))
        .contender(Contender::subject("gmp", rolling_counter))
        .contender(Contender::peer("mutex-ring", mutex_ring)),
        shared(
            "limiter-admit",
            "Each thread asks one rate limiter {size} times, and is admitted",
        )
        .metric(not_behind())
        .contender(Contender::subject("gmp", limiter_admits))
        .contender(Contender::peer("governor", governor_admits)),
        shared(
            "limiter-refuse",
            "Each thread asks one rate limiter {size} times, and is refused",
        )
        .metric(not_behind())
        .contender(Contender::subject("gmp", limiter_refuses))
        .contender(Contender::peer("governor", governor_refuses)),
        shared("coarse-clock", "Each thread reads the time {size} times")
            .axis("threads", &[1])
            .metric(Metric::time_per_op())
            .contender(Contender::subject("gmp", |p| {
                read_clock(p, CoarseClock::instant)
            }))
            .contender(Contender::reference("std", |p| read_clock(p, Instant::now))),
    ]
}

fn shared(name: &'static str, about: &'static str) -> Workload {
    Workload::new(name, about, |p| p.procs as u64 * p.size)
        .axis("threads", &[1, 2, 8])
        .sizes(&[1_000_000])
}

/// Times laps in which each thread calls `step` `size` times. A lap's result is how many of the
/// steps returned true, plus the growth of `total`.
fn hammer(p: Params, step: impl Fn() -> bool + Sync, total: impl Fn() -> u64) -> Outcome {
    let run = || (0..p.size).filter(|_| step()).count() as u64;
    let mut laps = Laps::new(p.procs as u64 * p.size);
    while laps.another() {
        let before = total();
        let counted: u64 = thread::scope(|scope| {
            let threads: Vec<_> = (0..p.procs).map(|_| scope.spawn(run)).collect();
            let counts = threads.into_iter().map(|thread| thread.join());
            counts.map(|count| count.expect("a thread failed")).sum()
        });
        laps.finish(counted + total() - before);
    }
    laps.outcome()
}

/// A workload whose result is what `add` did to `total`.
fn count(p: Params, add: impl Fn() + Sync, total: impl Fn() -> u64) -> Outcome {
    let step = || {
        add();
        false
    };
    hammer(p, step, total)
}

/// A workload whose result is how often `holds` did.
fn ask(p: Params, holds: impl Fn() -> bool + Sync) -> Outcome {
    hammer(p, holds, || 0)
}

fn adder(p: Params) -> Outcome {
    let adder = Adder::new();
    count(p, || adder.add(1), || adder.sum() as u64)
}

fn atomic(p: Params) -> Outcome {
    let sum = AtomicU64::new(0);
    count(p, || _ = sum.fetch_add(1, Relaxed), || sum.load(Relaxed))
}

fn rolling_counter(p: Params) -> Outcome {
    let counter = RollingCounter::new(SECOND, BUCKETS).expect("valid settings");
    count(p, || counter.add(1), || counter.total())
}

/// The rolling counter that one would write by hand. It reads the clock outside the lock.
fn mutex_ring(p: Params) -> Outcome {
    struct Ring {
        counts: [u64; BUCKETS],
        newest: usize,
        end: Instant,
        total: u64,
    }
    let width = SECOND / BUCKETS as u32;
    let ring = Mutex::new(Ring {
        counts: [0; BUCKETS],
        newest: 0,
        end: Instant::now() + width,
        total: 0,
    });
    let lock = || ring.lock().expect("no thread panics");
    let add = || {
        let now = Instant::now();
        let ring = &mut *lock();
        while now >= ring.end {
            ring.end += width;
            ring.newest = (ring.newest + 1) % BUCKETS;
            ring.counts[ring.newest] = 0;
        }
        ring.counts[ring.newest] += 1;
        ring.total += 1;
    };
    count(p, add, || lock().total)
}

fn limiter_admits(p: Params) -> Outcome {
    let limiter = RateLimiter::new(UNREACHABLE.into(), SECOND, BUCKETS).expect("valid settings");
    ask(p, || limiter.try_acquire(1).is_ok())
}

fn governor_admits(p: Params) -> Outcome {
    let limit = NonZeroU32::new(UNREACHABLE).expect("not zero");
    let limiter = governor::RateLimiter::direct(Quota::per_second(limit));
    ask(p, || limiter.check().is_ok())
}

fn limiter_refuses(p: Params) -> Outcome {
    let limiter = RateLimiter::new(1, HOUR, BUCKETS).expect("valid settings");
    limiter.try_acquire(1).expect("the first is admitted");
    ask(p, || black_box(limiter.try_acquire(1)).is_err())
}

fn governor_refuses(p: Params) -> Outcome {
    let limiter = governor::RateLimiter::direct(Quota::per_hour(NonZeroU32::MIN));
    limiter.check().expect("the first is admitted");
    ask(p, || black_box(limiter.check()).is_err())
}

fn read_clock(p: Params, now: impl Fn() -> Instant + Sync) -> Outcome {
    let start = now();
    ask(p, || now() >= start)
}
