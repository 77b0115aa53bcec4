//! A queue bound that follows the pool's speed.
//!
//! By Little's law, a pool that serves λ jobs a second can hold λ × W of them and still answer each
//! within W. Elasticsearch took λ to be one over the mean time from submission to finish, which
//! ignores the number of threads and falls as the queue itself grows. Here it is what the pool can
//! serve: its threads over the mean time that a job runs.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use gmp_scheduler::primitives::Mutex;

use super::engine::Limits;
use super::shared::Shared;

/// How far the bound moves at once, and how far off it must be to move. Elasticsearch's value.
const STEP: usize = 50;

/// The weight of the newest job in the moving average of run times. Elasticsearch's value.
const SMOOTHING: f64 = 0.3;

/// The settings of a queue that sizes itself, for [`Pool::auto_queue`](super::Pool::auto_queue).
///
/// After each `frame` of jobs the pool works out how many it could get through in
/// `target_response_time`, and moves its queue's bound by 50 towards that number. Lowering the
/// bound evicts nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AutoQueue {
    /// The bound to begin with. The default is 1,000.
    pub initial: usize,
    /// The lowest bound. The default is 10.
    pub min: usize,
    /// The highest bound. The default is 10,000.
    pub max: usize,
    /// How many jobs finish between two adjustments. The default is 2,000.
    pub frame: usize,
    /// How long a job at the back of a full queue should take. The default is one second.
    pub target_response_time: Duration,
}

impl Default for AutoQueue {
    fn default() -> Self {
        Self {
            initial: 1000,
            min: 10,
            max: 10_000,
            frame: 2000,
            target_response_time: Duration::from_secs(1),
        }
    }
}

impl AutoQueue {
    /// The bound that follows `bound`, once a frame of jobs has run for `busy` in all.
    fn next_bound(&self, bound: usize, threads: usize, busy: Duration) -> usize {
        let jobs = (self.frame as u128).saturating_mul(threads as u128);
        let wanted = jobs.saturating_mul(self.target_response_time.as_nanos());
        let wanted = usize::try_from(wanted / busy.as_nanos().max(1)).unwrap_or(usize::MAX);
        let moved = if wanted.abs_diff(bound) <= STEP {
            bound
        } else if wanted > bound {
            bound + STEP
        } else {
            bound - STEP
        };
        moved.clamp(self.min, self.max)
    }
}

/// Times a pool's jobs and moves its bound.
pub(super) struct Sizer {
    settings: AutoQueue,
    frame: Mutex<Frame>,
}

#[derive(Default)]
struct Frame {
    jobs: usize,
    busy: Duration,
    average: Duration,
}

impl Frame {
    /// Adds a job. Returns the frame's total run time if that makes `length` of them.
    fn add(&mut self, ran: Duration, length: usize) -> Option<Duration> {
        self.average = ran.mul_f64(SMOOTHING) + self.average.mul_f64(1.0 - SMOOTHING);
        self.busy = self.busy.saturating_add(ran);
        self.jobs = (self.jobs + 1) % length;
        (self.jobs == 0).then(|| std::mem::take(&mut self.busy))
    }
}

impl Sizer {
    pub(super) fn new(settings: AutoQueue) -> Self {
        let frame = Mutex::default();
        Self { settings, frame }
    }

    pub(super) fn record(&self, pool: &Arc<Shared>, ran: Duration) {
        let Some(busy) = self.frame.lock().add(ran, self.settings.frame) else {
            return;
        };
        let Ok(()) = pool.engine.reconfigure(pool, |limits| {
            let capacity = self.settings.next_bound(limits.capacity, limits.max, busy);
            Ok::<_, Infallible>(Limits { capacity, ..limits })
        });
    }

    pub(super) fn average_run_time(&self) -> Duration {
        self.frame.lock().average
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUEUE: AutoQueue = AutoQueue {
        initial: 1000,
        min: 100,
        max: 2000,
        frame: 2000,
        target_response_time: Duration::from_secs(1),
    };

    /// The next bound for one thread whose speed asks for a bound of `wanted`.
    fn step(bound: usize, wanted: u32) -> usize {
        QUEUE.next_bound(bound, 1, Duration::from_secs(2000) / wanted)
    }

    #[test]
    fn the_bound_steps_towards_what_fits_in_the_target() {
        let after = |micros| QUEUE.next_bound(1000, 1, Duration::from_micros(micros) * 2000);
        assert_eq!([500, 10_000, 1000].map(after), [1050, 950, 1000]);
    }

    #[test]
    fn the_bound_ignores_a_gap_of_one_step_and_keeps_to_its_range() {
        let after = |wanted| step(1000, wanted);
        assert_eq!([949, 950, 1050, 1051].map(after), [950, 1000, 1000, 1050]);
        assert_eq!(step(1980, 5000), 2000);
        assert_eq!(step(120, 1), 100);
    }

    #[test]
    fn more_threads_get_through_a_longer_queue() {
        let busy = Duration::from_millis(4) * 2000;
        let after = |threads| QUEUE.next_bound(1000, threads, busy);
        assert_eq!([1, 4, 8].map(after), [950, 1000, 1050]);
    }

    #[test]
    fn an_enormous_answer_still_raises_the_bound() {
        let queue = AutoQueue {
            target_response_time: Duration::MAX,
            ..QUEUE
        };
        assert_eq!(queue.next_bound(1000, usize::MAX, Duration::ZERO), 1050);
    }

    #[test]
    fn a_frame_sums_its_jobs_and_averages_across_frames() {
        let (mut frame, ms) = (Frame::default(), Duration::from_millis);
        assert_eq!((frame.add(ms(100), 2), frame.average), (None, ms(30)));
        assert_eq!(
            (frame.add(ms(100), 2), frame.average),
            (Some(ms(200)), ms(51))
        );
        assert_eq!([1, 2].map(|n| frame.add(ms(n), 2)), [None, Some(ms(3))]);
    }
}
