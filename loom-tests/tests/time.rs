//! Timers: the M that sleeps by them, an entry's races with its shard, the paused clock, and
//! a thread that lets it go while it sleeps.

extern crate gmp_loom as gmp_scheduler;

#[allow(dead_code, reason = "channels use the rest")]
#[path = "../../runtime/src/lock.rs"]
mod lock;
#[path = "../../runtime/src/park/signal.rs"]
mod signal;
mod support;

#[path = "../../runtime/src/time"]
#[allow(dead_code, reason = "the models do not need every operation")]
mod time {
    pub mod alarm;
    pub mod clock;
    pub mod shard;
    pub mod wheel;

    pub(crate) use clock::Clock;
}

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Wake, Waker};

use gmp_scheduler::primitives::{Condvar, Mutex};
use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::thread;
use signal::Signal;
use support::model;
use time::alarm::Alarm;
use time::clock::Clock;
use time::shard::{Entry, Orphans, Shard, Status};
use time::wheel::{NEVER, Tick};

/// The kernel's side of a wait. One that is never interrupted is a deadlock, which loom reports.
#[derive(Default)]
struct Poller {
    interrupted: Mutex<bool>,
    changed: Condvar,
}

impl Poller {
    fn with_alarm() -> (Arc<Self>, Arc<Alarm>) {
        let poller = Arc::new(Self::default());
        let rung = Arc::clone(&poller);
        let alarm = Alarm::new(move || {
            *rung.interrupted.lock() = true;
            rung.changed.notify_one();
        });
        (poller, Arc::new(alarm))
    }

    fn wait(&self) {
        let mut interrupted = self.interrupted.lock();
        while !*interrupted {
            interrupted = self.changed.wait(interrupted);
        }
        *interrupted = false;
    }
}

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

impl Wakes {
    fn new() -> (Arc<Self>, Waker) {
        let wakes = Arc::new(Self::default());
        (Arc::clone(&wakes), wakes.into())
    }

    /// How often it was woken. Every waker must be gone: none leaked, and none dropped twice.
    fn total(self: Arc<Self>) -> usize {
        let wakes = Arc::into_inner(self).expect("a waker was leaked");
        wakes.0.load(Relaxed)
    }
}

fn open_shard(alarm: &Arc<Alarm>) -> &'static Shard {
    let shard = Shard::leak();
    shard.open(Arc::clone(alarm));
    shard
}

fn armed(shard: &'static Shard, deadline: Tick, waker: &Waker) -> Pin<Box<Entry>> {
    let mut entry = Box::pin(Entry::new());
    entry.as_mut().arm(shard, deadline, waker).unwrap();
    entry
}

/// Sleeps as an idle M does, until it would wake by `deadline`.
fn sleep_until_set_for(deadline: Tick, poller: &Poller, alarm: &Alarm, shard: &Shard) {
    let in_time = |until| {
        if until > deadline {
            poller.wait();
        }
        until <= deadline
    };
    while !alarm.sleep(|| shard.floor(), in_time) {}
}

/// Fires what is due at `now`, on another thread.
fn fire(shard: &'static Shard, now: Tick) -> thread::JoinHandle<()> {
    thread::spawn(move || std::iter::from_fn(|| shard.fire_next(now)).for_each(Waker::wake))
}

#[test]
fn an_m_going_to_sleep_never_misses_an_earlier_timer() {
    for later in [NEVER, 100] {
        model(3, move || {
            let (poller, alarm) = Poller::with_alarm();
            let shard = open_shard(&alarm);
            let _later = armed(shard, later, Waker::noop());
            let m = thread::spawn(move || sleep_until_set_for(10, &poller, &alarm, shard));
            let _earlier = armed(shard, 10, Waker::noop());
            m.join().unwrap();
        });
    }
}

#[test]
fn an_m_going_to_sleep_never_misses_a_timer_reset_to_earlier() {
    model(3, || {
        let (poller, alarm) = Poller::with_alarm();
        let shard = open_shard(&alarm);
        let mut entry = armed(shard, 100, Waker::noop());
        let m = thread::spawn(move || sleep_until_set_for(10, &poller, &alarm, shard));
        entry.as_mut().reset(10);
        m.join().unwrap();
    });
}

#[test]
fn a_timer_cancelled_as_it_fires_gives_up_its_waker_once() {
    model(3, || {
        let shard = open_shard(&Poller::with_alarm().1);
        let (wakes, waker) = Wakes::new();
        let (neighbour_wakes, neighbour_waker) = Wakes::new();
        let entry = armed(shard, 100, &waker);
        let neighbour = armed(shard, 101, &neighbour_waker);
        let m = fire(shard, 200);
        drop((entry, waker, neighbour_waker));
        m.join().unwrap();
        assert!(wakes.total() <= 1);
        assert_eq!(neighbour.status(), Status::Fired);
        assert_eq!(neighbour_wakes.total(), 1);
    });
}

#[test]
fn a_timer_polled_with_a_new_waker_is_ready_or_wakes_that_one() {
    model(3, || {
        let shard = open_shard(&Poller::with_alarm().1);
        let (old_wakes, old) = Wakes::new();
        let (new_wakes, new) = Wakes::new();
        let mut entry = armed(shard, 10, &old);
        let m = fire(shard, 10);
        let status = entry.as_mut().watch(&new);
        m.join().unwrap();
        drop((old, new));
        let woken = (status, old_wakes.total(), new_wakes.total());
        assert!(matches!(
            woken,
            (Status::Fired, 1, 0) | (Status::Armed, 0, 1)
        ));
    });
}

#[test]
fn a_timer_reset_as_it_fires_waits_for_its_new_deadline() {
    model(3, || {
        let shard = open_shard(&Poller::with_alarm().1);
        let mut entry = armed(shard, 10, Waker::noop());
        let m = fire(shard, 10);
        entry.as_mut().reset(20);
        let mut shard = shard;
        if entry.status() == Status::Idle {
            // The task has moved to another P, so no lock orders this after the firing.
            shard = open_shard(&Poller::with_alarm().1);
            entry.as_mut().arm(shard, 20, Waker::noop()).unwrap();
        }
        m.join().unwrap();
        assert_eq!(entry.status(), Status::Armed);
        assert!(shard.fire_next(19).is_none());
        assert!(shard.fire_next(20).is_some());
    });
}

#[test]
fn a_timer_armed_as_its_runtime_shuts_down_is_refused_or_woken() {
    model(3, || {
        let shard = open_shard(&Poller::with_alarm().1);
        let closer = thread::spawn(move || shard.close(Orphans::Disarm).len());
        let mut entry = Box::pin(Entry::new());
        let accepted = entry.as_mut().arm(shard, 10, Waker::noop()).is_ok();
        assert_eq!(closer.join().unwrap(), usize::from(accepted));
        assert_eq!(entry.status(), Status::Idle);
    });
}

/// A task starts a job and waits for it. The job wakes the task, which goes on running.
#[test]
fn a_paused_clock_does_not_jump_while_work_changes_hands() {
    model(3, || {
        let clock = Arc::new(Clock::new(|| 0, Poller::with_alarm().1));
        clock.pause().unwrap();
        let task_is_running = Arc::new(AtomicBool::new(true));
        let work = thread::spawn({
            let (clock, task_is_running) = (Arc::clone(&clock), Arc::clone(&task_is_running));
            move || {
                let job = clock.hold();
                task_is_running.store(false, Release);
                task_is_running.store(true, Release);
                drop(job);
            }
        });
        clock.jump(|| !task_is_running.load(Acquire), || 10);
        work.join().unwrap();
        assert_eq!(clock.now(), 0);
    });
}

#[test]
fn a_clock_paused_as_the_last_job_ends_still_jumps() {
    model(3, || {
        let (poller, alarm) = Poller::with_alarm();
        let clock = Arc::new(Clock::new(|| 0, alarm));
        let hold = clock.hold();
        let job = thread::spawn(move || drop(hold));
        clock.pause().unwrap();
        while clock.now() == 0 {
            poller.wait();
            clock.jump(|| true, || 10);
        }
        job.join().unwrap();
    });
}

#[test]
fn a_paused_clock_jumps_when_the_last_task_and_job_end_together() {
    model(3, || {
        let (poller, alarm) = Poller::with_alarm();
        let clock = Arc::new(Clock::new(|| 0, alarm));
        clock.pause().unwrap();
        let task_is_running = Arc::new(AtomicBool::new(true));
        let hold = clock.hold();
        let job = thread::spawn(move || drop(hold));
        let m = thread::spawn({
            let (clock, task_is_running) = (Arc::clone(&clock), Arc::clone(&task_is_running));
            move || {
                task_is_running.store(false, Release);
                clock.suggest_jump();
            }
        });
        while clock.now() == 0 {
            poller.wait();
            clock.jump(|| !task_is_running.load(Acquire), || 10);
        }
        job.join().unwrap();
        m.join().unwrap();
    });
}

#[test]
fn a_sleeping_thread_sees_what_each_of_its_wakers_wrote() {
    model(3, || {
        let signal = Arc::<Signal>::default();
        let done = Arc::new([(); 2].map(|()| AtomicBool::new(false)));
        let wakers = [0, 1].map(|number| {
            let (signal, done) = (Arc::clone(&signal), Arc::clone(&done));
            thread::spawn(move || {
                done[number].store(true, Relaxed);
                signal.wake();
            })
        });
        while !done.iter().all(|done| done.load(Relaxed)) {
            if !signal.is_woken() {
                signal.sleep(None, None);
            }
            signal.take();
        }
        wakers.into_iter().for_each(|waker| waker.join().unwrap());
    });
}

/// A future that still has the waker of an earlier call may only look, as tokio's `oneshot` does.
#[test]
fn a_wake_that_comes_as_a_thread_begins_its_next_wait_is_not_lost() {
    model(3, || {
        let (signal, done) = (Arc::<Signal>::default(), Arc::new(AtomicBool::new(false)));
        let waker = thread::spawn({
            let (signal, done) = (Arc::clone(&signal), Arc::clone(&done));
            move || {
                done.store(true, Release);
                signal.wake();
            }
        });
        signal.forget();
        while !done.load(Acquire) {
            signal.sleep(None, None);
            signal.take();
        }
        waker.join().unwrap();
    });
}

#[test]
fn a_woken_thread_holds_the_clock_before_any_of_its_wakers_returns() {
    model(3, || {
        let clock = Arc::new(Clock::new(|| 0, Poller::with_alarm().1));
        clock.pause().unwrap();
        let (signal, _hold) = (Arc::<Signal>::default(), clock.hold());
        let wakers = [true, false].map(|jumps| {
            let (signal, clock) = (Arc::clone(&signal), Arc::clone(&clock));
            thread::spawn(move || {
                signal.wake();
                if jumps {
                    clock.jump(|| true, || 10);
                }
            })
        });
        signal.sleep(None, Some(&clock));
        wakers.into_iter().for_each(|waker| waker.join().unwrap());
        assert_eq!(clock.now(), 0);
    });
}
