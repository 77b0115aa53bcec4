//! The servers under test.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddr};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use axum::routing::get;
use axum::{Json, Router};
use serde::Serialize;
use socket2::{Domain, Socket, Type};

use super::{SLOW, SLOW_EVERY};
use crate::compute::Computation;
use crate::runtimes::{Gmp, Tokio};
use crate::{Params, Runtime, twins};

pub const GREETING: &str = "Hello, World!";
pub const JSON_GREETING: &str = r#"{"message":"Hello, World!"}"#;

/// An HTTP server on loopback, which runs until it is dropped.
pub trait Server {
    fn start(procs: usize) -> Self;

    fn address(&self) -> SocketAddr;

    /// The process whose CPU time is the server's.
    fn process(&self) -> u32;
}

fn router() -> Router {
    #[derive(Serialize)]
    struct Greeting {
        message: &'static str,
    }

    static REQUESTS: AtomicU32 = AtomicU32::new(1);
    let sometimes_block = async || {
        if REQUESTS.fetch_add(1, Relaxed).is_multiple_of(SLOW_EVERY) {
            std::thread::sleep(SLOW);
        }
        GREETING
    };
    let computation = Computation::lasting(SLOW);
    let compute = async move || {
        computation.run();
        GREETING
    };
    Router::new()
        .route("/text", get(async || GREETING))
        .route("/json", get(async || Json(Greeting { message: GREETING })))
        .route("/sometimes-block", get(sometimes_block))
        .route("/compute", get(compute))
        // As in any service that has state, each route is built once and not for each request.
        .with_state(())
}

/// A runtime with its own way to serve a router, at its default settings.
pub trait Serves: Runtime {
    fn serve(listener: std::net::TcpListener) -> impl Future<Output = std::io::Result<()>> + Send;
}

impl Serves for Gmp {
    async fn serve(listener: std::net::TcpListener) -> std::io::Result<()> {
        gmp::http::serve(gmp::net::TcpListener::from_std(listener)?, router()).await
    }
}

impl Serves for Tokio {
    async fn serve(listener: std::net::TcpListener) -> std::io::Result<()> {
        axum::serve(tokio::net::TcpListener::from_std(listener)?, router()).await
    }
}

/// The router, in this process.
pub struct InProcess<R> {
    _runtime: R,
    address: SocketAddr,
}

impl<R: Serves> Server for InProcess<R> {
    fn start(procs: usize) -> Self {
        let listener = listen().expect("cannot listen");
        let address = listener.local_addr().expect("it is bound");
        let runtime = R::start(procs);
        drop(runtime.spawn_from_outside(R::serve(listener)));
        Self {
            _runtime: runtime,
            address,
        }
    }

    fn address(&self) -> SocketAddr {
        self.address
    }

    fn process(&self) -> u32 {
        std::process::id()
    }
}

/// With the longest backlog, as in Go, so that no connection waits for a second attempt.
fn listen() -> std::io::Result<std::net::TcpListener> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    socket.listen(i32::MAX)?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

/// The twin, which ends when its stdin closes.
pub struct Go {
    child: Child,
    address: SocketAddr,
}

impl Server for Go {
    fn start(procs: usize) -> Self {
        let command = twins::go_command("http-server", Params { procs, size: 0 });
        let mut command = command.expect("the twin has a path");
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.expect("cannot start the twin");
        let mut address = String::new();
        let mut output = BufReader::new(child.stdout.as_mut().expect("stdout is piped"));
        output
            .read_line(&mut address)
            .expect("cannot hear the twin");
        let address = address.trim().parse().expect("the twin gave no address");
        Self { child, address }
    }

    fn address(&self) -> SocketAddr {
        self.address
    }

    fn process(&self) -> u32 {
        self.child.id()
    }
}

impl Drop for Go {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.child.wait();
    }
}
