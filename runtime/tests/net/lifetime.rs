//! Sockets away from, or after, the runtime that they belong to.

use std::io::{self, Read, Write};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use futures::executor::block_on;
use gmp::io::{AsyncReadExt, AsyncWriteExt};

use crate::fixtures::{echo, round_trips, runtime, spawn_waiting, tcp_pair, tcp_pair_with_std};
use crate::support::watchdog;

#[track_caller]
fn assert_shut_down<T: std::fmt::Debug>(result: io::Result<T>) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains("has shut down"), "{message}");
}

#[test]
fn a_socket_that_outlives_its_runtime_fails_but_can_be_taken_back() {
    watchdog(|| {
        let (mut orphan, mut peer) = tcp_pair_with_std(&runtime(1));
        assert_shut_down(block_on(orphan.read_u8()));
        assert_shut_down(block_on(orphan.write_u8(1)));
        assert_shut_down(block_on(orphan.readable()));
        assert_shut_down(orphan.try_write(b"x"));

        orphan.into_std().unwrap().write_all(b"x").unwrap();
        assert_eq!(peer.read(&mut [0]).unwrap(), 1);
    });
}

#[test]
fn shutdown_wakes_a_task_of_another_runtime() {
    watchdog(|| {
        let (owner, user) = (runtime(1), runtime(1));
        let (mut stream, _peer) = tcp_pair_with_std(&owner);
        let (reader,) =
            user.block_on(async { (spawn_waiting(async move { stream.read_u8().await }).await,) });
        drop(owner);
        assert_shut_down(user.block_on(reader).unwrap());
    });
}

#[test]
fn no_socket_joins_a_runtime_that_has_shut_down() {
    watchdog(|| {
        let handle = runtime(1).handle().clone();
        let _entered = handle.enter();
        assert_shut_down(block_on(gmp::net::UdpSocket::bind("127.0.0.1:0")));
    });
}

#[test]
fn a_socket_works_in_a_task_of_another_runtime() {
    watchdog(|| {
        let (owner, user) = (runtime(1), runtime(1));
        let (stream, peer) = tcp_pair_with_std(&owner);
        user.spawn(echo(stream));
        round_trips(&peer, 50);
    });
}

#[test]
fn outside_any_runtime_sockets_use_the_default_one() {
    watchdog(|| {
        block_on(async {
            let (mut client, mut server) = tcp_pair().await;
            let (read, _) = gmp::try_join!(server.read_u8(), client.write_u8(7)).unwrap();
            assert_eq!(read, 7);
        });
    });
}

#[test]
fn a_cancelled_wait_lets_go_of_its_waker() {
    struct Unused;

    impl Wake for Unused {
        fn wake(self: Arc<Self>) {
            unreachable!("nothing was sent");
        }
    }

    watchdog(|| {
        let runtime = runtime(1);
        let (stream, _peer) = tcp_pair_with_std(&runtime);
        let unused = Arc::new(Unused);
        for _ in 0..3 {
            let waker = Waker::from(Arc::clone(&unused));
            let polled = pin!(stream.readable()).poll(&mut Context::from_waker(&waker));
            assert!(polled.is_pending());
        }
        assert_eq!(Arc::strong_count(&unused), 1);
    });
}
