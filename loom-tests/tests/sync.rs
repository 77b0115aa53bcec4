//! The channel, the wait group's count, the turnstile, and the lock under them.
//!
//! A lost wake-up shows as a deadlock, since loom's `block_on` sleeps until it is woken.

extern crate gmp_loom as gmp_scheduler;

#[allow(dead_code, unused_imports, reason = "the public handles use the rest")]
#[path = "../../runtime/src/sync/chan/mod.rs"]
mod chan;
#[path = "../../runtime/src/lock.rs"]
mod lock;
mod support;
#[path = "../../runtime/src/sync/turnstile.rs"]
mod turnstile;
#[allow(dead_code, reason = "the public handles use the rest")]
#[path = "../../runtime/src/sync/wait/mod.rs"]
mod wait;

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use loom::future::block_on;
use loom::thread::{self, JoinHandle};

use chan::{Chan, Receiving, Sending, State, Via};
use support::model;
use turnstile::Turnstile;
use wait::{Monitor, Place, Tally};

/// The context of a future that will be dropped without being polled again.
fn deaf() -> Context<'static> {
    Context::from_waker(Waker::noop())
}

fn spawn<S: 'static, R: 'static>(
    shared: &Arc<S>,
    body: impl FnOnce(&S) -> R + 'static,
) -> JoinHandle<R> {
    let shared = shared.clone();
    thread::spawn(move || body(&shared))
}

fn send(chan: &Chan<u8>, value: u8) -> bool {
    let (mut sending, mut value) = (Sending::new(chan, 1), Some(value));
    block_on(poll_fn(|cx| sending.poll_send(cx, &mut value))).is_ok()
}

fn recv(chan: &Chan<u8>) -> Option<u8> {
    let mut receiving = Receiving::new(chan);
    block_on(poll_fn(|cx| receiving.poll_one(cx)))
}

#[test]
fn the_lock_excludes_and_publishes() {
    model(3, || {
        let count = Arc::new(Monitor::new(0));
        let add = |count: &Monitor<u8>| count.update(|count, _| *count += 1);
        let other = spawn(&count, add);
        add(&count);
        add(&count);
        other.join().unwrap();
        assert_eq!(count.read(|count| *count), 3);
    });
}

#[test]
fn values_come_in_order_and_before_the_close() {
    for capacity in [0, 1] {
        model(2, move || {
            let chan = Arc::new(Chan::new(capacity));
            let sender = spawn(&chan, |chan| {
                assert!(send(chan, 1) && send(chan, 2));
                chan.update(State::drop_sender);
            });
            assert_eq!([(); 3].map(|()| recv(&chan)), [Some(1), Some(2), None]);
            sender.join().unwrap();
        });
    }
}

#[test]
fn a_dropped_receive_passes_its_call_on() {
    for capacity in [0, 1] {
        model(2, move || {
            let chan = Arc::new(Chan::new(capacity));
            let mut quitter = Receiving::new(&chan);
            assert!(quitter.poll_one(&deaf()).is_pending());
            let patient = spawn(&chan, recv);
            assert!(send(&chan, 7));
            drop(quitter);
            assert_eq!(patient.join().unwrap(), Some(7));
        });
    }
}

#[test]
fn a_call_that_was_held_back_is_relayed() {
    model(3, || {
        let chan = Arc::new(Chan::new(4));
        let mut first = Receiving::new(&chan);
        assert!(first.poll_one(&deaf()).is_pending());
        let second = spawn(&chan, recv);
        assert!(send(&chan, 7) && send(&chan, 7));
        assert_eq!(first.poll_one(&deaf()), Poll::Ready(Some(7)));
        assert_eq!(second.join().unwrap(), Some(7));
    });
}

#[test]
fn an_invitation_that_was_held_back_is_relayed() {
    model(3, || {
        let chan = Arc::new(Chan::new(3));
        (0..3).for_each(|_| chan.try_send(0).unwrap());
        let (mut first, mut value) = (Sending::new(&chan, 1), Some(1));
        assert!(first.poll_send(&deaf(), &mut value).is_pending());
        let second = spawn(&chan, |chan| send(chan, 2));
        assert!(chan.try_recv().is_ok() && chan.try_recv().is_ok());
        assert!(first.poll_send(&deaf(), &mut value).is_ready());
        assert!(second.join().unwrap());
    });
}

#[test]
fn an_abandoned_stream_swallows_no_call() {
    model(2, || {
        let chan = Arc::new(Chan::new(1));
        let mut abandoned = Place::default();
        let polled = chan.poll_one(&deaf(), Via::Handle, &mut abandoned);
        assert!(polled.is_pending());
        let patient = spawn(&chan, |chan| {
            let mut place = Place::default();
            block_on(poll_fn(|cx| chan.poll_one(cx, Via::Handle, &mut place)))
        });
        assert!(send(&chan, 7));
        assert_eq!(patient.join().unwrap(), Some(7));
    });
}

#[test]
fn a_dropped_send_delivers_nothing_and_passes_its_room_on() {
    for capacity in [0, 1] {
        model(2, move || {
            let chan = Arc::new(Chan::new(capacity));
            let filled = chan.try_send(0).is_ok();
            let mut quitter = Sending::new(&chan, 1);
            assert!(quitter.poll_send(&deaf(), &mut Some(1)).is_pending());
            let receiver = spawn(&chan, move |chan| {
                assert!(!filled || recv(chan) == Some(0));
                recv(chan)
            });
            let mut patient = Sending::new(&chan, 1);
            let mut value = Some(2);
            let mut quitter = Some(quitter);
            let sent = block_on(poll_fn(|cx| {
                let polled = patient.poll_send(cx, &mut value);
                quitter = None;
                polled
            }));
            assert!(sent.is_ok());
            assert_eq!(receiver.join().unwrap(), Some(2));
        });
    }
}

#[test]
fn a_rendezvous_that_both_sides_give_up_on_delivers_exactly_what_it_reported() {
    model(3, || {
        let chan = Arc::new(Chan::new(0));
        let sender = spawn(&chan, |chan| {
            let (mut sending, mut value) = (Sending::new(chan, 1), Some(7));
            (0..2).any(|_| sending.poll_send(&deaf(), &mut value).is_ready())
        });
        let mut receiving = Receiving::new(&chan);
        let received = (0..2).find_map(|_| match receiving.poll_one(&deaf()) {
            Poll::Ready(value) => value,
            Poll::Pending => None,
        });
        drop(receiving);
        let sent = sender.join().unwrap();
        assert_eq!(received.or(chan.try_recv().ok()), sent.then_some(7));

        // No room has leaked in either direction.
        assert!(chan.try_send(8).is_err());
        let mut receiving = Receiving::new(&chan);
        assert!(receiving.poll_one(&deaf()).is_pending());
        assert!(chan.try_send(8).is_ok());
    });
}

#[test]
fn two_players_on_one_rendezvous_never_get_their_own_ball() {
    model(2, || {
        let chan = Arc::new(Chan::new(0));
        let other = spawn(&chan, |chan| recv(chan) == Some(1) && send(chan, 2));
        assert!(send(&chan, 1));
        assert_eq!(recv(&chan), Some(2));
        assert!(other.join().unwrap());
    });
}

#[test]
fn the_latest_waker_is_the_one_woken() {
    model(3, || {
        let chan = Arc::new(Chan::new(1));
        let mut receiving = Receiving::new(&chan);
        assert!(receiving.poll_one(&deaf()).is_pending());
        let sender = spawn(&chan, |chan| send(chan, 7));
        assert_eq!(block_on(poll_fn(|cx| receiving.poll_one(cx))), Some(7));
        assert!(sender.join().unwrap());
    });
}

#[test]
fn the_last_receiver_leaves_no_value_and_no_sender_behind() {
    model(3, || {
        let chan = Arc::new(Chan::new(1));
        let sender = spawn(&chan, |chan| send(chan, 1) && send(chan, 2));
        chan.drop_receiver(&mut Place::default());
        assert!(!sender.join().unwrap());
        assert_eq!(chan.read(State::len), 0);
    });
}

#[test]
fn the_end_waits_for_a_permit() {
    for redeem in [true, false] {
        model(3, move || {
            let chan = Arc::new(Chan::new(1));
            assert!(Sending::new(&chan, 1).poll_reserve(&deaf()).is_ready());
            let holder = spawn(&chan, move |chan| {
                chan.close();
                chan.update(|state, wakes| match redeem {
                    true => assert_eq!(state.redeem_permit(7, wakes), None),
                    false => state.return_permits(1, wakes),
                });
            });
            assert_eq!(recv(&chan), redeem.then_some(7));
            holder.join().unwrap();
        });
    }
}

#[test]
fn reaching_zero_releases_a_waiter_though_the_count_rises_again() {
    model(3, || {
        let tally = Arc::new(Tally::default());
        tally.add_one();
        let mut until_zero = tally.until_zero();
        assert!(until_zero.poll(&deaf()).is_pending());
        let worker = spawn(&tally, |tally| {
            tally.remove_one();
            tally.add_one();
        });
        block_on(poll_fn(|cx| until_zero.poll(cx)));
        worker.join().unwrap();
    });
}

#[test]
fn the_turnstile_admits_one_at_a_time_and_a_quitter_passes_its_turn_on() {
    fn visit((turnstile, visits): &(Turnstile, loom::cell::Cell<u8>)) {
        let _inside = block_on(turnstile.enter());
        visits.set(visits.get() + 1);
    }
    model(3, || {
        #[allow(
            clippy::arc_with_non_send_sync,
            reason = "the turnstile guards the cell"
        )]
        let room = Arc::new((Turnstile::default(), loom::cell::Cell::new(0)));
        let first = block_on(room.0.enter());
        let mut quitter = Box::pin(room.0.enter());
        assert!(quitter.as_mut().poll(&mut deaf()).is_pending());
        let patient = spawn(&room, visit);
        drop((first, quitter));
        visit(&room);
        patient.join().unwrap();
        assert_eq!(room.1.get(), 2);
    });
}
