//! Runtimes, connections and child processes for the other modules.

use std::future::poll_fn;
use std::io::{Read, Write};
use std::pin::pin;
use std::process::Command;

use gmp::io::{AsyncReadExt, AsyncWriteExt};
use gmp::net::{TcpListener, TcpStream};
use gmp::runtime::{Builder, Runtime};
use gmp::sync::oneshot;
use gmp::task::JoinHandle;

use crate::support::watchdog;

pub const ANY_PORT: &str = "127.0.0.1:0";

/// Hand-off is off, so that it cannot make up for a lost wake-up.
pub fn runtime(procs: usize) -> Runtime {
    Builder::new().procs(procs).handoff(false).build().unwrap()
}

/// Runs `test` as a task, on one P and then on three.
pub fn run<F: Future<Output = std::io::Result<()>> + Send + 'static>(test: fn() -> F) {
    for procs in [1, 3] {
        watchdog(move || {
            let runtime = runtime(procs);
            runtime.block_on(runtime.spawn(test())).unwrap().unwrap();
        });
    }
}

/// Spawns `future`, and returns once it is waiting.
pub async fn spawn_waiting<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let (waiting, is_waiting) = oneshot::channel();
    let task = gmp::spawn(async move {
        let (mut future, mut waiting) = (pin!(future), Some(waiting));
        poll_fn(|cx| {
            let polled = future.as_mut().poll(cx);
            if let Some(waiting) = waiting.take() {
                waiting.send(polled.is_pending()).unwrap();
            }
            polled
        })
        .await
    });
    assert!(is_waiting.await.unwrap(), "it finished without waiting");
    task
}

/// Both ends of a new connection.
pub async fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).await;
    (client.unwrap(), listener.accept().await.unwrap().0)
}

/// A connection between `runtime` and a blocking socket.
pub fn tcp_pair_with_std(runtime: &Runtime) -> (TcpStream, std::net::TcpStream) {
    runtime.block_on(async {
        let listener = TcpListener::bind(ANY_PORT).await.unwrap();
        let theirs = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        (listener.accept().await.unwrap().0, theirs)
    })
}

/// Writes back what it reads, until the stream ends.
pub async fn echo(mut stream: TcpStream) {
    let mut buf = vec![0; 16 << 10];
    while let Ok(len @ 1..) = stream.read(&mut buf).await {
        stream.write_all(&buf[..len]).await.unwrap();
    }
}

/// Sends `count` bytes to an [`echo`], one at a time.
pub fn round_trips(mut stream: &std::net::TcpStream, count: u8) {
    for sent in 0..count {
        let mut echoed = [0];
        stream.write_all(&[sent]).unwrap();
        stream.read_exact(&mut echoed).unwrap();
        assert_eq!(echoed, [sent]);
    }
}

/// Bytes in which a lost or repeated stretch shows.
pub fn pattern(len: usize) -> Vec<u8> {
    let period: Vec<u8> = (0..251).collect();
    let mut bytes = period.repeat(len.div_ceil(period.len()));
    bytes.truncate(len);
    bytes
}

/// Runs the calling test again alone in a child process, and there runs `body`: for tests that
/// change or measure the whole process.
#[cfg_attr(not(unix), expect(dead_code))]
pub fn in_own_process(body: fn()) {
    const MARK: &str = "GMP_TEST_OWN_PROCESS";
    if std::env::var_os(MARK).is_some() {
        return watchdog(body);
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(["--exact", &test]).env(MARK, "1").output();
    let output = output.unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    let passed = output.status.success() && report.contains(" 1 passed");
    assert!(passed, "{}\n{report}", output.status);
}
