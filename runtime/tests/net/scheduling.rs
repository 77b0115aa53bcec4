//! Sockets beside tasks that hog, block or misbehave.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use gmp::io::{AsyncReadExt, AsyncWriteExt};
use gmp::net::{TcpStream, UdpSocket};
use gmp::runtime::{Builder, Runtime};

use crate::fixtures::{ANY_PORT, echo, round_trips, run, runtime, tcp_pair, tcp_pair_with_std};
use crate::support::{Count, Gate, eventually, watchdog};

/// Starts an echo task on `runtime`, and returns a blocking connection to it.
fn echo_client(runtime: &Runtime) -> std::net::TcpStream {
    let (server, client) = tcp_pair_with_std(runtime);
    runtime.spawn(echo(server));
    client
}

/// Repeats `step` until a task that is queued behind this one has run.
macro_rules! until_another_task_runs {
    ($step:expr) => {
        let ran = Count::default();
        let token = ran.token();
        gmp::spawn(async move { drop(token) });
        while ran.get() == 0 {
            $step;
        }
    };
}

#[test]
fn a_task_that_loops_on_an_always_ready_socket_yields() {
    run(|| async {
        let (mut client, mut server) = tcp_pair().await;
        client.write_u8(1).await?;
        server.readable().await?;
        until_another_task_runs!(server.peek(&mut [0]).await?);
        until_another_task_runs!(server.readable().await?);
        until_another_task_runs!(client.writable().await?);

        drop(client);
        server.read_to_end(&mut Vec::new()).await?;
        until_another_task_runs!(assert_eq!(server.read(&mut [0]).await?, 0));

        let socket = UdpSocket::bind(ANY_PORT).await?;
        until_another_task_runs!(socket.send_to(b"x", socket.local_addr()?).await?);
        Ok(())
    });
}

#[test]
fn a_task_that_watches_many_idle_sockets_goes_to_sleep() {
    run(|| async {
        let socket = UdpSocket::bind(ANY_PORT).await?;
        let mut waits: Vec<_> = (0..1000).map(|_| Box::pin(socket.readable())).collect();
        let wakes = Count::default();
        let counted = wakes.clone();
        let waker = on_wake(move || _ = counted.bump());
        for wait in &mut waits {
            let polled = wait.as_mut().poll(&mut Context::from_waker(&waker));
            assert!(polled.is_pending());
        }
        assert_eq!(wakes.get(), 0);
        Ok(())
    });
}

/// Go issue 51651.
#[test]
fn round_trips_go_on_while_every_p_runs_a_yield_loop() {
    for procs in [1, 2] {
        watchdog(move || {
            let runtime = runtime(procs);
            let client = echo_client(&runtime);
            for _ in 0..procs * 4 {
                runtime.spawn(async {
                    loop {
                        gmp::task::yield_now().await;
                    }
                });
            }
            round_trips(&client, 50);
        });
    }
}

/// tokio issue 4730.
#[test]
fn echoes_and_ticks_go_on_after_a_socket_wakes_a_task_that_never_yields() {
    for (procs, spins) in [(1, false), (1, true), (2, false), (2, true)] {
        watchdog(move || {
            let runtime = Builder::new().procs(procs).build().unwrap();
            let client = echo_client(&runtime);
            let (mut stream, mut trigger) = tcp_pair_with_std(&runtime);
            let (gate, started) = (Gate::default(), Count::default());
            let released = Arc::new(AtomicBool::new(false));
            let stuck = (gate.clone(), started.clone(), Arc::clone(&released));
            runtime.spawn(async move {
                let (gate, started, released) = stuck;
                stream.read_u8().await.unwrap();
                started.bump();
                while spins && !released.load(SeqCst) {
                    std::hint::spin_loop();
                }
                gate.pass();
            });
            round_trips(&client, 1);

            trigger.write_all(b"x").unwrap();
            eventually("the task is stuck", || started.get() == 1);
            round_trips(&client, 20);
            let tick = runtime.spawn(gmp::time::sleep(Duration::from_millis(1)));
            runtime.block_on(tick).unwrap();
            released.store(true, SeqCst);
            gate.open();
        });
    }
}

fn on_wake(action: impl Fn() + Send + Sync + 'static) -> Waker {
    struct OnWake<F>(F);

    impl<F: Fn()> Wake for OnWake<F> {
        fn wake(self: Arc<Self>) {
            (self.0)();
        }
    }

    Waker::from(Arc::new(OnWake(action)))
}

/// Has the poller of `runtime` call `action` as the waker of a socket, which is returned.
fn wake_by_socket(runtime: &Runtime, action: impl Fn() + Send + Sync + 'static) -> TcpStream {
    let (stream, mut peer) = tcp_pair_with_std(runtime);
    let polled = stream.poll_read_ready(&mut Context::from_waker(&on_wake(action)));
    assert!(polled.is_pending());
    peer.write_all(b"x").unwrap();
    stream
}

#[test]
fn a_waker_that_blocks_holds_up_no_other_socket() {
    watchdog(|| {
        let runtime = Builder::new().procs(1).build().unwrap();
        let client = echo_client(&runtime);
        let gate = Gate::default();
        let blocking = gate.clone();
        let _stream = wake_by_socket(&runtime, move || blocking.pass());
        gate.await_arrivals(1);
        round_trips(&client, 20);
        gate.open();
    });
}

#[test]
fn a_waker_may_panic_or_close_sockets() {
    watchdog(|| {
        let runtime = runtime(1);
        let client = echo_client(&runtime);
        let woken = Count::default();
        let (counted, owned) = (woken.clone(), tcp_pair_with_std(&runtime));
        let _stream = wake_by_socket(&runtime, move || {
            let _dropped_with_the_waker = &owned;
            counted.bump();
            panic!("a waker panics, as the test intends");
        });
        eventually("the waker has run", || woken.get() == 1);
        round_trips(&client, 20);
    });
}
