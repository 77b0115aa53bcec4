//! Passing numbers through channels. The twins are in `go/channels.go`.

mod libraries;

use std::iter;
use std::ops::Range;

use libraries::{AsyncChannel, Channel, Crossfire, Flume, Ours, OursMpsc, Received, TokioMpsc};

use super::scheduler::time_laps;
use crate::Target::Times;
use crate::runtimes::{AsyncExecutor, Gmp, Tokio, sum};
use crate::{Contender, Metric, Outcome, Params, Runtime, Workload};

/// Round trips of each pair, or of the ring, in a lap: enough to hide the spawns.
const TURNS: u64 = 500;
/// Roughly how many messages a lap of fan-in or fan-out passes.
const MESSAGES: u64 = 100_000;

/// The contenders for a workload that is generic over the runtime and the channel.
///
/// tokio has no rendezvous and no channel with many receivers, and async-channel no rendezvous.
/// There each runtime gets the library that its users would reach for.
macro_rules! contenders {
    (one_receiver $run:ident $(, $capacity:literal)?) => {{
        let mut all = contenders!(@buffered $run, TokioMpsc $(, $capacity)?);
        all.extend([
            Contender::reference("gmp-mpsc", $run::<Gmp, OursMpsc $(, $capacity)?>).on_request(),
            Contender::reference("gmp-tokio-mpsc", $run::<Gmp, TokioMpsc $(, $capacity)?>).on_request(),
        ]);
        all
    }};
    (many_receivers $run:ident, $capacity:literal) => {
        contenders!(@buffered $run, AsyncChannel, $capacity)
    };
    (rendezvous $run:ident) => {
        contenders!(@usual $run, Flume, Flume, 0)
    };
    (@buffered $run:ident, $on_tokio:ty $(, $capacity:literal)?) => {{
        let mut all = contenders!(@usual $run, $on_tokio, AsyncChannel $(, $capacity)?);
        let on_request = [
            Contender::reference("gmp-async-channel", $run::<Gmp, AsyncChannel $(, $capacity)?>),
            Contender::reference("gmp-crossfire", $run::<Gmp, Crossfire $(, $capacity)?>),
            Contender::peer("tokio-crossfire", $run::<Tokio, Crossfire $(, $capacity)?>),
        ];
        all.extend(on_request.map(Contender::on_request));
        all
    }};
    (@usual $run:ident, $on_tokio:ty, $on_smol:ty $(, $capacity:literal)?) => {
        vec![
            Gmp::contender($run::<Gmp, Ours $(, $capacity)?>),
            Tokio::contender($run::<Tokio, $on_tokio $(, $capacity)?>),
            AsyncExecutor::contender($run::<AsyncExecutor, $on_smol $(, $capacity)?>),
            Contender::go(),
            Contender::reference("gmp-flume", $run::<Gmp, Flume $(, $capacity)?>).on_request(),
        ]
    };
}

/// This family's workloads.
pub fn workloads() -> Vec<Workload> {
    let hops = |name, about, size, contenders: Vec<Contender>| {
        Workload::new(name, about, |p| p.size * TURNS)
            .sizes(&[size])
            .metric(Metric::time_per_op().target(Times(2.0)))
            .contenders(contenders)
    };
    vec![
        hops(
            "round-trip",
            "{size} pairs of tasks each bounce a number over two channels",
            100,
            contenders!(one_receiver round_trip),
        ),
        hops(
            "ring",
            "A token goes round a ring of {size} tasks",
            500,
            contenders!(one_receiver ring),
        ),
        fan(
            "fan-in-0",
            "{size} senders and one receiver, at a rendezvous",
            contenders!(rendezvous fan_in),
        ),
        fan(
            "fan-in-1",
            "{size} senders and one receiver, capacity 1",
            contenders!(one_receiver fan_in, 1),
        ),
        fan(
            "fan-in-1024",
            "{size} senders and one receiver, capacity 1,024",
            contenders!(one_receiver fan_in, 1024),
        ),
        fan(
            "fan-out-0",
            "One sender and {size} receivers, at a rendezvous",
            contenders!(rendezvous fan_out),
        ),
        fan(
            "fan-out-1",
            "One sender and {size} receivers, capacity 1",
            contenders!(many_receivers fan_out, 1),
        ),
        fan(
            "fan-out-1024",
            "One sender and {size} receivers, capacity 1,024",
            contenders!(many_receivers fan_out, 1024),
        ),
    ]
}

fn fan(name: &'static str, about: &'static str, contenders: Vec<Contender>) -> Workload {
    Workload::new(name, about, |p| (0..messages(p.size)).sum())
        .sizes(&[4, 100])
        .metric(Metric::time_per_op().target(Times(1.5)))
        .contenders(contenders)
}

/// The messages in a lap: the same number for each of `tasks`.
fn messages(tasks: u64) -> u64 {
    MESSAGES.next_multiple_of(tasks)
}

/// Passes on each number with one added, until the channel closes.
async fn relay<C: Channel>(mut rx: C::Rx, mut tx: C::Tx) {
    while let Some(number) = C::recv(&mut rx).await.number() {
        C::send(&mut tx, number + 1).await.unwrap();
    }
}

/// Sends a number through `relays` tasks and back, `TURNS` times. Returns how many hops it made
/// through them.
async fn circuit<R: Runtime, C: Channel>(relays: u64) -> u64 {
    let (mut tx, mut rx) = C::bounded(1);
    for _ in 0..relays {
        let (next_tx, next_rx) = C::bounded(1);
        R::spawn_detached(relay::<C>(rx, next_tx));
        rx = next_rx;
    }
    let mut number = 0;
    for _ in 0..TURNS {
        C::send(&mut tx, number).await.unwrap();
        number = C::recv(&mut rx)
            .await
            .number()
            .expect("the relays are running");
    }
    drop(tx);
    assert_eq!(C::recv(&mut rx).await.number(), None);
    number
}

fn round_trip<R: Runtime, C: Channel>(Params { procs, size }: Params) -> Outcome {
    time_laps::<R, _>(procs, size * TURNS, move || {
        sum(Vec::from_iter(
            (0..size).map(|_| R::spawn(circuit::<R, C>(1))),
        ))
    })
}

fn ring<R: Runtime, C: Channel>(Params { procs, size }: Params) -> Outcome {
    time_laps::<R, _>(procs, size * TURNS, move || async move {
        // The root task is one of the ring.
        circuit::<R, C>(size - 1).await + TURNS
    })
}

async fn produce<C: Channel>(mut tx: C::Tx, numbers: Range<u64>) {
    for number in numbers {
        C::send(&mut tx, number).await.unwrap();
    }
}

async fn consume<C: Channel>(mut rx: C::Rx) -> u64 {
    let mut sum = 0;
    while let Some(number) = C::recv(&mut rx).await.number() {
        sum += number;
    }
    sum
}

fn fan_in<R: Runtime, C: Channel, const CAPACITY: usize>(p: Params) -> Outcome {
    let each = messages(p.size) / p.size;
    time_laps::<R, _>(p.procs, messages(p.size), move || {
        let (tx, rx) = C::bounded(CAPACITY);
        for sender in 0..p.size {
            R::spawn_detached(produce::<C>(tx.clone(), sender * each..(sender + 1) * each));
        }
        consume::<C>(rx)
    })
}

fn fan_out<R: Runtime, C: Channel<Rx: Clone>, const CAPACITY: usize>(p: Params) -> Outcome {
    time_laps::<R, _>(p.procs, messages(p.size), move || async move {
        let (tx, rx) = C::bounded(CAPACITY);
        let receivers = Vec::from_iter(
            iter::repeat_n(rx, p.size as usize).map(|rx| R::spawn(consume::<C>(rx))),
        );
        produce::<C>(tx, 0..messages(p.size)).await;
        sum(receivers).await
    })
}
