//! One axum router on gmp and on tokio, and its twin on Go's `net/http` (`go/http.go`).

mod paced;
mod server;
mod wrk;

use std::thread;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use self::server::{GREETING, Go, InProcess, JSON_GREETING, Server};
use crate::Target::{Times, TimesOf};
use crate::runtimes::{Gmp, Tokio};
use crate::{Contender, Metric, Need, Outcome, Params, Workload, process};

/// How long each load lasts. wrk takes whole seconds.
const LOAD: Duration = Duration::from_secs(2);

/// How long a slow request blocks or computes.
const SLOW: Duration = Duration::from_millis(20);

/// One request in this many is slow.
const SLOW_EVERY: u32 = 100;

/// The time between the probe's requests.
const PROBE_PERIOD: Duration = Duration::from_millis(1);

/// This family's workloads. The result of each is the length of a response's body.
pub fn workloads() -> Vec<Workload> {
    macro_rules! servers {
        ($run:ident) => {
            [
                Contender::subject("gmp", $run::<InProcess<Gmp>>),
                Contender::peer("tokio", $run::<InProcess<Tokio>>),
                Contender::peer("go", $run::<Go>).needs(Need::Go),
            ]
        };
    }
    let with_wrk = |servers: [Contender; 3]| servers.map(|it| it.needs(Need::Program("wrk")));
    let greeting = |_| GREETING.len() as u64;
    let efficiency = |workload: Workload| {
        (workload.sizes(&[10, 100, 1000]).max_size(25_000))
            .metric(Metric::higher("per-cpu", "requests/CPU s").target(Times(1.0)))
            .metric(Metric::lower("p99", "ms").target(Times(1.0)))
            .metric(Metric::higher("rate", "requests/s"))
    };
    let probe = Metric::lower("probe-p99", "ms");
    vec![
        efficiency(Workload::new(
            "http-text",
            "Plain text to wrk on {size} connections",
            greeting,
        ))
        .contenders(with_wrk(servers!(text))),
        efficiency(Workload::new(
            "http-json",
            "JSON to wrk on {size} connections",
            |_| JSON_GREETING.len() as u64,
        ))
        .contenders(with_wrk(servers!(json))),
        Workload::new(
            "http-blocking",
            "wrk on {size} connections, and 1% of its requests block for 20 ms",
            greeting,
        )
        .sizes(&[100])
        .max_size(25_000)
        .metric(Metric::higher("rate", "requests/s").target(TimesOf("tokio", 5.0)))
        .metric(
            probe
                .clone()
                .target(TimesOf("tokio", 5.0))
                .target(TimesOf("go", 1.0)),
        )
        .contenders(with_wrk(servers!(blocking))),
        Workload::new(
            "http-computing",
            "1% of requests compute for 20 ms, which takes {size}% of the Ps' time",
            greeting,
        )
        .sizes(&[50])
        .max_size(90)
        .metric(probe.target(Times(2.0)))
        .contenders(servers!(computing)),
    ]
}

fn text<S: Server>(p: Params) -> Outcome {
    saturate(&warm::<S>(p), "/text", p.size)
}

fn json<S: Server>(p: Params) -> Outcome {
    saturate(&warm::<S>(p), "/json", p.size)
}

/// A server that has had its connections once before. Each time that a process's table of
/// descriptors doubles, Linux stops its `accept` for many milliseconds, which a short load
/// would show in its p99.
fn warm<S: Server>(p: Params) -> S {
    let server = S::start(p.procs);
    wrk::run(server.address(), "/text", p.size, Duration::from_secs(1));
    server
}

fn saturate(server: &impl Server, path: &str, connections: u64) -> Outcome {
    let body = paced::fetch(server.address(), path);
    let before = process::cpu_time(server.process());
    let load = wrk::run(server.address(), path, connections, LOAD);
    let spent = process::cpu_time(server.process()).zip(before);
    let per_cpu = spent.map(|(after, before)| load.requests / (after - before).as_secs_f64());
    Outcome::new(body.len() as u64)
        .with("per-cpu", per_cpu)
        .with("p99", load.p99_ms)
        .with("rate", load.requests / load.seconds)
}

fn blocking<S: Server>(p: Params) -> Outcome {
    let server = warm::<S>(p);
    beside_probe(&server, || saturate(&server, "/sometimes-block", p.size))
}

fn computing<S: Server>(p: Params) -> Outcome {
    let server = S::start(p.procs);
    let between_slow = SLOW * 100 / (p.size as u32 * p.procs as u32);
    // Every contender gets the same requests in the same order.
    let mut dice = SmallRng::seed_from_u64(0);
    let path = || match dice.random_ratio(1, SLOW_EVERY) {
        true => "/compute",
        false => "/text",
    };
    let body = paced::fetch(server.address(), "/compute");
    beside_probe(&server, || {
        paced::run(server.address(), between_slow / SLOW_EVERY, path);
        Outcome::new(body.len() as u64)
    })
}

/// Adds the latency that another client sees during `load`.
fn beside_probe(server: &impl Server, load: impl FnOnce() -> Outcome) -> Outcome {
    let address = server.address();
    let probe = thread::spawn(move || paced::run(address, PROBE_PERIOD, || "/text"));
    let outcome = load();
    let latencies = probe.join().expect("the probe failed");
    outcome.with("probe-p99", latencies.percentile(99))
}
