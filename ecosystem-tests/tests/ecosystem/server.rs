//! `gmp::http::serve`, while it runs.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::extract::ConnectInfo;
use axum::routing::{get, post};
use gmp::http::{Io, Listener, ServeError, serve};
use gmp::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, ReadBuf};
use gmp::net::{TcpListener, TcpStream};
use gmp::runtime::Builder;
use gmp::time::Instant;
use http_body_util::Full;
use hyper::{Request, Response, Version};

use crate::client::{Client, VERSIONS, text};
use crate::support::{Count, Gate, watchdog};
use crate::{listen, router, run, run_paused, start};

#[test]
fn handlers_are_gmp_tasks_over_http1_and_http2() {
    run(async || {
        let address = start(router()).await;
        for version in VERSIONS {
            let mut client = Client::connect(address, version).await;
            for _ in 0..3 {
                let response = client.get("/").await.unwrap();
                assert_eq!(response.version(), version);
                assert_eq!(text(response).await, "gmp");
            }
        }
    });
}

#[test]
fn a_stall_report_names_the_request() {
    let long = format!("/{}", "x".repeat(200));
    let cases = [
        (
            "/users/7?token=secret".to_owned(),
            "GET /users/7".to_owned(),
        ),
        (long.clone(), format!("GET {}", &long[..92])),
    ];
    for (version, (path, name)) in VERSIONS.into_iter().zip(cases) {
        watchdog(move || {
            let (gate, (names, reported)) = (Gate::default(), std::sync::mpsc::channel());
            let report = move |stall: &gmp::runtime::Stall| {
                let _ = names.send(stall.task.clone().and_then(|task| task.name));
            };
            let rt = Builder::new().procs(1).on_stall(report).build().unwrap();
            let inside = gate.clone();
            let handler = async move || {
                gmp::task::yield_now().await;
                inside.pass();
            };
            let address = rt.block_on(start(router().fallback(handler)));
            let answer = rt.spawn(async move {
                let mut client = Client::connect(address, version).await;
                client.get(&path).await.unwrap().status()
            });
            assert_eq!(*reported.iter().flatten().next().unwrap(), name);
            gate.open();
            assert_eq!(rt.block_on(answer).unwrap(), 200);
        });
    }
}

#[test]
fn a_routers_layers_are_not_built_again_for_each_request() {
    run(async || {
        let built = Count::default();
        let builds = built.clone();
        let layer = tower::layer::layer_fn(move |route| (builds.bump(), route).1);
        let address = start(router().layer(layer)).await;
        let mut client = Client::connect(address, Version::HTTP_11).await;
        let before = built.get();
        for _ in 0..3 {
            assert_eq!(text(client.get("/").await.unwrap()).await, "gmp");
        }
        assert_eq!(built.get(), before);
    });
}

#[test]
fn a_large_body_streams_both_ways() {
    run(async || {
        let address = start(router().route("/echo", post(async |body: Body| body))).await;
        let sent: String = (0..300_000).map(|n| format!("{n} ")).collect();
        for version in VERSIONS {
            let mut client = Client::connect(address, version).await;
            let request = Request::post("http://localhost/echo").body(sent.clone().into());
            assert!(text(client.send(request.unwrap()).await.unwrap()).await == sent);
        }
    });
}

#[test]
fn connect_info_gives_the_peers_address() {
    run(async || {
        let peer = async |ConnectInfo(peer): ConnectInfo<SocketAddr>| peer.to_string();
        let app = router().route("/peer", get(peer));
        let (listener, address) = listen().await;
        let server = serve(
            listener,
            app.into_make_service_with_connect_info::<SocketAddr>(),
        );
        assert_eq!(server.local_addr().unwrap(), address);
        gmp::spawn(server.into_future());
        for version in VERSIONS {
            let stream = TcpStream::connect(address).await.unwrap();
            let ours = stream.local_addr().unwrap().to_string();
            assert_eq!(
                Client::over(stream, version).await.text("/peer").await,
                ours
            );
        }
    });
}

#[cfg(unix)]
#[test]
fn a_unix_listener_serves_a_make_service() {
    run(async || {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("http.sock");
        let listener = gmp::net::UnixListener::bind(&path).unwrap();
        gmp::spawn(serve(listener, router().into_make_service()).into_future());
        for version in VERSIONS {
            let stream = gmp::net::UnixStream::connect(&path).await.unwrap();
            assert_eq!(Client::over(stream, version).await.text("/").await, "gmp");
        }
    });
}

#[test]
fn any_tower_service_is_served_with_hypers_settings() {
    run(async || {
        let service = tower::service_fn(async |request: Request<_>| {
            Ok::<_, Infallible>(Response::new(Full::<bytes::Bytes>::from(
                request.uri().path().to_owned(),
            )))
        });
        let (listener, address) = listen().await;
        let server = serve(listener, service).configure(|hyper| {
            hyper.http1().auto_date_header(false);
        });
        gmp::spawn(server.into_future());
        let mut client = Client::connect(address, Version::HTTP_11).await;
        let response = client.get("/path").await.unwrap();
        assert_eq!(response.headers().get("date"), None);
        assert_eq!(text(response).await, "/path");
    });
}

#[test]
fn a_handler_that_blocks_the_only_p_holds_up_no_other_request() {
    watchdog(|| {
        for version in VERSIONS {
            let rt = Builder::new().procs(1).build().unwrap();
            let gate = Gate::default();
            let its_gate = gate.clone();
            let app = router().route("/block", get(async move || its_gate.pass()));
            let address = rt.block_on(start(app));
            let get = |path| {
                rt.spawn(async move { Client::connect(address, version).await.text(path).await })
            };

            let blocked = get("/block");
            gate.await_arrivals(1);
            assert_eq!(rt.block_on(get("/")).unwrap(), "gmp");
            gate.open();
            assert_eq!(rt.block_on(blocked).unwrap(), "");
        }
    });
}

#[test]
fn a_handler_that_panics_fails_only_its_own_request() {
    async fn fail() {
        std::panic::resume_unwind(Box::new("on purpose"));
    }
    run(async || {
        let address = start(router().route("/panic", get(fail))).await;
        for version in VERSIONS {
            let mut other = Client::connect(address, version).await;
            let mut client = Client::connect(address, version).await;
            assert!(client.get("/panic").await.is_err());
            assert_eq!(other.text("/").await, "gmp");
        }
    });
}

#[test]
fn a_client_that_speaks_no_http_gets_400_and_is_reported() {
    run(async || {
        let (listener, address) = listen().await;
        let (report, errors) = gmp::sync::unbounded();
        let server = serve(listener, router()).on_error(move |error| drop(report.send(error)));
        gmp::spawn(server.into_future());

        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(b"\x00\x01 hello\r\n\r\n").await.unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        assert!(answer.starts_with("HTTP/1.1 400"), "{answer}");
        assert!(matches!(
            errors.recv().await,
            Some(ServeError::Connection(_))
        ));
    });
}

/// Fails as its script says, and otherwise accepts.
struct Flaky(TcpListener, std::vec::IntoIter<Option<io::ErrorKind>>);

impl Listener for Flaky {
    type Io = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> io::Result<(TcpStream, SocketAddr)> {
        match self.1.next().flatten() {
            Some(kind) => Err(kind.into()),
            None => self.0.accept().await,
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

#[test]
fn accept_errors_back_off_up_to_a_second_and_start_afresh_after_a_success() {
    run_paused(async || {
        let (exhausted, reset) = (io::ErrorKind::OutOfMemory, io::ErrorKind::ConnectionReset);
        let mut script = vec![Some(exhausted); 11];
        script.extend([None, Some(reset), Some(exhausted), Some(exhausted)]);
        let (listener, address) = listen().await;
        let (report, failures) = gmp::sync::unbounded();
        let server = serve(Flaky(listener, script.into_iter()), router())
            .on_error(move |_| report.send(Instant::now()).unwrap());
        gmp::spawn(server.into_future());

        let mut client = Client::connect(address, Version::HTTP_11).await;
        assert_eq!(client.text("/").await, "gmp");
        let mut times = Vec::new();
        for _ in 0..14 {
            times.push(failures.recv().await.unwrap());
        }
        let pauses = Vec::from_iter(times.windows(2).map(|pair| (pair[1] - pair[0]).as_millis()));
        assert_eq!(
            pauses,
            [5, 10, 20, 40, 80, 160, 320, 640, 1000, 1000, 1000, 0, 5]
        );
    });
}

/// Puts its own buffer, full, in place of the one that it is given.
struct Swapper(&'static mut [u8]);

impl AsyncRead for Swapper {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        *buf = ReadBuf::new(std::mem::take(&mut self.0));
        buf.advance(buf.remaining());
        Poll::Ready(Ok(()))
    }
}

#[test]
#[should_panic(expected = "a reader replaced its buffer")]
fn a_reader_cannot_pass_off_another_buffers_bytes_as_read() {
    let _ = futures::executor::block_on(Io::new(Io::new(Swapper(&mut []))).read_u8());
}

#[test]
#[should_panic(expected = "a reader replaced its buffer")]
fn a_reader_cannot_pass_off_the_buffer_that_follows_an_empty_one() {
    let (empty, next) = vec![0; 8].leak().split_at_mut(0);
    let _ = futures::executor::block_on(Io::new(Io::new(Swapper(next))).read(empty));
}
