//! The same code compiles, and gives the same results, on tokio's `mpsc` and on ours.

#![deny(unused_mut)]

macro_rules! tests_on {
    ($name:ident, $($mpsc:ident)::+) => {
        mod $name {
            use std::future::poll_fn;

            use $($mpsc)::+::error::{SendError, TryRecvError, TrySendError};
            use $($mpsc)::+::{Receiver, Sender, UnboundedReceiver, channel, unbounded_channel};

            use crate::by_hand::{at_once, waiting};
            use crate::support::Count;

            #[test]
            fn capacity_counts_values_and_permits() {
                let (tx, mut rx): (Sender<u8>, Receiver<u8>) = channel(3);
                tx.try_send(1).unwrap();
                let permit = at_once(tx.reserve()).unwrap();
                assert_eq!((tx.capacity(), rx.capacity(), rx.len()), (1, 1, 1));
                let owned = tx.clone().try_reserve_owned().unwrap();
                assert!(owned.same_channel_as_sender(&tx));
                assert!(matches!(tx.try_reserve(), Err(TrySendError::Full(()))));

                let reserve = waiting(tx.clone().reserve_owned());
                drop(permit);
                assert!(reserve.finish().unwrap().release().same_channel(&tx));
                owned.send(2);
                assert_eq!([rx.try_recv(), rx.try_recv()], [Ok(1), Ok(2)]);
                assert_eq!((tx.capacity(), tx.max_capacity(), rx.max_capacity()), (3, 3, 3));
            }

            #[test]
            fn a_permit_still_sends_after_a_close_and_the_end_waits_for_it() {
                let (tx, mut rx) = channel(2);
                let (used, unused) = (tx.try_reserve().unwrap(), tx.try_reserve().unwrap());
                rx.close();
                assert!(tx.is_closed() && rx.is_closed());
                assert!(at_once(tx.reserve()).is_err());
                used.send(1);
                assert_eq!(at_once(rx.recv()), Some(1));
                assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
                let end = waiting(rx.recv());
                drop(unused);
                assert_eq!(end.finish(), None);
            }

            #[test]
            fn a_large_reservation_keeps_its_turn() {
                let (tx, mut rx) = channel(3);
                assert!(at_once(tx.reserve_many(4)).is_err());
                assert_eq!(at_once(tx.reserve_many(0)).unwrap().len(), 0);
                tx.try_send(1).unwrap();
                let (large, small) = (waiting(tx.reserve_many(3)), waiting(tx.send(9)));
                assert_eq!(rx.try_recv(), Ok(1));
                assert!(!small.is_woken());

                let mut permits = large.finish().unwrap();
                permits.next().unwrap().send(2);
                assert_eq!(permits.len(), 2);
                drop(permits);
                assert_eq!(small.finish(), Ok(()));
                assert_eq!(tx.capacity(), 1);
            }

            #[test]
            fn a_dropped_reservation_unblocks_those_behind_it() {
                let (tx, _rx) = channel(2);
                tx.try_send(1).unwrap();
                let (large, small) = (waiting(tx.reserve_many(2)), waiting(tx.send(2)));
                drop(large);
                assert_eq!(small.finish(), Ok(()));
            }

            #[test]
            fn a_weak_sender_does_not_keep_the_channel_open() {
                let (tx, mut rx) = channel(1);
                let weak = tx.downgrade();
                assert_eq!(weak.clone().weak_count(), 2);
                assert_eq!(tx.weak_count(), 1);
                weak.upgrade().unwrap().try_send(1).unwrap();
                assert_eq!((rx.sender_strong_count(), rx.sender_weak_count()), (1, 1));
                drop(tx);
                assert!(weak.upgrade().is_none());
                assert_eq!([at_once(rx.recv()), at_once(rx.recv())], [Some(1), None]);
            }

            #[test]
            fn an_unbounded_sender_sees_its_receiver_go() {
                let drops = Count::default();
                let (tx, rx): (_, UnboundedReceiver<_>) = unbounded_channel();
                tx.downgrade().upgrade().unwrap().send(drops.token()).unwrap();
                let closed = waiting(tx.closed());
                drop(rx);
                closed.finish();
                assert_eq!(drops.get(), 1);
                assert!(matches!(tx.send(drops.token()), Err(SendError(_))));
            }

            #[test]
            fn polling_wakes_only_the_latest_caller() {
                let (tx, mut rx) = unbounded_channel();
                drop(waiting(poll_fn(|cx| rx.poll_recv(cx))));
                let mut buffer = Vec::new();
                let many = waiting(poll_fn(|cx| rx.poll_recv_many(cx, &mut buffer, 2)));
                (1..=5).for_each(|n| tx.send(n).unwrap());
                assert_eq!(many.finish(), 2);
                assert_eq!(at_once(rx.recv_many(&mut buffer, 1)), 1);
                assert_eq!(rx.blocking_recv_many(&mut buffer, 1), 1);
                assert_eq!((buffer, rx.blocking_recv()), (vec![1, 2, 3, 4], Some(5)));
            }

            #[test]
            fn handles_and_futures_are_send_for_values_that_are_not_sync() {
                fn shared(_: &(impl Send + Sync + Unpin + std::panic::UnwindSafe)) {}
                fn sent(_: impl Send) {}
                let (tx, mut rx) = channel(1);
                shared(&tx);
                shared(&rx);
                sent(tx.send(std::cell::Cell::new(1)));
                sent((tx.reserve(), tx.closed(), rx.recv()));
            }
        }
    };
}

tests_on!(on_gmp, gmp::sync::mpsc);
tests_on!(on_tokio, tokio::sync::mpsc);

#[test]
fn a_value_sent_by_permit_to_no_receiver_is_dropped_at_once() {
    let drops = crate::support::Count::default();
    let (tx, rx) = gmp::sync::mpsc::channel(1);
    let permit = tx.try_reserve().unwrap();
    drop(rx);
    permit.send(drops.token());
    assert_eq!(drops.get(), 1);
}
