//! Models of the pools' engine. A keep-alive of zero makes a thread's expiry an event of the model.

extern crate gmp_loom as gmp_scheduler;

#[allow(dead_code, unused_imports, reason = "the models use part of it")]
#[path = "../../runtime/src/pool/engine/mod.rs"]
mod engine;
#[path = "../../runtime/src/park/spin.rs"]
mod park;
mod support;

use std::future::poll_fn;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use engine::{Ending, Engine, Growth, Host, Limits, Refusal, Ticket, UNBOUNDED, Worker};
use loom::sync::mpsc;
use loom::thread;

type Job = Box<dyn FnOnce() + Send>;

impl engine::Job for Job {
    type Guard = Arc<()>;
}

#[derive(Clone)]
struct Pool(Arc<Inside>);

struct Inside {
    engine: Engine<Job>,
    /// Not loom's, so that it orders nothing.
    endings: AtomicUsize,
    /// How many jobs have run under a guard.
    guarded: AtomicUsize,
    /// The next thread is to be refused.
    refuse: AtomicBool,
    /// What the next thread does before it looks for a job.
    start_hook: Mutex<Option<Job>>,
    /// What a thread does after the next job is counted as finished.
    after_finish: Mutex<Option<Job>>,
}

impl Host for Pool {
    fn start_thread(&self) -> io::Result<()> {
        if self.0.refuse.swap(false, Relaxed) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let pool = self.clone();
        let start_hook = self.0.start_hook.lock().unwrap().take();
        thread::spawn(move || {
            if let Some(hook) = start_hook {
                pool.engine().warm_up(&pool, hook);
            }
            let mut worker = Worker::new();
            while let Some(job) = pool.engine().next(&mut worker, &pool) {
                let guarded = usize::from(worker.guard().is_some());
                pool.0.guarded.fetch_add(guarded, Relaxed);
                job();
                pool.engine().finish();
                let after_finish = pool.0.after_finish.lock().unwrap().take();
                after_finish.into_iter().for_each(|code| code());
            }
            pool.end(pool.engine().exit());
        });
        Ok(())
    }
}

impl Pool {
    fn new(limits: Limits) -> Self {
        Self(Arc::new(Inside {
            engine: Engine::new(limits),
            endings: AtomicUsize::new(0),
            guarded: AtomicUsize::new(0),
            refuse: AtomicBool::new(false),
            start_hook: Mutex::new(None),
            after_finish: Mutex::new(None),
        }))
    }

    fn engine(&self) -> &Engine<Job> {
        &self.0.engine
    }

    fn submit(&self, job: impl FnOnce() + Send + 'static) -> Result<Ticket, Refusal> {
        let seat = self.engine().admit(false, self)?;
        let ticket = seat.ticket();
        seat.fill(Box::new(job), self);
        Ok(ticket)
    }

    /// Submits a job that says when it has run.
    fn submit_signal(&self) -> mpsc::Receiver<()> {
        let (ran, signal) = mpsc::channel();
        self.submit(move || ran.send(()).unwrap()).unwrap();
        signal
    }

    /// Submits a job that needs a later one to run beside it, and then that one.
    fn run_two_at_once(&self) {
        let (meet, met) = mpsc::channel();
        let (ran, signal) = mpsc::channel();
        let first = move || {
            met.recv().unwrap();
            ran.send(()).unwrap();
        };
        self.submit(first).unwrap();
        self.submit(move || meet.send(()).unwrap()).unwrap();
        signal.recv().unwrap()
    }

    fn end(&self, ending: Ending) {
        if ending == Ending::Yours {
            self.0.endings.fetch_add(1, Relaxed);
            self.engine().terminate();
        }
    }

    /// Shuts down and waits. Returns how many jobs ran.
    fn close(&self) -> u64 {
        self.end(self.engine().shutdown());
        assert!(self.engine().await_end(None, false));
        let census = self.engine().census();
        assert_eq!((census.threads, census.active, census.queued), (0, 0, 0));
        assert_eq!(self.0.endings.load(Relaxed), 1);
        census.finished
    }
}

const fn limits(core: usize, max: usize, growth: Growth) -> Limits {
    Limits {
        core,
        max,
        capacity: UNBOUNDED,
        keep_alive: Duration::ZERO,
        core_times_out: false,
        growth,
    }
}

const ONE_THREAD: Limits = limits(1, 1, Growth::AfterQueue);

#[test]
fn a_job_queued_as_the_last_thread_expires_still_runs() {
    for growth in [Growth::AfterQueue, Growth::BeforeQueue, Growth::OneByOne] {
        support::model(2, move || {
            let pool = Pool::new(limits(0, 1, growth));
            pool.submit(|| ()).unwrap();
            pool.submit_signal().recv().unwrap();
            assert_eq!(pool.close(), 2);
        });
    }
}

#[test]
fn a_job_that_races_shutdown_is_run_or_refused() {
    support::model(3, || {
        let pool = Pool::new(ONE_THREAD);
        let submitter = pool.clone();
        let accepted =
            thread::spawn(move || (0..2).filter(|_| submitter.submit(|| ()).is_ok()).count());
        let ran = pool.close();
        assert_eq!(ran, accepted.join().unwrap() as u64);
    });
}

#[test]
fn a_job_is_run_or_cancelled_or_drained_but_only_one_of_them() {
    support::model(2, || {
        let pool = Pool::new(ONE_THREAD);
        let tickets = [(); 3].map(|()| pool.submit(|| ()).unwrap());
        let canceller = pool.clone();
        let cancelled = thread::spawn(move || canceller.engine().remove(tickets[1]).is_some());
        pool.end(pool.engine().shutdown());
        let drained = pool.engine().drain().len() as u64;
        let cancelled = u64::from(cancelled.join().unwrap());
        assert_eq!(pool.close() + cancelled + drained, 3);
    });
}

#[test]
fn no_thread_sleeps_while_a_job_waits() {
    support::model(2, || {
        let pool = Pool::new(limits(2, 2, Growth::AfterQueue));
        while pool.engine().prestart(&pool).unwrap() {}
        pool.run_two_at_once();
        assert_eq!(pool.close(), 2);
    });
}

#[test]
fn a_thread_that_is_slow_to_start_holds_up_no_job() {
    support::model(2, || {
        let pool = Pool::new(limits(2, 2, Growth::AfterQueue));
        let (release, released) = mpsc::channel();
        pool.engine().prestart(&pool).unwrap();
        *pool.0.start_hook.lock().unwrap() = Some(Box::new(move || released.recv().unwrap()));
        pool.engine().prestart(&pool).unwrap();
        pool.submit_signal().recv().unwrap();
        release.send(()).unwrap();
        assert_eq!(pool.close(), 1);
    });
}

#[test]
fn a_scaling_pool_with_an_idle_thread_still_grows_for_a_second_job() {
    for growth in [Growth::BeforeQueue, Growth::OneByOne] {
        support::model(3, move || {
            let pool = Pool::new(limits(1, 2, growth));
            pool.engine().prestart(&pool).unwrap();
            pool.run_two_at_once();
            assert_eq!(pool.close(), 2);
        });
    }
}

#[test]
fn a_thread_that_is_one_too_many_strands_no_job() {
    support::model(2, || {
        let pool = Pool::new(limits(2, 2, Growth::AfterQueue));
        while pool.engine().prestart(&pool).unwrap() {}
        let shrink = |_| Ok::<_, ()>(ONE_THREAD);
        pool.engine().reconfigure(&pool, shrink).unwrap();
        pool.submit_signal().recv().unwrap();
        assert_eq!(pool.close(), 1);
    });
}

#[test]
fn a_waiter_for_room_is_woken_by_the_job_that_makes_it() {
    support::model(3, || {
        let pool = Pool::new(Limits {
            capacity: 0,
            ..ONE_THREAD
        });
        pool.submit(|| ()).unwrap();
        loom::future::block_on(poll_fn(|cx| {
            let mut waker = Some(cx.waker().clone());
            match pool.engine().admit_or_wait(&mut waker, &pool) {
                Ok(seat) => seat.fill(Box::new(|| ()), &pool),
                Err(_) => return Poll::Pending,
            }
            Poll::Ready(())
        }));
        assert_eq!(pool.close(), 2);
    });
}

#[test]
fn a_pool_recovers_from_threads_that_the_system_refuses() {
    support::model(2, || {
        let pool = Pool::new(limits(2, 2, Growth::AfterQueue));
        pool.0.refuse.store(true, Relaxed);
        assert!(matches!(pool.submit(|| ()), Err(Refusal::NoThread(_))));
        pool.submit(|| ()).unwrap();
        pool.0.refuse.store(true, Relaxed);
        pool.submit_signal().recv().unwrap();
        pool.run_two_at_once();
        assert_eq!((pool.close(), pool.engine().census().failed_starts), (4, 2));
    });
}

#[test]
fn each_running_job_has_a_guard_and_none_outlasts_the_jobs() {
    support::model(2, || {
        let pool = Pool::new(limits(2, 2, Growth::AfterQueue));
        let guard = Arc::new(());
        for _ in 0..4 {
            let mut seat = pool.engine().admit(false, &pool).unwrap();
            seat.guard_with(|| guard.clone());
            seat.fill(Box::new(|| ()), &pool);
        }
        assert_eq!((pool.close(), pool.0.guarded.load(Relaxed)), (4, 4));
        assert_eq!(Arc::strong_count(&guard), 1);
    });
}

#[test]
fn a_job_admitted_for_a_thread_that_is_then_detained_gets_another() {
    for growth in [Growth::AfterQueue, Growth::BeforeQueue] {
        support::model(2, move || {
            let mut limits = limits(1, 2, growth);
            limits.capacity = 0;
            let pool = Pool::new(limits);
            let (meet, met) = mpsc::channel();
            let (freed, is_free) = mpsc::channel();
            let own = pool.clone();
            let (ended, has_ended) = mpsc::channel();
            *pool.0.after_finish.lock().unwrap() = Some(Box::new(move || {
                freed.send(()).unwrap();
                own.engine().detain(&own);
                met.recv().unwrap();
                own.engine().release();
                ended.send(()).unwrap();
            }));
            pool.submit(|| ()).unwrap();
            is_free.recv().unwrap();
            pool.submit(move || meet.send(()).unwrap()).unwrap();
            has_ended.recv().unwrap();
            assert_eq!(pool.close(), 2);
        });
    }
}
