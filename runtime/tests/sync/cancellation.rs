//! Futures that are dropped, or forgotten, half way.

use std::mem;

use futures::StreamExt;
use gmp::sync::{TryRecvError, channel, mpsc};

use crate::by_hand::{at_once, waiting};
use crate::support::Count;

#[test]
fn a_receive_dropped_after_its_wake_passes_it_to_the_next() {
    for capacity in [0, 1, 64] {
        let (tx, rx) = channel(capacity);
        let [first, second, third] = [(); 3].map(|()| waiting(rx.recv()));
        tx.try_send(7).unwrap();
        assert!(first.is_woken() && !second.is_woken());
        drop(first);
        assert!(second.is_woken() && !third.is_woken());
        drop(second);
        assert_eq!(third.finish(), Some(7));
    }
}

#[test]
fn a_send_dropped_after_its_wake_has_not_delivered_and_passes_the_room_on() {
    let drops = Count::default();
    let (tx, rx) = channel(1);
    tx.try_send((0, drops.token())).unwrap();
    let [first, second] = [1, 2].map(|n| waiting(tx.send((n, drops.token()))));
    let _kept = rx.try_recv().unwrap();
    assert!(first.is_woken() && !second.is_woken());

    drop(first);
    assert_eq!((drops.get(), rx.len()), (1, 0));
    second.finish().unwrap();
    assert_eq!(rx.try_recv().unwrap().0, 2);
}

#[test]
fn waiters_that_leave_from_anywhere_in_the_line_take_no_wake_with_them() {
    let (tx, rx) = channel(100);
    let mut receives: Vec<_> = (0..100).map(|n| (n, waiting(rx.recv()))).collect();
    receives.retain(|(n, _)| n % 7 == 3);
    for (n, receive) in receives {
        assert!(!receive.is_woken());
        tx.try_send(n).unwrap();
        assert_eq!(receive.finish(), Some(n));
    }
}

#[test]
fn a_receive_whose_value_was_taken_by_another_waits_again() {
    let (tx, rx) = channel(1);
    let mut receive = waiting(rx.recv());
    tx.try_send(1).unwrap();
    assert_eq!(rx.try_recv(), Ok(1));
    assert!(receive.poll().is_pending());
    tx.try_send(2).unwrap();
    assert_eq!(receive.finish(), Some(2));
}

#[test]
fn a_stream_that_is_no_longer_polled_holds_up_no_other_receiver() {
    let (tx, rx) = channel(1);
    let (mut abandoned, mut stream) = (rx.clone(), rx.clone());
    drop(waiting(abandoned.next()));
    let next = waiting(stream.next());
    tx.try_send(1).unwrap();
    assert_eq!(next.finish(), Some(1));

    drop(waiting(abandoned.next()));
    let receive = waiting(rx.recv());
    tx.try_send(2).unwrap();
    assert_eq!(receive.finish(), Some(2));
}

#[test]
fn a_forgotten_receive_costs_one_wake_and_no_value() {
    let (tx, rx) = channel(2);
    mem::forget(waiting(rx.recv()));
    let receive = waiting(rx.recv());
    tx.try_send(1).unwrap();
    tx.try_send(2).unwrap();
    assert_eq!(receive.finish(), Some(1));
    assert_eq!(at_once(rx.recv()), Some(2));

    let receive = waiting(rx.recv());
    tx.try_send(3).unwrap();
    assert_eq!(receive.finish(), Some(3));
}

#[test]
fn a_receive_forgotten_at_a_rendezvous_holds_one_value_back_until_the_close() {
    let (tx, rx) = channel(0);
    mem::forget(waiting(rx.recv()));
    tx.try_send(1).unwrap();
    let receive = waiting(rx.recv());
    tx.try_send(2).unwrap();
    assert_eq!(receive.finish(), Some(1));
    drop(tx);
    assert_eq!(at_once(rx.recv()), Some(2));
}

#[test]
fn a_crowd_of_forgotten_futures_does_not_stop_a_busy_channel() {
    let (tx, rx) = channel(1000);
    (0..5).for_each(|_| mem::forget(waiting(rx.recv())));
    let receive = waiting(rx.recv());
    while tx.try_send(0).is_ok() {}
    assert_eq!(receive.finish(), Some(0));

    (0..5).for_each(|_| mem::forget(waiting(tx.send(0))));
    let send = waiting(tx.send(0));
    while rx.try_recv().is_ok() {}
    assert_eq!(send.finish(), Ok(()));
}

#[test]
fn a_forgotten_receive_costs_a_sole_receiver_nothing() {
    let (tx, mut rx) = mpsc::channel(1);
    mem::forget(waiting(rx.recv()));
    let receive = waiting(rx.recv());
    tx.try_send(1).unwrap();
    assert_eq!(receive.finish(), Some(1));
}

#[test]
fn a_forgotten_send_keeps_one_slot_but_not_the_channel_open() {
    let (tx, rx) = channel(2);
    (1..=2).for_each(|n| tx.try_send(n).unwrap());
    mem::forget(waiting(tx.send(3)));
    assert_eq!([rx.try_recv(), rx.try_recv()], [Ok(1), Ok(2)]);
    assert_eq!(tx.capacity(), 1);
    drop(tx);
    assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
}
