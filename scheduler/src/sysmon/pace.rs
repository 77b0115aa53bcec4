//! How long sysmon sleeps. A stall lasts about two ticks and a tick costs some 15 µs of CPU, so it
//! ticks slowly until it has a reason not to.

use std::time::{Duration, Instant};

/// The tick while nothing is wrong: the shortest that keeps sysmon under 1.5% of a core.
const CALM: Duration = Duration::from_micros(1250);
/// The tick while a poll is in doubt, and for [`ALERT_FOR`] after a hand-off: stalls seldom come alone.
const ALERT: Duration = Duration::from_micros(250);
const ALERT_FOR: Duration = Duration::from_millis(500);
/// The tick for [`RAPID_TICKS`] after a blocked M, whose P's next task may well block too.
const RAPID: Duration = Duration::from_micros(20);
const RAPID_TICKS: u8 = 8;

pub(super) struct Pace {
    rapid_ticks: u8,
    alert_until: Instant,
    in_doubt: bool,
    parked_at: Option<Instant>,
    /// Whether the last parking was over within a tick, and so cost more than it saved.
    parked_in_vain: bool,
    saw_polls: bool,
}

impl Pace {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            rapid_ticks: 0,
            alert_until: now,
            in_doubt: false,
            parked_at: None,
            parked_in_vain: false,
            saw_polls: false,
        }
    }

    pub(super) fn begin_tick(&mut self, now: Instant) {
        self.saw_polls = false;
        if let Some(parked_at) = self.parked_at.take() {
            self.parked_in_vain = now - parked_at < CALM;
        }
    }

    pub(super) fn see_polls(&mut self) {
        self.saw_polls = true;
    }

    pub(super) fn park(&mut self, now: Instant) {
        self.parked_at = Some(now);
    }

    /// Whether idle Ps are more likely between two requests than at rest.
    pub(super) fn expects_work(&self) -> bool {
        self.parked_in_vain && self.saw_polls
    }

    pub(super) fn is_alert(&self, now: Instant) -> bool {
        now < self.alert_until
    }

    pub(super) fn stay_alert(&mut self, now: Instant) {
        self.alert_until = now + ALERT_FOR;
    }

    pub(super) fn look_soon(&mut self) {
        self.in_doubt = true;
    }

    pub(super) fn look_at_once(&mut self) {
        self.rapid_ticks = self.rapid_ticks.max(1);
    }

    pub(super) fn expect_more_blocking(&mut self) {
        self.rapid_ticks = RAPID_TICKS;
    }

    pub(super) fn next_tick(&mut self, now: Instant) -> Duration {
        let in_doubt = std::mem::take(&mut self.in_doubt);
        if let Some(left) = self.rapid_ticks.checked_sub(1) {
            self.rapid_ticks = left;
            RAPID
        } else if in_doubt || self.is_alert(now) {
            ALERT
        } else {
            CALM
        }
    }
}
