//! TCP echo, and the hand-off probes woken by a socket. The twins are in `go/net.go`.

mod alarm;
mod echo;
mod floor;
mod sockets;

use self::alarm::SocketAlarm;
use self::echo::{echo, trips_per_lap};
use self::sockets::Sockets;
use super::handoff::{Load, probe_backlog, probe_blocked, probe_computing};
use crate::Target::{Times, WithinPercentOf};
use crate::{Contender, Metric, Outcome, Params, Workload, on_runtimes};

const FLOOR: &str = "bare-epoll";

/// The network workloads.
pub fn workloads() -> Vec<Workload> {
    macro_rules! by_socket {
        ($name:literal, $load:expr, $probe:ident) => {{
            fn run<R: Sockets>(p: Params) -> Outcome {
                $probe::<R, SocketAlarm<R>>(p)
            }
            let contenders = on_runtimes!(run: Gmp, Tokio, AsyncExecutorIo);
            $load.workload($name).contenders(contenders).contender(Contender::go())
        }};
    }

    vec![
        echo_of::<64>("echo-64b", "TCP round trips of 64 B on {size} connections"),
        echo_of::<4096>("echo-4k", "TCP round trips of 4 KiB on {size} connections"),
        echo_of::<65536>(
            "echo-64k",
            "TCP round trips of 64 KiB on {size} connections",
        ),
        by_socket!("socket-probe-blocked", Load::Blocked, probe_blocked),
        by_socket!("socket-probe-computing", Load::Computing, probe_computing),
        by_socket!("socket-probe-backlog", Load::Backlog, probe_backlog),
    ]
}

fn echo_of<const BYTES: usize>(name: &'static str, about: &'static str) -> Workload {
    let echoed = |p: Params| p.size * trips_per_lap(p.size, BYTES) * BYTES as u64;
    let time = Metric::time_per_op().target(Times(1.0));
    Workload::new(name, about, echoed)
        .sizes(&[1, 100, 5_000])
        // Each connection takes a port of the ephemeral range, and two descriptors.
        .max_size(25_000)
        .metric(time.target(WithinPercentOf(FLOOR, 10.0)))
        .contenders(on_runtimes!(echo<BYTES>: Gmp, Tokio, TokioCurrentThread, AsyncExecutorIo))
        .contender(Contender::go())
        .contender(Contender::reference(FLOOR, floor::echo::<BYTES>))
}
