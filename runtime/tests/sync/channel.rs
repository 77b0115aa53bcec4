//! Order, capacity and closing.

use std::rc::Rc;

use futures::StreamExt;
use gmp::sync::{SendError, TryRecvError, TrySendError, channel, oneshot, unbounded};

use crate::by_hand::{at_once, waiting};
use crate::support::Count;

#[test]
fn a_receive_makes_room_for_the_sender_that_waits_and_for_no_other() {
    let (tx, rx) = channel(2);
    at_once(tx.send(1)).unwrap();
    at_once(tx.send(2)).unwrap();
    let third = waiting(tx.send(3));

    assert_eq!(at_once(rx.recv()), Some(1));
    assert_eq!(tx.try_send(4), Err(TrySendError::Full(4)));
    assert_eq!(third.finish(), Ok(()));
    assert_eq!([rx.try_recv(), rx.try_recv()], [Ok(2), Ok(3)]);
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
}

#[test]
fn a_waiting_receiver_takes_a_value_beyond_the_capacity() {
    let (tx, rx) = channel(1);
    let receive = waiting(rx.recv());
    assert_eq!([1, 2].map(|n| tx.try_send(n)), [Ok(()); 2]);
    assert_eq!((tx.try_send(3), tx.len()), (Err(TrySendError::Full(3)), 1));
    assert_eq!(receive.finish(), Some(1));
    assert_eq!(tx.try_send(3), Err(TrySendError::Full(3)));
}

#[test]
fn a_waiting_receiver_serves_a_waiting_sender_while_a_permit_holds_the_room() {
    let (tx, rx) = channel(1);
    let _permit = tx.try_reserve().unwrap();
    let (first, second) = (waiting(tx.send(1)), waiting(tx.send(2)));
    let receive = waiting(rx.recv());
    assert_eq!(tx.try_send(3), Err(TrySendError::Full(3)));
    assert_eq!(first.finish(), Ok(()));
    assert!(!second.is_woken());
    assert_eq!(receive.finish(), Some(1));
}

#[test]
fn a_waiting_receiver_lets_no_send_past_a_large_reservation() {
    let (tx, rx) = channel(2);
    let permit = tx.try_reserve().unwrap();
    let reservation = waiting(tx.reserve_many(2));
    let _receive = waiting(rx.recv());
    assert_eq!(tx.try_send(1), Err(TrySendError::Full(1)));
    drop(permit);
    assert_eq!(reservation.finish().unwrap().len(), 2);
}

#[test]
fn a_burst_reaches_every_waiting_receiver_though_each_takes_only_one() {
    let (tx, rx) = unbounded();
    let receives: Vec<_> = (0..200).map(|_| waiting(rx.recv())).collect();
    (0..200).for_each(|n| tx.send(n).unwrap());
    assert!(receives.iter().filter(|r| r.is_woken()).count() < 10);
    let received = receives.into_iter().map(|receive| receive.finish());
    assert!(received.eq((0..200).map(Some)));
}

#[test]
fn a_long_line_of_senders_is_served_in_order_however_eager_the_newcomers() {
    let (tx, rx) = channel(100);
    (0..100).for_each(|_| tx.try_send(0).unwrap());
    let sends: Vec<_> = (0..50).map(|_| waiting(tx.send(1))).collect();
    for send in sends {
        assert_eq!(at_once(rx.recv_many(&mut Vec::new(), 10)), 10);
        while tx.try_send(0).is_ok() {}
        assert_eq!(send.finish(), Ok(()));
    }
}

#[test]
fn queued_values_are_received_after_a_close() {
    let (tx, rx) = channel(2);
    at_once(tx.send(1)).unwrap();
    at_once(tx.send(2)).unwrap();
    tx.close();
    rx.close();

    assert_eq!(at_once(tx.send(3)), Err(SendError(3)));
    assert_eq!(tx.try_send(3), Err(TrySendError::Closed(3)));
    let received = [(); 4].map(|()| at_once(rx.recv()));
    assert_eq!(received, [Some(1), Some(2), None, None]);
    assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn a_close_gives_waiting_senders_their_values_back() {
    let (tx, rx) = channel(1);
    tx.try_send(1).unwrap();
    let (invited, in_line) = (waiting(tx.send(2)), waiting(tx.send(3)));
    let watcher = waiting(tx.closed());
    assert_eq!(rx.try_recv(), Ok(1));
    rx.close();

    assert_eq!(invited.finish(), Err(SendError(2)));
    assert_eq!(in_line.finish(), Err(SendError(3)));
    watcher.finish();
    assert_eq!(at_once(rx.recv()), None);
}

#[test]
fn the_last_sender_to_go_ends_every_waiting_receive() {
    let (tx, rx) = channel::<u8>(1);
    let mut stream = rx.clone();
    let receives = [
        waiting(rx.recv()),
        waiting(rx.recv()),
        waiting(stream.next()),
    ];
    let last = tx.clone();
    drop(tx);
    assert!(!receives[0].is_woken() && !rx.is_closed());
    drop(last);
    assert_eq!(receives.map(|receive| receive.finish()), [None; 3]);
}

#[test]
fn a_value_sent_just_before_the_sender_goes_comes_before_the_close() {
    for capacity in [0, 1, 64] {
        let (tx, rx) = channel(capacity);
        let receive = waiting(rx.recv());
        tx.try_send(7).unwrap();
        drop(tx);
        assert_eq!(receive.finish(), Some(7));
        assert_eq!(at_once(rx.recv()), None);
    }
}

#[test]
fn waiters_are_served_in_the_order_they_came() {
    let (tx, rx) = channel(1);
    let mut receives: Vec<_> = (0..5).map(|_| waiting(rx.recv())).collect();
    for n in 0..5 {
        tx.try_send(n).unwrap();
        assert_eq!(receives.remove(0).finish(), Some(n));
        assert!(receives.iter().all(|later| !later.is_woken()));
    }

    tx.try_send(0).unwrap();
    let mut sends: Vec<_> = (1..5).map(|n| waiting(tx.send(n))).collect();
    for n in 0..4 {
        assert_eq!(rx.try_recv(), Ok(n));
        assert!(sends.iter_mut().skip(1).all(|s| s.poll().is_pending()));
        assert_eq!(sends.remove(0).finish(), Ok(()));
    }
}

#[test]
fn queued_values_are_dropped_when_the_last_receiver_goes() {
    let drops = Count::default();
    let (tx, rx) = unbounded();
    (0..10_000).for_each(|_| tx.send(drops.token()).unwrap());
    let last = rx.clone();
    drop(rx);
    assert_eq!(drops.get(), 0);
    drop(last);
    assert_eq!(drops.get(), 10_000);
    assert!(tx.is_closed() && tx.is_empty());
}

#[test]
fn a_caller_awaiting_a_reply_learns_that_the_server_has_gone() {
    let (requests, server) = channel(1);
    let (reply_to, reply) = oneshot::channel::<u8>();
    requests.try_send(reply_to).unwrap();
    let reply = waiting(reply);
    drop(server);
    assert!(reply.finish().is_err());
}

#[test]
fn a_receiver_is_a_stream_that_ends_with_the_channel() {
    let (tx, rx) = unbounded();
    (0..5000).for_each(|n| tx.send(n).unwrap());
    tx.close();
    assert_eq!(at_once(rx.collect::<Vec<_>>()), Vec::from_iter(0..5000));
}

#[test]
fn recv_many_appends_up_to_its_limit_and_makes_that_much_room() {
    let (tx, rx) = channel(3);
    (1..=3).for_each(|n| tx.try_send(n).unwrap());
    let sends = [4, 5, 6].map(|n| waiting(tx.send(n)));
    let mut buffer = vec![0];

    assert_eq!(at_once(rx.recv_many(&mut buffer, 0)), 0);
    assert_eq!(at_once(rx.recv_many(&mut buffer, 2)), 2);
    assert_eq!(sends.each_ref().map(|s| s.is_woken()), [true, true, false]);
    drop(sends);
    tx.close();
    assert_eq!(at_once(rx.recv_many(&mut buffer, usize::MAX)), 1);
    assert_eq!(at_once(rx.recv_many(&mut buffer, 1)), 0);
    assert_eq!(buffer, [0, 1, 2, 3]);
}

#[test]
fn values_may_be_empty_huge_borrowed_or_local_to_a_thread() {
    fn round_trip<T: Clone + PartialEq>(value: T) {
        let (tx, rx) = channel(20);
        (0..20).for_each(|_| tx.try_send(value.clone()).unwrap());
        assert!(tx.try_send(value.clone()).is_err());
        assert!((0..20).all(|_| rx.try_recv().is_ok_and(|got| got == value)));
        assert!(rx.is_empty());
    }
    round_trip(());
    round_trip([7_u8; 20_000]);
    round_trip(String::from("borrowed").as_str());
    round_trip(Rc::new(7));
}

#[test]
fn debug_output_needs_nothing_of_the_value() {
    struct Opaque;
    let (tx, rx) = channel(2);
    tx.try_send(Opaque).unwrap();
    let shown = "Receiver { max_capacity: 2, len: 1, closed: false }";
    assert_eq!(format!("{rx:?}"), shown);
}
