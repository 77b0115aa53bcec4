//! An account service: a JSON API on axum that stays responsive under overload.
//!
//! ```sh
//! cargo run --release -p gmp-service
//! curl localhost:3000/users --json '{"name": "ada", "password": "correct horse"}'
//! curl localhost:3000/login --json '{"name": "ada", "password": "correct horse"}'
//! curl --http2-prior-knowledge localhost:3000/users/ada
//! curl localhost:3000/stats
//! curl localhost:3000/metrics
//! ```
//!
//! - Password hashes are slow by design, so they run on a bounded pool. When it is full: 503.
//! - Requests beyond a rate get 429, with `Retry-After`.
//! - SQLite blocks, and is called straight from the handlers. Other requests go on meanwhile.
//! - SIGTERM or Ctrl-C finishes the requests in flight, and exits.

mod api;
mod metrics;
mod options;
mod store;

use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use gmp::net::TcpListener;
use gmp::pool::Pool;
use gmp::window::RateLimiter;

use crate::api::Service;
use crate::options::Options;
use crate::store::Store;

#[gmp::main]
async fn main() -> Result<()> {
    let Some(options) = Options::from_command_line()? else {
        print!("{}", options::HELP);
        return Ok(());
    };
    let service = Service {
        store: Store::open(&options.database)
            .with_context(|| format!("cannot open {}", options.database.display()))?,
        hashers: Pool::fixed("hash", options.hash_threads, options.hash_queue)?,
        limiter: RateLimiter::new(options.rate, Duration::from_secs(1), 10)
            .context("bad --rate")?,
    };
    let metrics = metrics::router(&service.hashers)?;
    let listener = TcpListener::bind(&options.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}", options.listen))?;
    let stop = stop_signal()?;
    println!("listening on http://{}", listener.local_addr()?);

    gmp::http::serve(listener, api::router(service).merge(metrics))
        .with_graceful_shutdown(async {
            stop.await;
            println!("finishing the requests in flight");
        })
        .await?;
    Ok(())
}

/// Listens from this call on, so that an early signal is not fatal.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use gmp::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        gmp::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async {
        gmp::signal::ctrl_c()
            .await
            .expect("cannot listen for Ctrl-C")
    })
}
