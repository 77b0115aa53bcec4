//! Other people's libraries, on gmp.

#[path = "../../../runtime/tests/support/mod.rs"]
mod support;

mod client;
mod codecs;
mod compat;
mod libraries;
mod postgres;
mod server;
mod shutdown;
mod timeouts;
mod tls;
mod websocket;

use std::net::SocketAddr;

use axum::Router;
use axum::routing::get;
use gmp::net::TcpListener;
use gmp::runtime::Builder;

/// An async closure that captures nothing.
trait Test: Fn() -> Self::Run + Copy + Send + 'static {
    type Run: Future<Output = ()> + Send + 'static;
}

impl<T, Run> Test for T
where
    T: Fn() -> Run + Copy + Send + 'static,
    Run: Future<Output = ()> + Send + 'static,
{
    type Run = Run;
}

/// Runs `test` as a task, at 1 P and at several, with hand-off off and on.
#[track_caller]
fn run(test: impl Test) {
    support::on_each_runtime(move |rt| rt.block_on(rt.spawn(test())).unwrap());
}

/// Runs `test` on a clock that jumps ahead whenever nothing else can happen.
#[track_caller]
fn run_paused(test: impl Test) {
    support::watchdog(move || {
        for procs in [1, 4] {
            let rt = Builder::new().procs(procs).start_paused(true).build();
            let rt = rt.unwrap();
            rt.block_on(rt.spawn(test())).unwrap();
        }
    });
}

async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Serves `router` for as long as the runtime lasts.
async fn start(router: Router) -> SocketAddr {
    let (listener, address) = listen().await;
    gmp::spawn(gmp::http::serve(listener, router).into_future());
    address
}

/// Whose task the caller is.
fn scheduler() -> &'static str {
    match (gmp::task::try_id(), tokio::task::try_id()) {
        (Some(_), None) => "gmp",
        (None, Some(_)) => "tokio",
        _ => "neither",
    }
}

/// Answers `/` with the handler's [`scheduler`].
fn router() -> Router {
    Router::new().route("/", get(async || scheduler()))
}
