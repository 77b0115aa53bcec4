//! Waiting on epoll for less than a whole number of milliseconds.
//!
//! A near deadline is awaited with `ppoll` on the epoll descriptor, which takes nanoseconds. A far
//! one is approached with `epoll_wait`, so a server with distant timeouts pays one system call a
//! wait. Turned down: a timerfd, which must be armed before each wait, and `epoll_pwait2`, which
//! kernels before 5.11 lack and some seccomp profiles punish.

use std::cell::Cell;
use std::io;
use std::num::NonZeroU64;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use mio::{Events, Poll};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

/// The kernel may overrun a timeout by a thousandth of its length: 50 µs at this one. Anything
/// longer is worth a second wake-up.
const NEAR: Duration = Duration::from_millis(50);

pub(super) fn poll(
    poll: &mut Poll,
    events: &mut Events,
    limit: Option<Duration>,
) -> io::Result<()> {
    let Some(mut left) = limit.filter(|limit| !limit.is_zero()) else {
        return poll.poll(events, limit);
    };
    while left > NEAR {
        let start = Instant::now();
        // Short of the deadline by more than the overrun (five times as much in a niced thread)
        // and mio's rounding up.
        poll.poll(events, Some(left - left / 128 - Duration::from_millis(2)))?;
        if !events.is_empty() {
            return Ok(());
        }
        left = left.saturating_sub(start.elapsed());
    }

    tighten_timer_slack();
    let exactly = Timespec::try_from(left).map_err(io::Error::other)?;
    let epoll = poll.registry().as_fd();
    match rustix::event::poll(&mut [PollFd::new(&epoll, PollFlags::IN)], Some(&exactly)) {
        Ok(0) | Err(Errno::INTR) => Ok(()),
        Ok(_) => poll.poll(events, Some(Duration::ZERO)),
        // A sandbox forbids the call, or all new descriptors. Whole milliseconds must do.
        Err(_) => poll.poll(events, Some(left)),
    }
}

/// By default the kernel also lets every timeout of a thread run 50 µs late.
fn tighten_timer_slack() {
    thread_local!(static DONE: Cell<bool> = const { Cell::new(false) });
    if !DONE.replace(true) {
        // If a sandbox refuses, timers are merely that much later.
        let _ = rustix::thread::set_current_timer_slack(NonZeroU64::new(1_000));
    }
}
