//! Wakers and destructors that come back to the channel, or panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::ptr;
use std::sync::Arc;
use std::task::{Context, RawWaker, RawWakerVTable, Wake, Waker};

use gmp::sync::{Sender, UnboundedSender, channel, unbounded};

use crate::by_hand::{at_once, waiting};
use crate::support::{Count, watchdog};

fn poll_with(future: &mut (impl Future + Unpin), waker: &Waker) -> bool {
    let mut cx = Context::from_waker(waker);
    Pin::new(future).poll(&mut cx).is_ready()
}

/// A waker that locks the channel of `tx` whenever it is cloned, woken or dropped.
fn nosy_waker(tx: Sender<u8>) -> Waker {
    static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, look, look, look);
    fn clone(tx: *const ()) -> RawWaker {
        look(tx);
        RawWaker::new(tx, &VTABLE)
    }
    fn look(tx: *const ()) {
        // SAFETY: the pointer is to the sender leaked below, which is `Sync`.
        unsafe { &*tx.cast::<Sender<u8>>() }.len();
    }
    let tx = ptr::from_ref(Box::leak(Box::new(tx)));
    // SAFETY: the table's functions own nothing, and may run on any thread at any time.
    unsafe { Waker::new(tx.cast(), &VTABLE) }
}

#[test]
fn a_waker_may_use_the_channel_when_cloned_woken_replaced_or_dropped() {
    watchdog(|| {
        let (tx, rx) = channel(0);
        let wakers = [(); 2].map(|()| nosy_waker(tx.clone()));
        let (mut woken, mut dropped) = (rx.recv(), rx.recv());
        for waker in &wakers {
            assert!(!poll_with(&mut woken, waker) && !poll_with(&mut dropped, waker));
        }
        drop(dropped);
        tx.try_send(1).unwrap();
        assert!(poll_with(&mut woken, &wakers[0]));

        let (mut refused, mut dropped) = (tx.send(2), tx.send(3));
        for waker in &wakers {
            assert!(!poll_with(&mut refused, waker) && !poll_with(&mut dropped, waker));
        }
        drop(dropped);
        rx.close();
        assert!(poll_with(&mut refused, &wakers[0]));
    });
}

struct Panics;

impl Wake for Panics {
    fn wake(self: Arc<Self>) {
        panic!("a waker panics, as the test intends");
    }
}

#[test]
fn a_waker_that_panics_costs_the_other_side_no_value() {
    let (tx, rx) = channel(1);
    tx.try_send(1).unwrap();
    let mut send = tx.send(2);
    assert!(!poll_with(&mut send, &Arc::new(Panics).into()));
    assert_eq!(at_once(rx.recv()), Some(1));
}

#[test]
fn a_forgotten_permit_does_not_hide_the_end_once_the_senders_are_gone() {
    let (tx, rx) = channel::<u8>(1);
    std::mem::forget(tx.try_reserve().unwrap());
    let receive = waiting(rx.recv());
    drop(tx);
    assert_eq!(receive.finish(), None);
}

#[test]
fn a_waker_that_panics_keeps_no_other_from_hearing_of_the_close() {
    let (tx, rx) = channel::<u8>(1);
    let mut bombs = [rx.recv(), rx.recv()];
    for bomb in &mut bombs {
        assert!(!poll_with(bomb, &Arc::new(Panics).into()));
    }
    let bystander = waiting(rx.recv());
    tx.close();
    assert_eq!(bystander.finish(), None);
}

#[test]
fn a_queued_value_may_hold_a_sender_to_its_own_channel() {
    struct Message(#[expect(dead_code)] UnboundedSender<Message>);
    watchdog(|| {
        let (tx, rx) = unbounded();
        tx.send(Message(tx.clone())).unwrap();
        drop(rx);
        assert_eq!(tx.strong_count(), 1);
    });
}

#[test]
fn a_value_that_panics_when_dropped_keeps_no_other_alive() {
    struct Bomb(bool);
    impl Drop for Bomb {
        fn drop(&mut self) {
            assert!(!self.0, "a destructor panics");
        }
    }
    let drops = Count::default();
    let (tx, rx) = unbounded();
    (0..5000).for_each(|n| tx.send((drops.token(), Bomb(n == 3))).unwrap());
    let closed = waiting(tx.closed());
    assert!(catch_unwind(AssertUnwindSafe(|| drop(rx))).is_err());
    assert_eq!(drops.get(), 5000);
    closed.finish();
}
