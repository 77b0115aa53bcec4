//! Any sequence of sends, receives, polls and drops, checked against a plain queue.

use std::collections::VecDeque;
use std::task::Poll;

use futures::StreamExt;
use gmp::sync::{Permit, Receiver, Sender, channel};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::by_hand::Stepped;

#[derive(Clone, Copy, Debug)]
enum Step {
    Send,
    Reserve,
    Hold,
    Redeem,
    Release,
    Recv,
    Next,
    TrySend,
    TryRecv,
    Poll(usize),
    Drop(usize),
    Settle,
}

fn step() -> impl Strategy<Value = Step> {
    use Step::*;
    prop_oneof![
        4 => prop::sample::select(vec![Send, Send, Reserve, Recv, Recv, Next, TrySend, TryRecv]),
        1 => prop::sample::select(vec![Hold, Hold, Redeem, Release]),
        2 => any::<usize>().prop_map(Poll),
        2 => any::<usize>().prop_map(Drop),
        1 => Just(Settle),
    ]
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Send,
    Recv,
    Stream,
}

enum Done {
    Sent(usize),
    Received(Option<usize>),
}

struct World<'a> {
    tx: &'a Sender<usize>,
    rx: &'a Receiver<usize>,
    pending: Vec<(Kind, Stepped<'a, Done>)>,
    permits: Vec<Permit<'a, usize>>,
    /// The values reported sent and not yet reported received.
    expected: VecDeque<usize>,
    most_receives: usize,
}

impl<'a> World<'a> {
    fn take(&mut self, step: Step, n: usize) {
        let (tx, rx) = (self.tx, self.rx);
        let count = self.pending.len();
        match step {
            Step::Send => self.start(Kind::Send, async move {
                tx.send(n).await.unwrap();
                Done::Sent(n)
            }),
            Step::Reserve => self.start(Kind::Send, async move {
                tx.reserve().await.unwrap().send(n);
                Done::Sent(n)
            }),
            Step::Hold => self.permits.extend(tx.try_reserve()),
            Step::Redeem => {
                if let Some(permit) = self.permits.pop() {
                    permit.send(n);
                    self.expected.push_back(n);
                }
            }
            Step::Release => drop(self.permits.pop()),
            Step::Recv => self.start(Kind::Recv, async { Done::Received(rx.recv().await) }),
            Step::Next => self.start(Kind::Stream, async {
                Done::Received(rx.clone().next().await)
            }),
            Step::TrySend => self.expected.extend(tx.try_send(n).ok().map(|()| n)),
            Step::TryRecv => match rx.try_recv() {
                Ok(n) => assert_eq!(Some(n), self.expected.pop_front()),
                Err(_) if tx.max_capacity() == 0 => {
                    assert!(self.expected.len() <= self.receives())
                }
                Err(_) => assert!(self.expected.is_empty()),
            },
            Step::Poll(which) if count > 0 => self.poll(which % count),
            Step::Drop(which) if count > 0 => drop(self.pending.remove(which % count)),
            Step::Poll(_) | Step::Drop(_) => {}
            Step::Settle => self.settle(),
        }
        self.most_receives = self.most_receives.max(self.receives());
        let (held, capacity) = (self.expected.len(), tx.max_capacity());
        assert_eq!(rx.len(), held.min(capacity));
        // At a rendezvous, a `try_recv` admits one.
        assert!(held <= capacity.max(1) + self.most_receives);
    }

    fn start(&mut self, kind: Kind, future: impl Future<Output = Done> + 'a) {
        self.pending.push((kind, Stepped::new(future)));
        self.poll(self.pending.len() - 1);
    }

    fn poll(&mut self, which: usize) {
        match self.pending[which].1.poll() {
            Poll::Pending => return,
            Poll::Ready(Done::Sent(n)) => self.expected.push_back(n),
            Poll::Ready(Done::Received(n)) => {
                assert_eq!(n, Some(self.expected.pop_front().unwrap()));
            }
        }
        self.pending.remove(which);
    }

    fn waiting(&self, kind: Kind) -> usize {
        self.pending.iter().filter(|(is, _)| *is == kind).count()
    }

    fn receives(&self) -> usize {
        self.waiting(Kind::Recv) + self.waiting(Kind::Stream)
    }

    /// Polls what was woken, as an executor would. Then nobody may be waiting needlessly.
    fn settle(&mut self) {
        while let Some(woken) = self.pending.iter().position(|(_, f)| f.is_woken()) {
            self.poll(woken);
        }
        let (sends, receives) = (self.waiting(Kind::Send), self.receives());
        assert!(receives == 0 || self.expected.is_empty());
        let taken = self.expected.len() + self.permits.len();
        // Only a `recv` adds room to a buffer, and a stream does not.
        let room = match self.tx.max_capacity() {
            0 => receives,
            capacity => capacity + self.waiting(Kind::Recv),
        };
        assert!(sends == 0 || taken >= room);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_value_wake_or_slot_is_ever_lost(
        capacity in prop::sample::select(vec![0, 0, 1, 2, 8, 64]),
        start_full: bool,
        waiters in 0..12_usize,
        steps in prop::collection::vec(step(), 0..80),
    ) {
        let (tx, rx) = channel(capacity);
        let mut world = World {
            tx: &tx,
            rx: &rx,
            pending: Vec::new(),
            permits: Vec::new(),
            expected: VecDeque::new(),
            most_receives: 0,
        };
        // Long lines are rare by chance, so start with one.
        let (opening, count) = match start_full {
            true => (Step::Send, capacity + waiters),
            false => (Step::Recv, waiters),
        };
        for (n, step) in std::iter::repeat_n(opening, count).chain(steps).enumerate() {
            world.take(step, n);
        }
        world.settle();
        drop(world);
        assert_eq!(tx.capacity(), capacity.saturating_sub(rx.len()));
    }
}
