//! A waker for a thread. Waking one that is not asleep takes no lock and no system call.
//!
//! A thread that holds a paused [`Clock`] lets it go while it sleeps, and its waker takes it again,
//! so the thread counts as running from the moment that it is woken. The state enters and leaves
//! `ASLEEP` only under the lock, together with that hold. So no waker returns before it is back.

use std::sync::Arc;
use std::task::Wake;
use std::time::Instant;

use gmp_scheduler::primitives::atomic::AtomicU8;
use gmp_scheduler::primitives::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use gmp_scheduler::primitives::{Condvar, Mutex};

use crate::time::Clock;

const AWAKE: u8 = 0;
const WOKEN: u8 = 1;
const ASLEEP: u8 = 2;

/// Any thread may wake it. The rest is for the one that waits.
#[derive(Default)]
pub(super) struct Signal {
    /// ORDERING: every wake is an update with Release, even of `WOKEN` to itself, so the Acquire in
    /// `take` sees what all of them wrote. Wakers Acquire too, to see the hold that the first took.
    state: AtomicU8,
    /// The clock that the sleeper has let go.
    released: Mutex<Option<Arc<Clock>>>,
    roused: Condvar,
}

impl Signal {
    #[inline]
    pub(super) fn is_woken(&self) -> bool {
        self.state.load(Relaxed) == WOKEN
    }

    /// Uses up the wakes so far. Poll after this.
    #[inline]
    pub(super) fn take(&self) {
        self.state.swap(AWAKE, Acquire);
    }

    /// Uses up any wake that is left from an earlier wait. The same future may be polled next, so a
    /// plain store would not do: it could erase a wake whose cause that poll has not yet seen.
    #[inline]
    pub(super) fn forget(&self) {
        if self.is_woken() {
            self.take();
        }
    }

    /// Sleeps until a wake or `deadline`, unless it is woken already.
    pub(super) fn sleep(&self, deadline: Option<Instant>, clock: Option<&Arc<Clock>>) {
        let mut released = self.released.lock();
        let fell_asleep = self.state.compare_exchange(AWAKE, ASLEEP, Relaxed, Relaxed);
        if fell_asleep.is_err() {
            return;
        }
        *released = clock.cloned().inspect(|clock| clock.release());
        while !self.is_woken() {
            let left = deadline.map(|at| at.saturating_duration_since(Instant::now()));
            if left.is_some_and(|left| left.is_zero()) {
                return self.rouse(&mut released);
            }
            released = self.roused.wait_for(released, left);
        }
    }

    fn rouse(&self, released: &mut Option<Arc<Clock>>) {
        released.take().inspect(|clock| clock.acquire());
        self.state.swap(WOKEN, Release);
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let unless_asleep = |state| (state != ASLEEP).then_some(WOKEN);
        if (self.state.fetch_update(AcqRel, Relaxed, unless_asleep)).is_err() {
            self.rouse(&mut self.released.lock());
            self.roused.notify_one();
        }
    }
}
