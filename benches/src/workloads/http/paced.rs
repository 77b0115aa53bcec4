//! A client that sends at a fixed rate, however slow the answers are.
//!
//! A request never waits for an earlier one: if no connection is free, it opens another. So a
//! server that stalls is charged for every request that was due meanwhile.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt, Result};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::LOAD;
use super::server::{GREETING, JSON_GREETING};
use crate::Runtime;
use crate::runtimes::TokioCurrentThread;
use crate::stats::Samples;

/// Connections opened beforehand, so that few requests pay for one.
const READY: usize = 32;

/// The body of one response.
pub fn fetch(address: SocketAddr, path: &str) -> String {
    let fetch = async { get(&mut TcpStream::connect(address).await?, path).await };
    let body = TokioCurrentThread::start(1).block_on(fetch);
    body.expect("a request failed")
}

/// Requests `path()` once in each `period`, on this thread. Returns the latencies in ms.
pub fn run(
    address: SocketAddr,
    period: Duration,
    mut path: impl FnMut() -> &'static str,
) -> Samples {
    let latencies: Result<Vec<f64>> = TokioCurrentThread::start(1).block_on(async {
        let mut ready = Vec::new();
        for _ in 0..READY {
            let mut stream = TcpStream::connect(address).await?;
            get(&mut stream, "/text").await?;
            ready.push(stream);
        }
        let free = Arc::new(Mutex::new(ready));
        let mut ticks = tokio::time::interval(period);
        let mut requests = JoinSet::new();
        for _ in 0..LOAD.div_duration_f64(period) as u64 {
            ticks.tick().await;
            requests.spawn(timed(address, path(), free.clone()));
        }
        requests.join_all().await.into_iter().collect()
    });
    Samples::new(latencies.expect("a request failed")).expect("no request was due")
}

async fn timed(address: SocketAddr, path: &str, free: Arc<Mutex<Vec<TcpStream>>>) -> Result<f64> {
    let free = || free.lock().expect("nothing panics under the lock");
    let began = Instant::now();
    let stream = free().pop();
    let mut stream = match stream {
        Some(stream) => stream,
        None => TcpStream::connect(address).await?,
    };
    get(&mut stream, path).await?;
    free().push(stream);
    Ok(began.elapsed().as_secs_f64() * 1e3)
}

/// Knows the end of a response by its body, which is one of two.
async fn get(stream: &mut TcpStream, path: &str) -> Result<String> {
    let request = format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n");
    stream.write_all(request.as_bytes()).await?;
    let mut response = Vec::with_capacity(256);
    loop {
        assert!(
            stream.read_buf(&mut response).await? > 0,
            "the server hung up"
        );
        let text = String::from_utf8_lossy(&response);
        if let Some((head, body)) = text.split_once("\r\n\r\n") {
            assert!(head.starts_with("HTTP/1.1 200"), "{head}");
            if [GREETING, JSON_GREETING].contains(&body) {
                return Ok(body.into());
            }
        }
    }
}
