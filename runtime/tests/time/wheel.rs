//! The shipped wheel against a sorted set, one pop at a time. This reaches what the public API
//! cannot hold still: timers that come and go while a large bucket is half dealt out.

#[path = "../../src/time/wheel.rs"]
mod shipped;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use proptest::prelude::*;
use shipped::{NEVER, Place, Placed, Tick, Wheel};

use crate::order::{seeded, span};

struct Timer {
    /// Its deadline, and a number that tells it from others.
    key: (Tick, usize),
    place: Cell<Place>,
}

impl Placed for Rc<Timer> {
    fn moved_to(&self, place: Place) {
        self.place.set(place);
    }

    fn is_near(&self) {}
}

#[derive(Clone, Debug)]
enum Step {
    Arm { count: u64, after: Tick, over: Tick },
    CancelOneIn(usize),
    Pass(Tick),
    Pop(usize),
    Tighten,
}

fn step() -> impl Strategy<Value = Step> {
    let ticks = || span().prop_map(|span| span.as_nanos() as Tick);
    let count = prop_oneof![4 => 1..10u64, 1 => 1000..3000u64];
    prop_oneof![
        (count, ticks(), ticks()).prop_map(|(count, after, over)| Step::Arm { count, after, over }),
        (1..20usize).prop_map(Step::CancelOneIn),
        ticks().prop_map(Step::Pass),
        prop_oneof![1..3usize, 1..3000usize].prop_map(Step::Pop),
        Just(Step::Tighten),
    ]
}

fn run(mut now: Tick, steps: Vec<Step>) {
    let (mut wheel, mut sorted, mut all) = (Wheel::new(), BTreeSet::new(), Vec::new());
    let earliest = |sorted: &BTreeSet<(Tick, usize)>| sorted.first().map_or(NEVER, |key| key.0);
    for step in steps {
        match step {
            Step::Arm { count, after, over } => {
                for n in 0..count {
                    let key = (now + after + n * 0x9E37_79B9 % over, all.len());
                    let place = Cell::new(Place(0));
                    all.push(Rc::new(Timer { key, place }));
                    wheel.insert(key.0, Rc::clone(&all[key.1]));
                    sorted.insert(key);
                }
            }
            Step::CancelOneIn(stride) => {
                for timer in all.iter().step_by(stride) {
                    if sorted.remove(&timer.key) {
                        assert_eq!(wheel.remove(timer.place.get()).key, timer.key);
                    }
                }
            }
            Step::Pass(ticks) => now += ticks,
            Step::Pop(calls) => {
                for _ in 0..calls {
                    if let Some(timer) = wheel.pop(now) {
                        assert!(timer.key.0 <= now && timer.key.0 == earliest(&sorted));
                        assert!(sorted.remove(&timer.key));
                    }
                }
            }
            Step::Tighten => {
                wheel.tighten();
                assert!(wheel.floor() <= now || wheel.floor() == earliest(&sorted));
            }
        }
        assert!(wheel.floor() <= earliest(&sorted));
    }
    let left = wheel.into_timers().map(|timer| timer.key);
    assert_eq!(left.collect::<BTreeSet<_>>(), sorted);
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn the_wheel_pops_in_the_order_of_a_sorted_set(
        start in prop_oneof![Just(0), 0..NEVER / 2],
        steps in prop::collection::vec(step(), 0..80),
    ) {
        run(start, steps);
    }
}
