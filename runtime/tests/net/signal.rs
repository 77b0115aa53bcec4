//! Each test that raises a signal does so in a process of its own.

use std::io::ErrorKind;
use std::sync::Arc;

use futures::FutureExt;
use gmp::signal::unix::{SignalKind, signal};
use rustix::process::{Signal, getpid, kill_process};

use crate::fixtures::{in_own_process, runtime, spawn_waiting};

fn raise(signal: Signal) {
    kill_process(getpid(), signal).unwrap();
}

#[test]
fn ctrl_c_reaches_every_waiter_on_one_runtime_after_another() {
    in_own_process(|| {
        for procs in [1, 3] {
            runtime(procs).block_on(async {
                let first = spawn_waiting(gmp::signal::ctrl_c()).await;
                let second = spawn_waiting(gmp::signal::ctrl_c()).await;
                raise(Signal::INT);
                first.await.unwrap().unwrap();
                second.await.unwrap().unwrap();
            });
        }
    });
}

#[test]
fn a_listener_keeps_its_own_signal_until_it_is_asked() {
    in_own_process(|| {
        let mut hangups = signal(SignalKind::hangup()).unwrap();
        let mut terminations = signal(SignalKind::terminate()).unwrap();
        for _ in 0..3 {
            assert_eq!(hangups.recv().now_or_never(), None);
            raise(Signal::HUP);
            assert_eq!(futures::executor::block_on(hangups.recv()), Some(()));
        }
        assert_eq!(terminations.recv().now_or_never(), None);
        let mut late = signal(SignalKind::hangup()).unwrap();
        assert_eq!(late.recv().now_or_never(), None);
    });
}

#[test]
fn a_waker_that_panics_does_not_end_the_delivery_of_signals() {
    struct Panics;

    impl std::task::Wake for Panics {
        fn wake(self: Arc<Self>) {
            raise(Signal::USR2);
            panic!("a waker panics, as the test intends");
        }
    }

    in_own_process(|| {
        let mut first = signal(SignalKind::user_defined1()).unwrap();
        let mut second = signal(SignalKind::user_defined2()).unwrap();
        let waker = Arc::new(Panics).into();
        let polled = first.poll_recv(&mut std::task::Context::from_waker(&waker));
        assert!(polled.is_pending());
        raise(Signal::USR1);
        assert_eq!(futures::executor::block_on(second.recv()), Some(()));
    });
}

#[test]
fn what_cannot_be_handled_is_refused() {
    for number in [-1, 0, libc::SIGKILL, libc::SIGSEGV, 127, i32::MAX] {
        let error = signal(SignalKind::from_raw(number)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(&format!("signal {number}:")));
    }
}
