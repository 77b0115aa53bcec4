//! The evidence for the table in `docs/channels.md`: which libraries keep which promises.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};

fn poll_once(future: impl Future + Unpin) -> bool {
    let mut cx = Context::from_waker(Waker::noop());
    pin!(future).poll(&mut cx).is_ready()
}

#[derive(Debug, PartialEq)]
struct Promises {
    has_rendezvous: bool,
    cancelled_receive_keeps_value: bool,
    cancelled_send_has_not_delivered: bool,
    last_receiver_drops_values: bool,
}

macro_rules! promises {
    ($bounded:path, $send:ident, $recv:ident) => {
        Promises {
            has_rendezvous: std::panic::catch_unwind(|| {
                let (tx, _rx) = $bounded(0);
                tx.try_send(1).is_err()
            })
            .unwrap_or(false),
            cancelled_receive_keeps_value: {
                let (tx, rx) = $bounded(1);
                let mut receive = Box::pin(rx.$recv());
                assert!(!poll_once(&mut receive));
                tx.try_send(1).unwrap();
                drop(receive);
                rx.try_recv().is_ok()
            },
            cancelled_send_has_not_delivered: {
                let (tx, rx) = $bounded(1);
                tx.try_send(1).unwrap();
                let mut send = Box::pin(tx.$send(2));
                assert!(!poll_once(&mut send));
                rx.try_recv().unwrap();
                drop(send);
                rx.try_recv().is_err()
            },
            last_receiver_drops_values: {
                let (value, (tx, rx)) = (Arc::new(()), $bounded(1));
                tx.try_send(value.clone()).unwrap();
                drop(rx);
                Arc::strong_count(&value) == 1
            },
        }
    };
}

#[test]
fn only_gmp_keeps_every_promise() {
    let all = Promises {
        has_rendezvous: true,
        cancelled_receive_keeps_value: true,
        cancelled_send_has_not_delivered: true,
        last_receiver_drops_values: true,
    };
    assert_eq!(promises!(gmp::sync::channel, send, recv), all);

    let flume = Promises {
        cancelled_send_has_not_delivered: false,
        last_receiver_drops_values: false,
        ..all
    };
    assert_eq!(promises!(flume::bounded, send_async, recv_async), flume);

    let others = Promises {
        has_rendezvous: false,
        last_receiver_drops_values: false,
        ..all
    };
    assert_eq!(promises!(async_channel::bounded, send, recv), others);
    assert_eq!(
        promises!(crossfire::mpmc::bounded_async, send, recv),
        others
    );
}
