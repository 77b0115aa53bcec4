//! A thread that is dropping what its job left behind is not free for another job.

use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{self, Wake, Waker};

use gmp::pool::{Context, Pool};

use crate::support::{Gate, HANG, OnDrop, watchdog};
use crate::{close, load};

/// A value whose destructor gives `pool` a job and waits for it, and then says if it was accepted.
fn resubmitter(pool: &Pool) -> (impl Send + Sync + use<>, mpsc::Receiver<bool>) {
    let (pool, (tell, accepted)) = (pool.clone(), mpsc::channel());
    let resubmit = move || {
        let job = pool.submit(|| ());
        tell.send(job.is_ok_and(|job| job.wait().is_ok())).unwrap();
    };
    (OnDrop(resubmit), accepted)
}

/// `leave` has a thread drop its argument. That must go as it would inside the job.
fn check(leave: fn(&Pool, Box<dyn Send + Sync>)) {
    watchdog(move || {
        for max_threads in [1, 2] {
            let pool = Pool::builder("p").core_threads(1).max_threads(max_threads);
            let pool = pool.queue_capacity(0).build().unwrap();
            let (value, accepted) = resubmitter(&pool);
            leave(&pool, Box::new(value));
            assert_eq!(accepted.recv_timeout(HANG / 2), Ok(max_threads == 2));
            close(&pool);
            assert_eq!(load(&pool), (0, 0, 0));
        }
    });
}

/// Submits a job that ends with `end`, once nothing but the job is left of this call.
fn detached<T: Send + 'static>(
    pool: &Pool,
    context: Context,
    end: impl Send + 'static + FnOnce() -> T,
) {
    let gate = Gate::default();
    let its_gate = gate.clone();
    let job = move || {
        its_gate.pass();
        end()
    };
    drop(context.run(|| pool.submit(job)).unwrap());
    gate.open();
}

#[test]
fn a_result_that_nobody_wants_is_dropped_as_part_of_its_job() {
    check(|pool, value| detached(pool, Context::new(), || value));
}

#[test]
fn a_panic_that_nobody_wants_is_dropped_as_part_of_its_job() {
    check(|pool, value| detached::<()>(pool, Context::new(), || std::panic::panic_any(value)));
}

#[test]
fn a_jobs_context_is_dropped_as_part_of_the_job() {
    check(|pool, value| detached(pool, Context::new().with_value(value), || ()));
}

#[test]
fn a_result_given_up_just_as_its_room_is_freed_keeps_its_thread_busy() {
    struct Drops<T>(Mutex<Option<T>>);

    impl<T> Wake for Drops<T> {
        fn wake(self: Arc<Self>) {
            self.0.lock().unwrap().take();
        }
    }

    watchdog(|| {
        let (pool, gate) = (Pool::fixed("p", 1, 0).unwrap(), Gate::default());
        let ((value, accepted), its_gate) = (resubmitter(&pool), gate.clone());
        let job = pool.submit(move || {
            its_gate.pass();
            value
        });
        // The news of room comes between the end of the job and the resolving of its handle.
        let waker = Waker::from(Arc::new(Drops(Mutex::new(job.ok()))));
        let mut next = pin!(pool.submit_when_free(|| 7));
        let polled = next.as_mut().poll(&mut task::Context::from_waker(&waker));
        assert!(polled.is_pending());
        gate.open();
        assert_eq!(accepted.recv_timeout(HANG / 2), Ok(false));
        let next = futures::executor::block_on(next).unwrap();
        assert_eq!(next.wait().unwrap(), 7);
        assert_eq!((load(&pool), pool.stats().completed), ((1, 0, 0), 2));
    });
}
