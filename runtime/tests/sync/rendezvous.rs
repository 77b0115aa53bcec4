//! Capacity 0.

use futures::StreamExt;
use gmp::sync::{TryRecvError, TrySendError, channel, mpsc};

use crate::by_hand::{at_once, waiting};

#[test]
fn each_waiting_receiver_admits_one_send() {
    let (tx, rx) = channel(0);
    assert_eq!(tx.try_send(0), Err(TrySendError::Full(0)));
    let mut stream = rx.clone();
    let receives = [waiting(rx.recv()), waiting(rx.recv())];
    assert_eq!(
        [tx.try_send(1), at_once(tx.send(2)).map_err(Into::into)],
        [Ok(()); 2]
    );
    assert_eq!(tx.try_send(3), Err(TrySendError::Full(3)));
    assert_eq!(receives.map(|receive| receive.finish()), [Some(1), Some(2)]);

    let next = waiting(stream.next());
    tx.try_send(4).unwrap();
    assert_eq!(tx.try_send(5), Err(TrySendError::Full(5)));
    assert_eq!(next.finish(), Some(4));
}

#[test]
fn a_send_waits_until_a_receiver_asks() {
    let (tx, rx) = channel(0);
    let (first, mut second) = (waiting(tx.send(1)), waiting(tx.send(2)));
    let receive = waiting(rx.recv());
    assert_eq!(first.finish(), Ok(()));
    assert_eq!(receive.finish(), Some(1));
    assert!(!second.is_woken() && second.poll().is_pending());
}

#[test]
fn a_sender_that_turns_round_does_not_receive_its_own_value() {
    let (tx, rx) = channel(0);
    let theirs = waiting(rx.recv());
    tx.try_send(1).unwrap();
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    let mine = waiting(rx.recv());
    assert_eq!(theirs.finish(), Some(1));
    tx.try_send(2).unwrap();
    assert_eq!(mine.finish(), Some(2));
}

#[test]
fn recv_many_leaves_the_values_meant_for_other_receivers() {
    let (tx, rx) = channel(0);
    let mut buffer = Vec::new();
    let (many, one) = (waiting(rx.recv_many(&mut buffer, 9)), waiting(rx.recv()));
    (1..=2).for_each(|n| tx.try_send(n).unwrap());
    assert_eq!((many.finish(), one.finish()), (1, Some(2)));
}

#[test]
fn nobody_sees_the_end_while_a_value_could_still_be_given_up() {
    let (tx, rx) = channel(0);
    let quitter = waiting(rx.recv());
    tx.try_send(1).unwrap();
    let patient = waiting(rx.recv());
    drop(tx);
    assert_eq!(patient.finish(), Some(1));
    drop(quitter);
}

#[test]
fn a_receive_that_was_dropped_admits_no_later_send() {
    let (tx, rx) = channel(0);
    drop(waiting(rx.recv()));
    assert_eq!(tx.try_send(1), Err(TrySendError::Full(1)));

    let (tx, mut rx) = mpsc::channel(0);
    drop(waiting(rx.recv()));
    assert_eq!(tx.try_send(1), Err(TrySendError::Full(1)));
}

#[test]
fn a_send_dropped_after_the_meeting_has_not_delivered() {
    let (tx, rx) = channel(0);
    let (first, second) = (waiting(tx.send(1)), waiting(tx.send(2)));
    let mut receive = waiting(rx.recv());
    drop(first);
    assert!(receive.poll().is_pending());
    assert_eq!(second.finish(), Ok(()));
    assert_eq!(receive.finish(), Some(2));
}

#[test]
fn receives_dropped_after_the_meeting_leave_one_value_for_the_next() {
    let (tx, rx) = channel(0);
    let (first, mut second) = (waiting(tx.send(1)), waiting(tx.send(2)));
    (0..10).for_each(|_| drop(waiting(rx.recv())));
    assert_eq!(first.finish(), Ok(()));
    assert!(second.poll().is_pending());
    assert_eq!(at_once(rx.recv()), Some(1));
    assert!(second.poll().is_pending());
}

#[test]
fn when_both_sides_give_up_nothing_is_left() {
    let (tx, rx) = channel(0);
    let send = waiting(tx.send(1));
    drop(waiting(rx.recv()));
    drop(send);
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    assert_eq!(tx.try_send(2), Err(TrySendError::Full(2)));
}

#[test]
fn try_recv_lets_one_waiting_sender_go_ahead() {
    let (tx, rx) = channel(0);
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    let (first, second) = (waiting(tx.send(1)), waiting(tx.send(2)));
    (0..10).for_each(|_| assert_eq!(rx.try_recv(), Err(TryRecvError::Empty)));
    assert_eq!(first.finish(), Ok(()));
    assert_eq!(rx.try_recv(), Ok(1));
    assert!(!second.is_woken());
}

#[test]
fn a_permit_is_a_receiver_that_waits() {
    let (tx, rx) = channel(0);
    let reserve = waiting(tx.reserve());
    let receive = waiting(rx.recv());
    let permit = reserve.finish().unwrap();
    assert_eq!(tx.try_send(1), Err(TrySendError::Full(1)));
    permit.send(2);
    assert_eq!(receive.finish(), Some(2));
}
