//! Random programs of timers, against a sorted list.

use std::pin::Pin;
use std::sync::{Arc, Mutex};

use gmp::runtime::Builder;
use gmp::time::{self, Duration, Instant, Sleep};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::support::watchdog;
use crate::{poll_with, waker};

#[derive(Clone, Debug)]
enum Step {
    Arm(Duration),
    Cancel(Index),
    Reset(Index, Duration),
    /// Lets the clock jump from deadline to deadline.
    Sleep(Duration),
    /// Moves the clock in one step.
    Advance(Duration),
}

/// From a nanosecond to weeks, every magnitude as likely, with ties and powers of two.
pub fn span() -> impl Strategy<Value = Duration> {
    let nanos = prop_oneof![
        (0..52u32, any::<u64>()).prop_map(|(bits, random)| 1 + random % (1 << bits)),
        (1..52u32, 0..3u64).prop_map(|(bits, near)| (1 << bits) - 1 + near),
        (1..4u64).prop_map(|millis| millis * 1_000_000),
    ];
    nanos.prop_map(Duration::from_nanos)
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => span().prop_map(Step::Arm),
        2 => any::<Index>().prop_map(Step::Cancel),
        2 => (any::<Index>(), span()).prop_map(|(which, span)| Step::Reset(which, span)),
        1 => span().prop_map(Step::Sleep),
        1 => span().prop_map(Step::Advance),
    ]
}

struct Timer {
    id: usize,
    deadline: Instant,
    sleep: Pin<Box<Sleep>>,
}

/// Each firing: the time on the clock, and which timer.
type Firings = Vec<(Instant, usize)>;

/// Takes from `list` the timers that are due, in order, as fired at the time that `when` gives.
fn expire(list: &mut Vec<Timer>, when: impl Fn(&Timer) -> Instant) -> (Firings, Vec<Timer>) {
    list.sort_by_key(|timer| timer.deadline);
    let due = list.partition_point(|timer| timer.deadline <= Instant::now());
    let due: Vec<_> = list.drain(..due).collect();
    (
        due.iter().map(|timer| (when(timer), timer.id)).collect(),
        due,
    )
}

async fn run(steps: Vec<Step>) -> (Firings, Firings) {
    let fired = Arc::new(Mutex::new(Firings::new()));
    let (mut list, mut expected, mut spent) = (Vec::new(), Firings::new(), Vec::new());
    let outlast = Step::Sleep(Duration::from_nanos(1 << 53));
    for (id, step) in steps.into_iter().chain([outlast]).enumerate() {
        let now = Instant::now();
        let (firings, due) = match step {
            Step::Arm(span) => {
                let fired = Arc::clone(&fired);
                let record = waker(move || fired.lock().unwrap().push((Instant::now(), id)));
                let mut sleep = Box::pin(time::sleep(span));
                assert!(poll_with(sleep.as_mut(), &record).is_pending());
                let deadline = now + span;
                list.push(Timer {
                    id,
                    deadline,
                    sleep,
                });
                continue;
            }
            Step::Cancel(_) | Step::Reset(..) if list.is_empty() => continue,
            Step::Cancel(which) => {
                list.swap_remove(which.index(list.len()));
                continue;
            }
            Step::Reset(which, span) => {
                let timer = which.get_mut(&mut list);
                timer.deadline = now + span;
                timer.sleep.as_mut().reset(now + span);
                continue;
            }
            Step::Sleep(span) => {
                // The advance fires any timer that ties with the sleep and is still to come.
                time::sleep(span).await;
                time::advance(Duration::ZERO).await;
                expire(&mut list, |timer| timer.deadline)
            }
            Step::Advance(span) => {
                time::advance(span).await;
                expire(&mut list, |_| now + span)
            }
        };
        expected.extend(firings);
        spent.extend(due);
    }
    let mut fired = std::mem::take(&mut *fired.lock().unwrap());
    fired.sort();
    expected.sort();
    (fired, expected)
}

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn timers_fire_exactly_when_a_sorted_list_says(steps in prop::collection::vec(step(), 0..300)) {
        let (fired, expected) = watchdog(|| {
            // One M: another might take a due timer, and read the clock only after the next step.
            let rt = Builder::new().procs(1).handoff(false).start_paused(true).build().unwrap();
            rt.block_on(rt.spawn(run(steps))).unwrap()
        });
        prop_assert_eq!(fired, expected);
    }
}
