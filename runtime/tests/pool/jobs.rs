//! A job's handle, the hooks around it, and the figures that it leaves.

use std::cell::RefCell;
use std::task::{Context, Wake, Waker};
use std::time::Duration;
use std::{sync::Arc, thread};

use futures::FutureExt;
use gmp::pool::{JobError, Pool, WhenFull};

use crate::support::{Count, Gate, HANG, eventually, watchdog};
use crate::{Log, close, gated, load, ms, occupy};

struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        panic!("a destructor");
    }
}

#[gmp::test]
async fn errors_pass_through_the_question_mark()
-> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let not_sync = std::cell::Cell::new(7);
    let pool = Pool::fixed("p", 1, 1)?;
    assert_eq!(pool.submit(move || not_sync.get())?.await?, 7);
    Ok(())
}

#[test]
fn one_thread_runs_jobs_in_order() {
    let (pool, ran) = (Pool::fixed("p", 1, 5000).unwrap(), Log::new());
    (0..5000).for_each(|n| drop(pool.submit(ran.writer(n)).unwrap()));
    close(&pool);
    assert_eq!(ran.get(), Vec::from_iter(0..5000));
}

#[test]
fn a_panic_reaches_the_handle_and_spares_the_thread() {
    let pool = Pool::fixed("p", 1, 1).unwrap();
    let error = pool.submit(|| panic!("boom")).unwrap().wait().unwrap_err();
    assert_eq!(error.to_string(), r#"the job panicked with message "boom""#);
    assert_eq!(error.into_panic().downcast_ref(), Some(&"boom"));
    let thread = pool.submit(thread::current).unwrap().wait().unwrap();
    assert_eq!(thread.name(), Some("p-1"));
    assert_eq!((pool.stats().completed, pool.stats().panicked), (2, 1));
}

#[test]
fn cancelling_frees_a_queued_job_at_once_and_leaves_a_running_one() {
    let pool = Pool::fixed("p", 1, 1).unwrap();
    let (gate, dropped) = (Gate::default(), Count::default());
    let (running, token) = (gated(&pool, &gate), dropped.token());
    let queued = pool.submit(move || drop(token)).unwrap();
    gate.await_arrivals(1);
    assert_eq!(
        [queued.cancel(), queued.cancel(), running.cancel()],
        [true, false, false]
    );
    assert_eq!((dropped.get(), load(&pool)), (1, (1, 1, 0)));
    assert!(queued.now_or_never().unwrap().unwrap_err().is_cancelled());
    let next = pool.submit(|| ()).unwrap();
    gate.open();
    assert!(running.wait().is_ok() && next.wait().is_ok());
}

#[test]
fn a_wait_that_times_out_gives_the_handle_back() {
    let (pool, gate) = (Pool::fixed("p", 1, 1).unwrap(), Gate::default());
    let job = gated(&pool, &gate).wait_timeout(ms(2)).unwrap_err();
    assert!(!job.is_finished());
    gate.open();
    job.wait_timeout(Duration::MAX).unwrap().unwrap();
}

#[test]
fn hooks_surround_each_job_and_see_its_panic() {
    let log = Log::new();
    let after = log.clone();
    let pool = (Pool::builder("p").threads(1))
        .on_thread_start(log.writer("start"))
        .before_job(log.writer("before"))
        .after_job(move |panic| match panic.and_then(|it| it.message()) {
            Some("boom") => after.push("after boom"),
            _ => after.push("after"),
        })
        .on_thread_stop(log.writer("stop"))
        .on_terminated(log.writer("terminated"))
        .build()
        .unwrap();
    pool.submit(log.writer("job")).unwrap();
    pool.submit(|| panic!("boom")).unwrap();
    close(&pool);
    pool.shutdown();
    let story = "start, before, job, after, before, after boom, stop, terminated";
    assert_eq!(log.get().join(", "), story);
}

#[test]
fn hooks_that_panic_run_once_and_harm_no_other_job() {
    let (before, after) = (Count::default(), Count::default());
    let calls = after.clone();
    let pool = (Pool::builder("p").threads(1))
        .on_thread_start(|| panic!("start"))
        .before_job(move || assert!(before.bump() > 0))
        .after_job(move |_| panic!("after {}", after.bump()))
        .on_thread_stop(|| panic!("stop"))
        .on_terminated(|| panic!("terminated"))
        .build()
        .unwrap();
    let [first, second] = [1, 2].map(|n| pool.submit(move || n).unwrap());
    close(&pool);
    assert!(first.wait().unwrap_err().is_panic());
    assert_eq!((second.wait().unwrap(), calls.get()), (2, 2));
}

#[test]
fn destructors_and_wakers_that_panic_do_not_stop_the_pool() {
    struct Hostile;
    impl Wake for Hostile {
        fn wake(self: Arc<Self>) {
            panic!("a waker");
        }
    }
    watchdog(|| {
        let pool = Pool::fixed("p", 1, 2).unwrap();
        let (gate, bomb) = (occupy(&pool, 1), Bomb);
        let cancelled = pool.submit(move || drop(bomb)).unwrap();
        assert!(cancelled.cancel());
        assert!(cancelled.wait().unwrap_err().is_panic());

        drop(pool.submit(|| Bomb).unwrap());
        let waker = Waker::from(Arc::new(Hostile));
        let mut job = pool.submit(|| 7).unwrap();
        let mut room = Box::pin(pool.submit_when_free(|| ()));
        assert!(
            job.poll_unpin(&mut Context::from_waker(&waker))
                .is_pending()
        );
        assert!(
            room.poll_unpin(&mut Context::from_waker(&waker))
                .is_pending()
        );
        gate.open();
        close(&pool);
        assert_eq!((job.wait().unwrap(), pool.stats().completed), (7, 3));
    });
}

#[test]
fn jobs_and_the_destructors_of_discarded_ones_can_use_their_pool() {
    struct Reenter(Pool, Count);
    impl Drop for Reenter {
        fn drop(&mut self) {
            let count = self.1.clone();
            self.0.submit_forced(move || count.bump()).unwrap();
        }
    }
    watchdog(|| {
        let pool = Pool::builder("p").threads(1).queue_capacity(1);
        let pool = pool.when_full(WhenFull::DiscardOldest).build().unwrap();
        let (gate, ran) = (occupy(&pool, 1), Count::default());
        for _ in 0..2 {
            let reenter = Reenter(pool.clone(), ran.clone());
            pool.submit(move || drop(reenter)).unwrap();
        }
        gate.open();
        eventually("both have resubmitted", || ran.get() == 2);
    });
}

#[test]
fn a_thread_local_destructor_can_submit_cancel_and_wait() {
    struct AtExit(Pool, Log<bool>);
    impl Drop for AtExit {
        fn drop(&mut self) {
            let gate = occupy(&self.0, 1);
            let [cancelled, kept] = [(); 2].map(|()| self.0.submit(|| ()).unwrap());
            cancelled.cancel();
            gate.open();
            self.1
                .push(matches!(cancelled.wait(), Err(JobError::Cancelled)));
            self.1.push(kept.wait().is_ok());
            self.1
                .push(Pool::direct("d").submit(|| ()).unwrap().wait().is_ok());
        }
    }
    thread_local!(static AT_EXIT: RefCell<Option<AtExit>> = const { RefCell::new(None) });
    let log = Log::new();
    let at_exit = AtExit(Pool::fixed("p", 1, 2).unwrap(), log.clone());
    watchdog(|| {
        AT_EXIT.set(Some(at_exit));
        drop(Pool::direct("d").submit(|| ()));
    });
    assert_eq!(log.get(), [true; 3]);
}

#[test]
fn recent_figures_count_jobs_rejections_and_queue_delay() {
    let pool = Pool::builder("p").threads(1).queue_capacity(1);
    let pool = pool.stats_window(HANG * 10, 10).build().unwrap();
    let gate = occupy(&pool, 2);
    assert!(pool.submit(|| ()).is_err());
    thread::sleep(ms(10));
    gate.open();
    close(&pool);
    let recent = pool.stats().recent;
    assert_eq!((recent.completed, recent.rejected), (2, 1));
    assert_eq!(recent.throughput(), 2.0 / 600.0);
    assert!(recent.max_queue_delay >= ms(10) && recent.mean_queue_delay >= ms(5));
    assert!(recent.mean_queue_delay <= recent.max_queue_delay);
}

#[test]
fn recent_figures_miss_nothing_in_a_burst_and_then_age_out() {
    let burst = |window| {
        let pool = Pool::builder("p").threads(2).unbounded_queue();
        let pool = pool.stats_window(window, 2).build().unwrap();
        (0..3001).for_each(|_| drop(pool.submit(|| ())));
        close(&pool);
        pool
    };
    assert_eq!(burst(HANG * 10).stats().recent.completed, 3001);
    let brief = burst(ms(2));
    eventually("the window empties", || brief.stats().recent.completed == 0);
    assert_eq!(brief.stats().completed, 3001);
}

#[test]
fn a_waker_that_panics_in_the_line_for_room_costs_the_one_ahead_nothing() {
    struct Panics;
    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            panic!("a waker");
        }
    }
    watchdog(|| {
        let pool = Pool::fixed("p", 1, 0).unwrap();
        let gate = occupy(&pool, 1);
        let mut line = [1, 2].map(|n| Box::pin(pool.submit_when_free(move || n)));
        let wakers = [Waker::noop().clone(), Arc::new(Panics).into()];
        for (submit, waker) in line.iter_mut().zip(&wakers) {
            assert!(
                submit
                    .poll_unpin(&mut Context::from_waker(waker))
                    .is_pending()
            );
        }
        gate.open();
        let jobs = line.map(|submit| futures::executor::block_on(submit).unwrap());
        assert_eq!(jobs.map(|job| job.wait().unwrap()), [1, 2]);
    });
}
