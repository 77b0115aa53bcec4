//! The task cell: wake, completion, abort and the handle's drop, racing each other.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use gmp_scheduler::JoinHandle;
use gmp_scheduler::internals::turn;
use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::Relaxed;

use crate::host::{Count, Runtime, Token, WakerSlot, join, thread};
use crate::support::model;

fn run_dry(runtime: &Runtime) {
    while turn(runtime) {}
}

fn runner(runtime: &Runtime) -> loom::thread::JoinHandle<()> {
    let runtime = runtime.clone();
    thread(move || run_dry(&runtime))
}

/// A task that parks once, and whose future and output each count their drop.
struct Subject {
    runtime: Runtime,
    slot: WakerSlot,
    futures: Count,
    made: Count,
    outputs: Count,
}

impl Subject {
    fn spawn() -> (Self, JoinHandle<Token>) {
        let subject = Self {
            runtime: Runtime::manual(),
            slot: WakerSlot::default(),
            futures: Count::default(),
            made: Count::default(),
            outputs: Count::default(),
        };
        let (suspend, token) = (subject.slot.suspend(), subject.futures.token());
        let (made, outputs) = (subject.made.clone(), subject.outputs.clone());
        let task = subject.runtime.spawn(async move {
            let _token = token;
            suspend.await;
            made.bump();
            outputs.token()
        });
        (subject, task)
    }

    fn parked() -> (Self, JoinHandle<Token>, Waker) {
        let (subject, task) = Self::spawn();
        run_dry(&subject.runtime);
        let waker = subject.slot.take();
        (subject, task, waker)
    }

    /// Checks that the task has ended without the help of shutdown.
    fn assert_all_dropped_once(self) {
        assert_eq!(self.futures.get(), 1);
        assert_eq!(self.outputs.get(), self.made.get());
        self.runtime.finish();
    }
}

#[test]
fn a_wake_races_the_park() {
    model(3, || {
        let (subject, task) = Subject::spawn();
        let runner = runner(&subject.runtime);
        subject.slot.take().wake();
        run_dry(&subject.runtime);
        runner.join().unwrap();
        assert!(task.is_finished());
        drop(join(task).unwrap());
        subject.assert_all_dropped_once();
    });
}

/// The second wake finds the task queued, running or parked again. Its write must be seen anyway.
#[test]
fn the_next_poll_sees_every_wakers_writes() {
    model(3, || {
        let (runtime, slot) = (Runtime::manual(), WakerSlot::default());
        let flags = Arc::new([AtomicBool::new(false), AtomicBool::new(false)]);
        let (suspend, seen) = (slot.suspend(), flags.clone());
        let task = runtime.spawn(async move {
            suspend.await;
            let all_set = || seen.iter().all(|flag| flag.load(Relaxed));
            poll_fn(|_| {
                if all_set() {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            })
            .await;
        });
        run_dry(&runtime);
        let waker = slot.take();
        let (other_waker, other_flags) = (waker.clone(), flags.clone());
        let other = thread(move || {
            other_flags[0].store(true, Relaxed);
            other_waker.wake_by_ref();
        });
        flags[1].store(true, Relaxed);
        waker.wake_by_ref();
        waker.wake();
        run_dry(&runtime);
        other.join().unwrap();
        run_dry(&runtime);
        assert!(task.is_finished());
        runtime.finish();
    });
}

#[test]
fn completion_races_the_join() {
    model(3, || {
        let (subject, mut task, waker) = Subject::parked();
        waker.wake();
        let runner = runner(&subject.runtime);
        // The joiner changes its waker on the way.
        match Pin::new(&mut task).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => drop((output.unwrap(), task)),
            Poll::Pending => drop(join(task).unwrap()),
        }
        runner.join().unwrap();
        subject.assert_all_dropped_once();
    });
}

#[test]
fn completion_races_the_drop_of_the_handle_and_the_last_waker() {
    model(3, || {
        let (subject, mut task, waker) = Subject::parked();
        let noop = &mut Context::from_waker(Waker::noop());
        assert!(task.poll_finished(noop).is_pending());
        waker.wake_by_ref();
        let (runner, late_waker) = (runner(&subject.runtime), thread(|| waker.wake()));
        drop(task);
        runner.join().unwrap();
        late_waker.join().unwrap();
        assert_eq!(subject.made.get(), 1);
        subject.assert_all_dropped_once();
    });
}

/// With the roles the other way round, loom also tries the orders in which the task finishes first.
#[test]
fn another_thread_joins_or_drops_the_handle_of_a_finishing_task() {
    for finish_with in [drop, |task| drop(join(task).unwrap())] {
        model(3, move || {
            let (subject, task, waker) = Subject::parked();
            waker.wake();
            let owner = thread(move || finish_with(task));
            run_dry(&subject.runtime);
            owner.join().unwrap();
            subject.assert_all_dropped_once();
        });
    }
}

#[test]
fn an_abort_races_the_first_poll() {
    model(3, || {
        let (subject, task) = Subject::spawn();
        let runner = runner(&subject.runtime);
        task.abort();
        run_dry(&subject.runtime);
        runner.join().unwrap();
        assert!(task.is_finished());
        assert!(join(task).is_err_and(|error| error.is_cancelled()));
        subject.assert_all_dropped_once();
    });
}

#[test]
fn abort_wake_completion_and_handle_drop_all_race() {
    model(3, || {
        let (subject, task, waker) = Subject::parked();
        let (abort, runtime) = (task.abort_handle(), subject.runtime.clone());
        let waker = thread(move || {
            waker.wake();
            run_dry(&runtime);
        });
        let aborter = thread(move || abort.abort());
        drop(task);
        waker.join().unwrap();
        aborter.join().unwrap();
        run_dry(&subject.runtime);
        subject.assert_all_dropped_once();
    });
}
