//! What tracing and dumps cost. No peer has either on stable Rust.

use std::future::pending;
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use gmp::diagnostics::TaskState;
use gmp::runtime::{Builder, Runtime};

use crate::{Contender, Metric, Outcome, Params, Target, Workload};

const TASKS: u64 = 100;
const BURSTS: usize = 21;
/// Between bursts the writer catches up, so that no event takes the cheap way of being dropped.
const BREAK: Duration = Duration::from_millis(30);

/// This family's workloads.
pub fn workloads() -> Vec<Workload> {
    let event = || Metric::lower("event", "ns");
    vec![
        Workload::new(
            "trace-event",
            "What a trace adds to each poll, as 100 tasks yield {size} times each",
            |p| TASKS * p.size,
        )
        .axis("Ps", &[1])
        .sizes(&[100])
        .max_size(300)
        .metric(event().target(Target::Bound(|_| 60.0)))
        .contender(Contender::subject("gmp", |p| trace_event(p, None)))
        .contender(Contender::reference("gmp-named", |p| {
            trace_event(p, Some("worker"))
        })),
        Workload::new("dump", "Dump {size} parked tasks", |p| p.size)
            .sizes(&[1000, 1_000_000])
            .max_size(10_000_000)
            .metric(Metric::lower("dump", "ms"))
            .contender(Contender::subject("gmp", dump)),
    ]
}

fn start(procs: usize) -> Runtime {
    let runtime = Builder::new().procs(procs).build();
    runtime.expect("gmp did not start")
}

/// The median time of a burst of yields, and how many there were in it.
fn bursts(rt: &Runtime, turns: u64, name: Option<&'static str>) -> (Duration, u64) {
    let yielder = move || async move {
        let mut yields = 0;
        while yields < turns {
            gmp::task::yield_now().await;
            yields += 1;
        }
        yields
    };
    let burst = move || async move {
        let builder = gmp::task::Builder::new();
        let builder = name.map_or(builder, |name| builder.name(name));
        let tasks = Vec::from_iter((0..TASKS).map(|_| builder.spawn(yielder()).unwrap()));
        let (began, mut yields) = (Instant::now(), 0);
        for task in tasks {
            yields += task.await.unwrap();
        }
        (began.elapsed(), yields)
    };
    let mut timed = Vec::from_iter((0..BURSTS).map(|_| {
        thread::sleep(BREAK);
        rt.block_on(rt.spawn(burst())).unwrap()
    }));
    timed.sort();
    timed[BURSTS / 2]
}

fn trace_event(Params { procs, size }: Params, name: Option<&'static str>) -> Outcome {
    let rt = start(procs);
    let path = env::temp_dir().join(format!("gmp-trace-{}.json", process::id()));
    let (plain, _) = bursts(&rt, size, name);
    rt.handle().start_trace(&path).unwrap();
    let (traced, yields) = bursts(&rt, size, name);
    let summary = rt.handle().stop_trace();
    fs::remove_file(path).unwrap();
    let summary = summary.unwrap();
    assert_eq!(summary.dropped, 0, "the writer fell behind");
    let events = summary.events as f64 / BURSTS as f64;
    let added = traced.saturating_sub(plain).as_nanos() as f64;
    Outcome::new(yields).with("event", added / events)
}

fn dump(Params { procs, size }: Params) -> Outcome {
    let rt = start(procs);
    (0..size).for_each(|_| drop(rt.spawn(pending::<()>())));
    loop {
        let stats = rt.handle().stats();
        if stats.total().polls == size && stats.idle_procs == procs {
            break;
        }
        thread::sleep(Duration::from_millis(1));
    }
    let began = Instant::now();
    let dump = rt.handle().dump();
    std::hint::black_box(dump.to_string());
    let took = began.elapsed();
    let parked = dump.tasks().filter(|task| task.state == TaskState::Parked);
    Outcome::new(parked.count() as u64).with("dump", took.as_secs_f64() * 1e3)
}
