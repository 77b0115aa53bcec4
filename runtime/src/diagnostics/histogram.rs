//! Sampled times.

use std::fmt;
use std::time::Duration;

use crossbeam_utils::CachePadded;
use gmp_scheduler::primitives::Mutex;

/// A distribution of times since the runtime started, estimated from samples and kept to 1%.
///
/// A quiet runtime times everything, and a busy one about one poll a millisecond on each P. Each
/// sample counts as many times as it stands for, so busy and quiet spells have their true shares.
#[derive(Clone, Default)]
pub struct Histogram(Option<hdrhistogram::Histogram<u64>>);

impl Histogram {
    /// About how many polls or wakes it describes.
    pub fn count(&self) -> u64 {
        self.0.as_ref().map_or(0, |times| times.len())
    }

    /// The time that this share of them, from 0 to 1, did not exceed. Zero if there are none.
    pub fn quantile(&self, share: f64) -> Duration {
        let nanos = self.0.as_ref().map(|times| times.value_at_quantile(share));
        Duration::from_nanos(nanos.unwrap_or(0))
    }

    /// Their mean. Zero if there are none.
    pub fn mean(&self) -> Duration {
        Duration::from_nanos(self.0.as_ref().map_or(0, |times| times.mean() as u64))
    }

    /// The longest that was sampled. Zero if there are none.
    pub fn max(&self) -> Duration {
        self.quantile(1.0)
    }

    /// Each time that occurs, shortest first, with its count.
    pub fn iter(&self) -> impl Iterator<Item = (Duration, u64)> {
        let steps = self.0.iter().flat_map(|times| times.iter_recorded());
        steps.map(|step| {
            (
                Duration::from_nanos(step.value_iterated_to()),
                step.count_at_value(),
            )
        })
    }

    /// What has been added since an `earlier` reading of the same histogram.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        let mut added = Self::default();
        for (time, count) in self.iter() {
            let before = earlier.0.as_ref().map(|times| times.count_at(nanos(time)));
            added.record(time, count.saturating_sub(before.unwrap_or(0)));
        }
        added
    }

    fn record(&mut self, time: Duration, count: u64) {
        if count > 0 {
            let new = || hdrhistogram::Histogram::new(2).expect("2 digits are allowed");
            let recorded = self.0.get_or_insert_with(new).record_n(nanos(time), count);
            recorded.expect("it grows to fit");
        }
    }
}

fn nanos(time: Duration) -> u64 {
    time.as_nanos().min((u64::MAX / 4).into()) as u64
}

impl fmt::Display for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [p50, p99, max] = [0.5, 0.99, 1.0].map(|share| self.quantile(share));
        write!(f, "p50 {p50:.1?}, p99 {p99:.1?}, max {max:.1?}")
    }
}

impl fmt::Debug for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Histogram({self}, count {})", self.count())
    }
}

/// A histogram that every P adds to. Samples are rare, so a few locks serve any number of Ps.
#[derive(Default)]
pub(crate) struct Recorder([CachePadded<Mutex<Histogram>>; 8]);

impl Recorder {
    pub(super) fn record(&self, proc: usize, time: Duration, count: u64) {
        self.0[proc % self.0.len()].lock().record(time, count);
    }

    pub(crate) fn read(&self) -> Histogram {
        let shards = self.0.iter().filter_map(|shard| shard.lock().0.clone());
        Histogram(shards.reduce(|sum, shard| sum + shard))
    }
}
