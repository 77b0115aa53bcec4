//! Polling one future on the calling thread.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use crossbeam_utils::sync::{Parker, Unparker};
use gmp_scheduler::{Urgency, budget};

use super::Handle;
use crate::time::Attendance;

/// The longest wait for a wake before sleeping: about what sleeping and waking cost.
const MAX_SPIN: Duration = Duration::from_micros(25);

/// After this much of it the core is offered to other threads, among which may be the waker.
const KEEP_CORE: Duration = Duration::from_micros(2);

pub(super) fn block_on<F: Future>(runtime: &Handle, future: Pin<&mut F>) -> F::Output {
    // The caller may be a tokio task, whose budget is not refilled until this returns.
    #[cfg(feature = "tokio-compat")]
    let future = std::pin::pin!(tokio::task::coop::unconstrained(future));
    gmp_scheduler::blocking(Urgency::BeyondCap, || {
        gmp_scheduler::outside_task(|| {
            Attendance::during(runtime, |attendance| poll_to_the_end(future, attendance))
        })
    })
}

fn poll_to_the_end<F: Future>(mut future: Pin<&mut F>, attendance: Attendance) -> F::Output {
    let parker = Parker::new();
    let signal = Arc::new(Signal {
        woken: AtomicBool::new(false),
        unparker: parker.unparker().clone(),
        attendance,
    });
    let waker = Waker::from(signal.clone());
    let mut cx = Context::from_waker(&waker);
    loop {
        match budget::fresh(|| future.as_mut().poll(&mut cx)) {
            Poll::Ready(output) => return output,
            Poll::Pending => signal.wait(&parker),
        }
    }
}

struct Signal {
    /// What a spinning waiter watches. The parker alone would do for one that sleeps.
    woken: AtomicBool,
    unparker: Unparker,
    attendance: Attendance,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        // ORDERING: Release, read by `wait`. A swap, so that it also passes on earlier wakers' writes.
        if !self.attendance.wake(|| self.woken.swap(true, Release)) {
            self.unparker.unpark();
        }
    }
}

impl Signal {
    /// Spins first, for as long as that has lately been worth it on this thread.
    fn wait(&self, parker: &Parker) {
        thread_local!(static SPIN: Cell<Duration> = const { Cell::new(Duration::ZERO) });
        if !self.woken.load(Relaxed) {
            let (began, spin) = (Instant::now(), SPIN.get());
            while !self.woken.load(Relaxed) {
                match began.elapsed() {
                    waited if waited >= spin => break,
                    waited if waited >= KEEP_CORE => std::thread::yield_now(),
                    _ => std::hint::spin_loop(),
                }
            }
            if !self.woken.load(Relaxed) {
                self.attendance.fall_asleep(|| self.woken.load(Relaxed));
                while !self.woken.load(Relaxed) {
                    parker.park();
                }
                let wasted = began.elapsed() < spin + 2 * MAX_SPIN && crate::os::cores_hint() > 1;
                SPIN.set(if wasted { MAX_SPIN } else { spin / 2 });
            }
        }
        // ORDERING: Acquire, see `wake_by_ref`.
        self.woken.swap(false, Acquire);
    }
}
