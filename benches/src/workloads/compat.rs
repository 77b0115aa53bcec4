//! Libraries that need tokio, in gmp's tasks through `tokio-compat` and in tokio's own.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use tokio_postgres::{Client, NoTls, Statement};

use crate::runtimes::sum;
use crate::{
    Contender, Laps, Metric, Need, Outcome, Params, Runtime, Target, Workload, on_runtimes,
};

/// Holds the URL of a PostgreSQL. `.ci/with-postgres` sets it.
const POSTGRES: &str = "GMP_TEST_POSTGRES";

/// What each client does in a lap.
const CALLS: u64 = 50;

/// This family's workloads.
pub fn workloads() -> Vec<Workload> {
    let workload = |name, about| {
        Workload::new(name, about, |p| p.size * CALLS)
            .sizes(&[1, 32])
            // PostgreSQL allows 100 connections by default.
            .max_size(90)
            .metric(Metric::time_per_op().target(Target::WithinPercentOf("tokio", 25.0)))
    };
    let with_database = |contender: Contender| contender.needs(Need::Variable(POSTGRES));
    vec![
        workload(
            "postgres-query",
            "A prepared query through tokio-postgres, from {size} tasks",
        )
        .contenders(on_runtimes!(query: Gmp, Tokio).map(with_database)),
        workload("reqwest-get", "A GET through reqwest, from {size} tasks")
            .contenders(on_runtimes!(get: Gmp, Tokio)),
    ]
}

/// Times laps in which each client has a task that makes its calls one after another.
async fn time_calls<R: Runtime, C, F>(clients: Vec<C>, calls: fn(C) -> F) -> Outcome
where
    C: Clone,
    F: Future<Output = u64> + Send + 'static,
{
    let mut laps = Laps::new(clients.len() as u64 * CALLS);
    while laps.another() {
        let tasks = Vec::from_iter(clients.iter().cloned().map(calls).map(R::spawn));
        laps.finish(sum(tasks).await);
    }
    laps.outcome()
}

fn query<R: Runtime>(p: Params) -> Outcome {
    let url = std::env::var(POSTGRES).expect("the database has no URL");
    R::start(p.procs).run(async move {
        let mut clients = Vec::new();
        for _ in 0..p.size {
            let connected = tokio_postgres::connect(&url, NoTls).await;
            let (client, connection) = connected.expect("cannot connect");
            R::spawn_detached(async { connection.await.expect("the connection failed") });
            let echo = client
                .prepare("SELECT $1::int")
                .await
                .expect("cannot prepare");
            clients.push(Arc::new((client, echo)));
        }
        let calls = |prepared: Arc<(Client, Statement)>| async move {
            let (client, echo) = &*prepared;
            let mut answered = 0;
            for _ in 0..CALLS {
                let row = client.query_one(echo, &[&1]).await.expect("a query failed");
                answered += row.get::<_, i32>(0) as u64;
            }
            answered
        };
        time_calls::<R, _, _>(clients, calls).await
    })
}

fn get<R: Runtime>(p: Params) -> Outcome {
    let url = reqwest::Url::parse(&format!("http://{}/", start_origin())).expect("a URL");
    R::start(p.procs).run(async move {
        let client = reqwest::Client::builder()
            .no_proxy()
            .build()
            .expect("a client");
        let calls = |(client, url): (reqwest::Client, reqwest::Url)| async move {
            let mut answered = 0;
            for _ in 0..CALLS {
                let response = client
                    .get(url.clone())
                    .send()
                    .await
                    .expect("a request failed");
                answered += response.bytes().await.expect("a body was cut").len() as u64;
            }
            answered
        };
        time_calls::<R, _, _>(vec![(client, url); p.size as usize], calls).await
    })
}

/// A server that belongs to neither runtime. It answers each request with one byte.
fn start_origin() -> SocketAddr {
    fn answer(mut stream: &TcpStream) -> std::io::Result<()> {
        for line in BufReader::new(stream).lines() {
            if line?.is_empty() {
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\n!")?;
            }
        }
        Ok(())
    }
    let listener = TcpListener::bind("127.0.0.1:0").expect("cannot listen");
    let address = listener.local_addr().expect("it is bound");
    thread::spawn(move || {
        for stream in listener.incoming() {
            thread::spawn(move || answer(&stream?));
        }
    });
    address
}
