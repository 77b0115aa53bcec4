//! Calls that say that they will block, or may. Go's `entersyscallblock` and `entersyscall`.
//!
//! Moving a P takes some 20 µs, and a call that is over sooner gains nothing by it. Go keeps the P
//! through every system call, and has sysmon look every 20 µs; ours looks fifty times less often.
//! So each place in the source is judged by its record. Its calls give the P away at once until a
//! run of them has been brief, and then keep it. If one of those lasts after all, sysmon takes the P
//! at its next look, whatever the `handoff` setting, and the place has its record to earn again.
//!
//! Everything here is a hint. The P moves only by the steps in [`handoff`](crate::handoff).

use std::panic::Location;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::handoff::{Kept, Urgency};
use crate::lease::Lease;
use crate::machine::Held;
use crate::shared::Shared;
use crate::shutdown::Waiting;
use crate::{budget, context};

type Site = &'static Location<'static>;

/// The longest call that is over before another thread could have taken the P.
const BRIEF: Duration = Duration::from_micros(25);
/// The credit from which a site's calls keep their P. Each brief call earns one. This many hand-offs
/// cost about as much as one wait for sysmon.
const TRUSTED: u8 = 64;
/// The most credit: enough that an interrupt in the middle of a call is forgiven.
const MOST_CREDIT: u8 = 2 * TRUSTED;
/// Any other call loses one for each so much of its length.
const LAPSE: Duration = Duration::from_micros(5);

/// Runs `block`, having first given away the P that this thread holds, if any. The task finishes
/// its poll without one. If no thread can be had for the P, sysmon keeps trying meanwhile.
#[inline]
pub fn blocking<R>(urgency: Urgency, block: impl FnOnce() -> R) -> R {
    run(None, urgency, block)
}

/// Like [`blocking()`], except that it keeps the P if the calls made at `site` have lately been brief.
#[inline]
pub fn maybe_blocking<R>(site: Site, urgency: Urgency, block: impl FnOnce() -> R) -> R {
    run(Some(site), urgency, block)
}

#[inline]
fn run<R>(site: Option<Site>, urgency: Urgency, block: impl FnOnce() -> R) -> R {
    context::with_held(|held| {
        let _call = held.map(|held| Call::begin(held, site, urgency));
        budget::unconstrained(block)
    })
}

/// What is to be undone or noted when a call ends.
#[derive(Default)]
struct Call<'a> {
    _timing: Option<Timing<'a>>,
    _plea: Option<Plea<'a>>,
    _waiting: Option<Waiting<'a>>,
}

impl<'a> Call<'a> {
    fn begin(held: &'a Held<'a>, site: Option<Site>, urgency: Urgency) -> Self {
        let (shared, lease) = (held.shared, &*held.p.lease);
        shared.discount_spinner(lease);
        if lease.is_revoked() {
            let reaper = Some(held).filter(|held| held.reaping);
            return Self {
                _waiting: reaper.and_then(|reaper| Waiting::begin(reaper, urgency)),
                ..Self::default()
            };
        }
        let site = site.filter(|_| shared.config.sysmon);
        let record = site.map(|site| shared.records.of(site));
        let trusted = record.is_some_and(|record| record.credit() >= TRUSTED);
        let hand_off = || shared.hand_off(lease, lease.beat(), urgency);
        let kept = trusted || matches!(hand_off(), Err(Kept::NoThread));
        let timing = record.map(|record| Timing(record, Instant::now()));
        let due = (timing.as_ref()).map_or(0, |timing| shared.records.stamp(timing.1 + BRIEF));
        Self {
            _timing: timing,
            _plea: kept.then(|| Plea::make(lease, urgency, due)),
            _waiting: None,
        }
    }
}

/// Asks sysmon to take the P, until this is dropped.
struct Plea<'a> {
    lease: &'a Lease,
    outer: Option<Urgency>,
}

impl<'a> Plea<'a> {
    fn make(lease: &'a Lease, urgency: Urgency, due: u64) -> Self {
        let outer = lease.plea();
        if outer.is_none() {
            lease.plea_due.store(due, Relaxed);
        }
        lease.set_plea(outer.filter(|&o| o == Urgency::BeyondCap).or(Some(urgency)));
        Self { lease, outer }
    }
}

impl Drop for Plea<'_> {
    fn drop(&mut self) {
        self.lease.set_plea(self.outer);
    }
}

impl Shared {
    /// Hands on the P if its holder, at `beat`, is in a call that should have ended by `now`, and
    /// says whether it did.
    pub(crate) fn answer_plea(&self, lease: &Lease, beat: u64, now: Instant) -> bool {
        lease.plea().is_some_and(|urgency| {
            lease.plea_due.load(Relaxed) <= self.records.stamp(now)
                && self.hand_off(lease, beat, urgency).is_ok()
        })
    }
}

/// The credit of each site. Sites that collide evict each other, and so are not trusted.
pub(crate) struct Records {
    /// A site's address, above its credit in the low byte.
    words: [AtomicU64; 256],
    epoch: Instant,
}

impl Records {
    pub(crate) fn new() -> Self {
        Self {
            words: [const { AtomicU64::new(0) }; 256],
            epoch: Instant::now(),
        }
    }

    fn of(&self, site: Site) -> Record<'_> {
        let address = std::ptr::from_ref(site).addr() as u64;
        let [slot, ..] = address.wrapping_mul(0x9E37_79B9_7F4A_7C15).to_be_bytes();
        Record {
            word: &self.words[usize::from(slot)],
            tag: address << u8::BITS,
        }
    }

    /// `time` in a form that fits an atomic.
    fn stamp(&self, time: Instant) -> u64 {
        time.saturating_duration_since(self.epoch).as_nanos() as u64
    }
}

#[derive(Clone, Copy)]
struct Record<'a> {
    word: &'a AtomicU64,
    tag: u64,
}

impl Record<'_> {
    fn credit(self) -> u8 {
        u8::try_from(self.word.load(Relaxed) ^ self.tag).unwrap_or(0)
    }

    /// A site that is always brief, or never, writes nothing.
    fn note(self, length: Duration) {
        let before = self.credit();
        let after = if length <= BRIEF {
            MOST_CREDIT.min(before + 1)
        } else {
            before.saturating_sub(length.div_duration_f32(LAPSE) as u8)
        };
        if after != before {
            self.word.store(self.tag | u64::from(after), Relaxed);
        }
    }
}

/// Adds a call, which began at that instant, to its site's record when dropped.
struct Timing<'a>(Record<'a>, Instant);

impl Drop for Timing<'_> {
    fn drop(&mut self) {
        self.0.note(self.1.elapsed());
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn trust_survives_a_blip_but_not_a_wait_for_sysmon() {
        let records = Records::new();
        let [record, other] = [Location::caller(), Location::caller()].map(|at| records.of(at));
        let trusted_after = |calls, micros| {
            (0..calls).for_each(|_| record.note(Duration::from_micros(micros)));
            record.credit() >= TRUSTED
        };
        assert!(!trusted_after(1000, 30));
        assert!(!trusted_after(63, 1));
        assert!(trusted_after(1000, 1));
        assert_eq!(other.credit(), 0);
        assert!(trusted_after(1, 60));
        assert!(!trusted_after(1, 1000));
        assert!(!trusted_after(1, u64::MAX));
    }
}
