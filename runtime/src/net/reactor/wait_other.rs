//! Waiting where mio's timeout is the best there is: kqueue takes nanoseconds, and a completion
//! port nothing finer than milliseconds.

use std::io;
use std::time::Duration;

use mio::{Events, Poll};

pub(super) fn poll(
    poll: &mut Poll,
    events: &mut Events,
    limit: Option<Duration>,
) -> io::Result<()> {
    // macOS refuses a timeout of more than 10^8 seconds. The caller waits again.
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    poll.poll(events, limit.map(|limit| limit.min(DAY)))
}
