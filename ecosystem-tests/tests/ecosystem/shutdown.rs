//! Graceful shutdown.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;

use axum::Router;
use axum::body::Body;
use axum::routing::get;
use gmp::http::serve;
use gmp::net::TcpStream;
use gmp::runtime::Builder;
use gmp::sync::CancellationToken;
use gmp::task::JoinHandle;
use gmp::time::{Duration, Instant, sleep};
use http_body_util::BodyExt;
use hyper::Version;

use crate::client::{Client, VERSIONS};
use crate::support::{Gate, watchdog};
use crate::{listen, router, run_paused};

const SECOND: Duration = Duration::from_secs(1);

struct Server {
    address: SocketAddr,
    signal: CancellationToken,
    task: JoinHandle<io::Result<()>>,
}

impl Server {
    async fn start(app: Router, limit: Option<Duration>) -> Self {
        let (listener, address) = listen().await;
        let signal = CancellationToken::new();
        let mut server =
            serve(listener, app).with_graceful_shutdown(signal.clone().cancelled_owned());
        if let Some(limit) = limit {
            server = server.shutdown_timeout(limit);
        }
        let task = gmp::spawn(server.into_future());
        Self {
            address,
            signal,
            task,
        }
    }

    /// Returns the seconds that it took.
    async fn stop(self) -> u64 {
        let began = Instant::now();
        self.signal.cancel();
        self.task.await.unwrap().unwrap();
        began.elapsed().as_secs()
    }

    /// Starts a request that takes ten seconds, and lets the first pass.
    async fn slow_request(&self, version: Version) -> JoinHandle<String> {
        let mut client = Client::connect(self.address, version).await;
        let request = gmp::spawn(async move { client.text("/slow").await });
        sleep(SECOND).await;
        request
    }
}

fn slow() -> Router {
    let handler = async || {
        sleep(10 * SECOND).await;
        "finished"
    };
    router().route("/slow", get(handler))
}

#[test]
fn a_request_in_flight_is_finished() {
    run_paused(async || {
        for version in VERSIONS {
            let server = Server::start(slow(), None).await;
            let request = server.slow_request(version).await;
            assert_eq!(server.stop().await, 9);
            assert_eq!(request.await.unwrap(), "finished");
        }
    });
}

#[cfg(unix)]
#[test]
fn the_listener_closes_at_the_signal_while_requests_go_on() {
    use gmp::net::{UnixListener, UnixStream};

    // A path, because another test could take a port as soon as it is free.
    run_paused(async || {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("http.sock");
        let server = serve(UnixListener::bind(&path).unwrap(), slow());
        gmp::spawn(server.with_graceful_shutdown(sleep(SECOND)).into_future());
        let stream = UnixStream::connect(&path).await.unwrap();
        let mut client = Client::over(stream, Version::HTTP_11).await;
        let request = gmp::spawn(async move { client.text("/slow").await });

        sleep(2 * SECOND).await;
        let refused = UnixStream::connect(&path).await.unwrap_err();
        assert_eq!(refused.kind(), io::ErrorKind::ConnectionRefused);
        assert_eq!(request.await.unwrap(), "finished");
    });
}

#[test]
fn idle_connections_do_not_delay_a_shutdown() {
    run_paused(async || {
        for version in VERSIONS {
            let server = Server::start(router(), None).await;
            let _silent = TcpStream::connect(server.address).await.unwrap();
            let mut client = Client::connect(server.address, version).await;
            assert_eq!(client.text("/").await, "gmp");
            assert_eq!(server.stop().await, 0);
            assert!(client.get("/").await.is_err());
        }
    });
}

#[test]
fn an_endless_stream_is_cut_off_and_dropped_at_the_deadline() {
    run_paused(async || {
        for version in VERSIONS {
            for (limit, seconds) in [(None, 20), (Some(3 * SECOND), 3), (Some(Duration::ZERO), 0)] {
                let dropped = CancellationToken::new();
                let its_token = dropped.clone();
                let endless = async move || {
                    let alive = its_token.drop_guard();
                    Body::from_stream(futures::stream::once(async move {
                        let _alive = alive;
                        std::future::pending::<Result<&str, Infallible>>().await
                    }))
                };
                let server = Server::start(router().route("/events", get(endless)), limit).await;
                let mut client = Client::connect(server.address, version).await;
                let events = client.get("/events").await.unwrap();

                assert_eq!(server.stop().await, seconds);
                assert!(events.into_body().collect().await.is_err());
                dropped.cancelled().await;
            }
        }
    });
}

#[test]
fn a_handler_that_blocks_does_not_delay_the_deadline() {
    watchdog(|| {
        let rt = Builder::new().procs(1).build().unwrap();
        let gate = Gate::default();
        let its_gate = gate.clone();
        let app = router().route("/block", get(async move || its_gate.pass()));
        let server = rt.block_on(Server::start(app, Some(Duration::from_millis(10))));
        let address = server.address;
        rt.spawn(async move {
            Client::connect(address, Version::HTTP_11)
                .await
                .get("/block")
                .await
        });
        gate.await_arrivals(1);
        rt.block_on(server.stop());
        assert_eq!(rt.handle().stats().threads.without_proc, 1);
        gate.open();
    });
}

#[test]
fn dropping_a_server_finishes_its_requests_and_closes_its_connections() {
    run_paused(async || {
        for version in VERSIONS {
            let server = Server::start(slow(), None).await;
            let mut idle = Client::connect(server.address, version).await;
            assert_eq!(idle.text("/").await, "gmp");
            let request = server.slow_request(version).await;
            server.task.abort();
            assert_eq!(request.await.unwrap(), "finished");
            assert!(idle.get("/").await.is_err());
        }
    });
}
