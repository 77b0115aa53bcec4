//! What sockets cost the process, and what happens when it runs out.

use std::fs;
use std::time::{Duration, Instant};

use gmp::net::{TcpListener, TcpStream};
use gmp::runtime::Builder;
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::fixtures::{ANY_PORT, echo, in_own_process, round_trips, runtime, tcp_pair_with_std};
use crate::support::eventually;

/// The state and the count of context switches of each of gmp's threads. A sanitizer has its own.
fn activity_of_our_threads() -> Vec<String> {
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let statuses = threads.filter_map(|it| fs::read_to_string(it.path().join("status")).ok());
    let statuses = statuses.filter(|status| status.contains("gmp-"));
    let wanted = |line: &&str| line.starts_with("State") || line.contains("ctxt_switches");
    let lines = statuses.map(|status| status.lines().filter(wanted).collect());
    lines.collect()
}

/// async-std issue 773.
#[test]
fn an_idle_listener_and_a_long_timer_wake_no_thread() {
    in_own_process(|| {
        let runtime = Builder::new().procs(2).build().unwrap();
        let listener = runtime.block_on(TcpListener::bind(ANY_PORT)).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(async move { echo(listener.accept().await.unwrap().0).await });
        runtime.spawn(gmp::time::sleep(Duration::from_secs(3600)));

        eventually("every thread sleeps undisturbed", || {
            let before = activity_of_our_threads();
            std::thread::sleep(Duration::from_millis(300));
            let asleep = before.iter().all(|thread| thread.contains("sleeping"));
            before.len() >= 3 && asleep && before == activity_of_our_threads()
        });
        round_trips(&std::net::TcpStream::connect(address).unwrap(), 1);
    });
}

#[test]
fn out_of_descriptors_accept_fails_without_spinning_and_then_recovers() {
    in_own_process(|| {
        runtime(1).block_on(async {
            let listener = TcpListener::bind(ANY_PORT).await.unwrap();
            let address = listener.local_addr().unwrap();
            let client = TcpStream::connect(address).await.unwrap();
            let (limit, current) = (getrlimit(Resource::Nofile), Some(3));
            setrlimit(Resource::Nofile, Rlimit { current, ..limit }).unwrap();

            let error = TcpStream::connect(address).await.unwrap_err();
            assert_eq!(Errno::from_io_error(&error), Some(Errno::MFILE));
            let start = Instant::now();
            for _ in 0..5 {
                let error = listener.accept().await.unwrap_err();
                assert_eq!(Errno::from_io_error(&error), Some(Errno::MFILE));
            }
            // A lower bound only, which no load can break.
            assert!(start.elapsed() >= Duration::from_millis(40));

            setrlimit(Resource::Nofile, limit).unwrap();
            let (_, peer) = listener.accept().await.unwrap();
            assert_eq!(peer, client.local_addr().unwrap());
        });
    });
}

#[test]
fn dropping_a_runtime_closes_the_sockets_of_its_tasks_and_its_poller() {
    in_own_process(|| {
        let open = || fs::read_dir("/proc/self/fd").unwrap().count();
        // Under `tokio-compat`, tokio may open a signal pipe that lasts as long as the process.
        drop(runtime(1));
        let before = open();
        for _ in 0..10 {
            let runtime = runtime(2);
            let (server, client) = tcp_pair_with_std(&runtime);
            runtime.spawn(echo(server));
            round_trips(&client, 2);
        }
        eventually("the descriptors are closed", || open() == before);
    });
}

/// A sandbox may allow no new descriptor at all, and `ppoll` then refuses to look at even one.
#[test]
fn timers_and_sockets_go_on_under_a_limit_of_no_descriptors() {
    in_own_process(|| {
        let runtime = runtime(1);
        let (server, client) = tcp_pair_with_std(&runtime);
        let (limit, current) = (getrlimit(Resource::Nofile), Some(0));
        setrlimit(Resource::Nofile, Rlimit { current, ..limit }).unwrap();
        runtime.spawn(echo(server));
        for _ in 0..5 {
            runtime.block_on(gmp::time::sleep(Duration::from_millis(5)));
            round_trips(&client, 1);
        }
        setrlimit(Resource::Nofile, limit).unwrap();
    });
}
