//! The future that waits for a deadline, on which timeouts and intervals are built.

use std::fmt;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use gmp_scheduler::budget;
use pin_project_lite::pin_project;

use super::instant::ticks;
use super::shard::{Closed, Entry, Status};
use super::timers::Length;
use super::wheel::{NEVER, Tick};
use super::{Instant, Timers};
use crate::runtime::{Handle, default};

/// Waits for `duration`, counted from this call. It never ends early.
///
/// Any duration is allowed: one of centuries, such as [`Duration::MAX`], waits for ever.
///
/// ```
/// use gmp::time::{Duration, Instant, sleep};
///
/// gmp::block_on(async {
///     let start = Instant::now();
///     sleep(Duration::from_micros(300)).await;
///     assert!(start.elapsed() >= Duration::from_micros(300));
/// });
/// ```
#[inline]
pub fn sleep(duration: Duration) -> Sleep {
    let (now, unanchored) = match Instant::runtime_now() {
        Some(now) => (now, NEVER),
        None => (Instant::system_now(), ticks(duration)),
    };
    Sleep {
        entry: Entry::new(),
        deadline: now.saturating_add(duration),
        unanchored,
    }
}

/// Waits until `deadline`. If that has passed, the first poll is ready.
#[inline]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep {
        entry: Entry::new(),
        deadline,
        unanchored: NEVER,
    }
}

pin_project! {
    /// The future of [`sleep`] and [`sleep_until`]. Dropping it cancels the timer and frees it.
    ///
    /// It joins a runtime when it is first polled. If that runtime shuts down first, it moves to
    /// the one that polls it next, or to the default runtime, and still ends at its deadline. Only
    /// a timer on a clock that has been [paused](super::pause()) ends with its runtime.
    ///
    /// It is not `Unpin`: to poll it by reference or to [`reset`](Self::reset) it, use
    /// [`std::pin::pin!`] or [`Box::pin`].
    #[must_use = "a sleep does nothing unless it is awaited"]
    pub struct Sleep {
        #[pin]
        entry: Entry,
        deadline: Instant,
        // The length of a sleep made outside any runtime, until it is first polled; else `NEVER`.
        // Its deadline is by the system's clock, and a paused runtime must count it afresh.
        unanchored: Tick,
    }
}

/// What is known of a deadline before its timer is armed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Deadline {
    /// It may have passed, so read the clock.
    Unknown,
    /// It was ahead a moment ago. Spare the clock: if it has passed, the timer fires at once.
    Ahead(Length),
}

impl Sleep {
    /// The instant at which it ends.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// Whether its deadline has come.
    pub fn is_elapsed(&self) -> bool {
        self.entry.status() == Status::Fired || self.deadline <= Instant::now()
    }

    /// Gives it a new deadline, earlier or later, whether or not it has ended.
    ///
    /// A task that is waiting for it is woken at the new deadline, and need not poll it again.
    pub fn reset(mut self: Pin<&mut Self>, deadline: Instant) {
        let mut this = self.as_mut().project();
        *this.unanchored = NEVER;
        let sooner = deadline < mem::replace(this.deadline, deadline);
        // It may be among the long timers, which are allowed to be late. And if it is due, it would
        // not be ready until an M had come round to it.
        if sooner
            && Length::of(ticks(deadline - Instant::now())) == Length::Short
            && let Some(waker) = this.entry.as_mut().cancel()
        {
            return self.arm_afresh(waker);
        }
        this.entry.reset(deadline.tick());
    }

    /// Arms a cancelled timer again. If it is due, or the caller is outside its runtime, the rest
    /// is left to its next poll.
    fn arm_afresh(mut self: Pin<&mut Self>, waker: Waker) {
        let armed = Handle::try_with_current(|handle| {
            let timers = handle.driver().timers();
            timers.shards().any(|shard| self.entry.was_armed_in(shard))
                && matches!(
                    self.as_mut().arm(timers, &waker, Deadline::Unknown),
                    Ok(Poll::Pending)
                )
        });
        if armed != Some(true) {
            waker.wake();
        }
    }

    /// Polls without spending the task's budget.
    #[inline]
    pub(super) fn poll_deadline(
        mut self: Pin<&mut Self>,
        waker: &Waker,
        known: Deadline,
    ) -> Poll<()> {
        match self.as_mut().project().entry.watch(waker) {
            Status::Armed => Poll::Pending,
            Status::Fired => Poll::Ready(()),
            Status::Idle => {
                let arm =
                    |handle: &Handle| self.as_mut().arm(handle.driver().timers(), waker, known);
                Handle::with_current(arm).unwrap_or_else(|Closed| self.arm_on_default(waker))
            }
        }
    }

    #[inline]
    fn arm(
        self: Pin<&mut Self>,
        timers: &Timers,
        waker: &Waker,
        known: Deadline,
    ) -> Result<Poll<()>, Closed> {
        let this = self.project();
        let clock = timers.clock();
        let wait = mem::replace(this.unanchored, NEVER);
        if wait != NEVER && clock.is_altered() {
            *this.deadline = Instant::from_tick(clock.now()) + Duration::from_nanos(wait);
        }
        let deadline = this.deadline.tick();
        let length = match known {
            Deadline::Ahead(length) if !clock.is_altered() => length,
            _ => match deadline.saturating_sub(clock.now()) {
                0 => return Ok(Poll::Ready(())),
                wait => Length::of(wait),
            },
        };
        match this.entry.arm(timers.local_shard(length), deadline, waker) {
            Ok(()) => Ok(Poll::Pending),
            Err(Closed) if clock.is_altered() => Ok(Poll::Ready(())),
            Err(Closed) => Err(Closed),
        }
    }

    #[cold]
    fn arm_on_default(self: Pin<&mut Self>, waker: &Waker) -> Poll<()> {
        // A task in its last poll before shutdown cancels it is no reason to start a runtime.
        if crate::task::try_id().is_some()
            && Handle::with_current(|rt| rt.scheduler().owns_thread())
        {
            ready!(budget::spend_all(&mut Context::from_waker(waker)));
        }
        let timers = default::handle().driver().timers();
        let armed = self.arm(timers, waker, Deadline::Unknown);
        armed.expect("the default runtime never shuts down")
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.poll_deadline(cx.waker(), Deadline::Unknown));
        budget::spend(cx)
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep")
            .field("deadline", &self.deadline)
            .field("status", &self.entry.status())
            .finish()
    }
}
