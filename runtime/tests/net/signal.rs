//! Each test that raises a signal does so in a process of its own.

use std::io::ErrorKind;
use std::sync::Arc;

use futures::FutureExt;
use gmp::signal::unix::{SignalKind, signal};
use rustix::process::{Signal, getpid, kill_process};

use crate::fixtures::{in_own_process, runtime, spawn_waiting};
use crate::support::{Count, eventually};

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
fn a_waker_that_panics_keeps_no_signal_from_the_other_listeners() {
    struct Panics(Count);

    impl std::task::Wake for Panics {
        fn wake(self: Arc<Self>) {
            self.0.bump();
            panic!("a waker panics, as the test intends");
        }
    }

    in_own_process(|| {
        let woken = Count::default();
        let waker = Arc::new(Panics(woken.clone())).into();
        let mut cx = std::task::Context::from_waker(&waker);
        let mut listeners = [(); 3].map(|()| signal(SignalKind::user_defined1()).unwrap());
        for round in 1..=2 {
            assert!((listeners.iter_mut()).all(|it| it.poll_recv(&mut cx).is_pending()));
            raise(Signal::USR1);
            eventually("all are woken", || woken.get() == 3 * round);
            assert!((listeners.iter_mut()).all(|it| it.poll_recv(&mut cx).is_ready()));
        }
    });
}

/// A Rust program ignores `SIGPIPE`, but a command-line tool or a C host may not.
#[cfg(target_os = "linux")]
#[test]
fn no_write_to_a_closed_stream_raises_sigpipe() {
    use std::io::IoSlice;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    use gmp::io::AsyncWriteExt;

    in_own_process(|| {
        let raised = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(libc::SIGPIPE, raised.clone()).unwrap();
        runtime(1).block_on(async {
            let (mut stream, _peer) = crate::fixtures::tcp_pair().await;
            stream.shutdown().await.unwrap();
            // More parts than one system call takes.
            let parts = vec![IoSlice::new(b"x"); 2000];
            let writes = [
                stream.write(b"x").await,
                stream.write_vectored(&parts).await,
                stream.try_write_vectored(&parts),
            ];
            let kinds = writes.map(|written| written.unwrap_err().kind());
            assert_eq!(kinds, [ErrorKind::BrokenPipe; 3]);
        });
        assert!(!raised.load(SeqCst));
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
