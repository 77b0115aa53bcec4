//! The scheduler's view of whatever wakes tasks from outside: timers and sockets.

/// A source of events that Ms poll while they are busy and wait in while they are idle.
///
/// The scheduler keeps this true: either one M is in [`wait`](Self::wait), or some M holds a P
/// and will call [`poll`](Self::poll) within a bounded number of task polls.
pub trait Driver: Send + Sync + 'static {
    /// Wakes the tasks whose events have happened, without blocking.
    ///
    /// The caller holds P number `proc`. Numbers go up to [`MAX_PROCS`](crate::MAX_PROCS)
    /// whatever the runtime started with, and two Ms may briefly use the same one. Any number of
    /// Ms call this at once, also while another is in `wait`. Wakers are foreign code that may
    /// block or panic, so no lock may be held while one runs.
    ///
    /// `room` is how many tasks the caller can queue before its ring overflows. Events left for a
    /// later call keep their order, which overflowed tasks do not; take at least a few regardless.
    fn poll(&self, proc: usize, reach: Reach, room: usize);

    /// Blocks until there may be something to `poll`, or until [`interrupt`](Self::interrupt).
    ///
    /// One M at a time calls this, holding no P. It calls no waker: what it learns stays in the
    /// driver until the next `poll`, by any M, and until then `wait` does not block again.
    fn wait(&self);

    /// Ends the current `wait`, or the next one if none is in progress.
    fn interrupt(&self);

    /// Whether any event could still come, so that somebody ought to be polling or waiting.
    fn is_expecting(&self) -> bool;

    /// Called, with no lock held, when the last M stops running tasks. A paused clock jumps here.
    fn quiescent(&self) {}

    /// Ends every wait on this driver, present and future. Called once, after shutdown has cancelled
    /// the parked tasks and before it waits for stuck Ms, which may be waiting for just this.
    fn shutdown(&self);
}

/// How much of the driver one [`Driver::poll`] must look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The P has other work, and calls as often as twice a microsecond. The driver may skip what
    /// is costly or belongs to other Ps, as long as repeated calls come round to everything.
    Routine,
    /// The P has nothing else to run, or events have been kept waiting: look at everything.
    Everything,
}
