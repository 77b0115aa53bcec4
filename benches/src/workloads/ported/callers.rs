//! Each feature, used from each kind of caller. Whatever the caller talks to is a task.
//! `docs/benchmarks.md` describes the callers.

use std::convert::Infallible;

use super::compare;
use crate::{Laps, Outcome, Workload};

/// Times `lap`, which does `size` operations.
fn time_calls(size: u64, mut lap: impl FnMut() -> u64) -> Outcome {
    let mut laps = Laps::new(size);
    while laps.another() {
        laps.finish(lap());
    }
    laps.outcome()
}

/// Adds up `size` values of an expression, which may await.
macro_rules! repeat {
    ($size:expr, $step:expr) => {{
        let mut total = 0;
        for _ in 0..$size {
            total += $step;
        }
        total
    }};
}

macro_rules! features {
    ($library:ident) => {
        use std::io;
        use std::time::Duration;

        use ::$library::io::{AsyncReadExt, AsyncWriteExt};
        use ::$library::net::{TcpListener, TcpStream, UdpSocket};
        use ::$library::runtime::{Builder, Handle, Runtime};
        use ::$library::sync::mpsc;
        use ::$library::task::{JoinHandle, block_in_place, spawn, spawn_blocking, yield_now};
        use ::$library::time::{self, Instant};

        use crate::Params;

        const LOOPBACK: &str = "127.0.0.1:0";

        fn start(procs: usize) -> Runtime {
            let runtime = Builder::new_multi_thread()
                .worker_threads(procs)
                .enable_all()
                .build();
            runtime.expect("the runtime did not start")
        }

        fn finish(procs: usize, root: impl FnOnce() -> JoinHandle<Outcome>) -> Outcome {
            let outcome = start(procs).block_on(async { root().await });
            outcome.expect("the caller failed")
        }

        pub trait Lap: Future<Output = io::Result<u64>> + Send + 'static {}

        impl<F: Future<Output = io::Result<u64>> + Send + 'static> Lap for F {}

        async fn time_laps(size: u64, lap: impl Fn(u64) -> Pinned) -> Outcome {
            let mut laps = Laps::new(size);
            while laps.another() {
                laps.finish(lap(size).await.expect("a lap failed"));
            }
            laps.outcome()
        }

        /// A lap is boxed, once, so that each caller is compiled only once.
        type Pinned = std::pin::Pin<Box<dyn Lap>>;

        pub mod awaiting {
            use super::*;

            pub fn task(p: Params, lap: fn(u64) -> Pinned) -> Outcome {
                finish(p.procs, || spawn(time_laps(p.size, lap)))
            }

            pub fn block_on(p: Params, lap: fn(u64) -> Pinned) -> Outcome {
                start(p.procs).block_on(time_laps(p.size, lap))
            }

            pub fn thread(p: Params, lap: fn(u64) -> Pinned) -> Outcome {
                let runtime = start(p.procs);
                let _current = runtime.enter();
                futures_lite::future::block_on(time_laps(p.size, lap))
            }

            pub fn job(p: Params, lap: fn(u64) -> Pinned) -> Outcome {
                let job = move || Handle::current().block_on(time_laps(p.size, lap));
                finish(p.procs, || spawn_blocking(job))
            }
        }

        pub mod blocking {
            use super::*;

            pub fn task(p: Params, lap: fn(u64) -> u64) -> Outcome {
                let laps = move || time_calls(p.size, || lap(p.size));
                finish(p.procs, || spawn(async move { block_in_place(laps) }))
            }

            pub fn thread(p: Params, lap: fn(u64) -> u64) -> Outcome {
                let runtime = start(p.procs);
                let _current = runtime.enter();
                time_calls(p.size, || lap(p.size))
            }

            pub fn job(p: Params, lap: fn(u64) -> u64) -> Outcome {
                let laps = move || time_calls(p.size, || lap(p.size));
                finish(p.procs, || spawn_blocking(laps))
            }
        }

        pub async fn join(size: u64) -> io::Result<u64> {
            Ok(repeat!(size, spawn(async { 1 }).await?))
        }

        pub async fn offload(size: u64) -> io::Result<u64> {
            Ok(repeat!(size, spawn_blocking(|| 1).await?))
        }

        /// The two ends of a task that sends back what it receives.
        fn echo() -> (mpsc::Sender<u64>, mpsc::Receiver<u64>) {
            let ((ask, mut asked), (answer, answers)) = (mpsc::channel(1), mpsc::channel(1));
            spawn(async move {
                while let Some(value) = asked.recv().await {
                    answer.send(value).await.expect("the caller went");
                }
            });
            (ask, answers)
        }

        pub async fn ask(size: u64) -> io::Result<u64> {
            let (ask, mut answers) = echo();
            Ok(repeat!(size, {
                ask.send(1).await.expect("the task went");
                answers.recv().await.expect("the task went")
            }))
        }

        pub fn blocking_ask(size: u64) -> u64 {
            let (ask, mut answers) = echo();
            repeat!(size, {
                ask.blocking_send(1).expect("the task went");
                answers.blocking_recv().expect("the task went")
            })
        }

        pub async fn unbounded(size: u64) -> io::Result<u64> {
            let (sender, mut receiver) = mpsc::unbounded_channel();
            let total = spawn(async move { repeat!(size, receiver.recv().await.unwrap_or(0)) });
            (0..size).for_each(|_| sender.send(1).expect("the task went"));
            Ok(total.await?)
        }

        pub fn blocking_send(size: u64) -> u64 {
            let (sender, mut receiver) = mpsc::channel(128);
            let total = spawn(async move { repeat!(size, receiver.recv().await.unwrap_or(0)) });
            (0..size).for_each(|_| sender.blocking_send(1).expect("the task went"));
            futures_lite::future::block_on(total).expect("the task failed")
        }

        pub fn blocking_recv(size: u64) -> u64 {
            let (sender, mut receiver) = mpsc::channel(128);
            spawn(async move { repeat!(size, sender.send(1).await.map_or(0, |()| 1)) });
            std::iter::from_fn(|| receiver.blocking_recv()).sum()
        }

        pub fn bridge(size: u64) -> u64 {
            let runtime = Handle::current();
            repeat!(size, runtime.block_on(spawn(async { 1 })).unwrap_or(0))
        }

        pub async fn deadline(size: u64) -> io::Result<u64> {
            let hour = Duration::from_secs(3600);
            Ok(repeat!(size, {
                time::timeout(hour, yield_now()).await?;
                1
            }))
        }

        pub async fn sleep(size: u64) -> io::Result<u64> {
            Ok(repeat!(size, {
                time::sleep(Duration::from_millis(1)).await;
                1
            }))
        }

        pub async fn tick(size: u64) -> io::Result<u64> {
            let overdue = Instant::now() - Duration::from_secs(1);
            let mut ticks = time::interval_at(overdue, Duration::from_nanos(1));
            Ok(repeat!(size, u64::from(ticks.tick().await >= overdue)))
        }

        pub async fn udp(size: u64) -> io::Result<u64> {
            let (near, far) = (UdpSocket::bind(LOOPBACK), UdpSocket::bind(LOOPBACK));
            let (near, far) = (near.await?, far.await?);
            near.connect(far.local_addr()?).await?;
            let echo = spawn(async move {
                io::Result::Ok(repeat!(size, {
                    let (_, from) = far.recv_from(&mut [0]).await?;
                    far.send_to(&[1], from).await? as u64
                }))
            });
            for _ in 0..size {
                near.send(&[1]).await?;
                near.recv(&mut [0]).await?;
            }
            echo.await?
        }

        #[cfg(unix)]
        pub async fn unix(size: u64) -> io::Result<u64> {
            let (mut near, mut far) = ::$library::net::UnixStream::pair()?;
            let echo = spawn(async move {
                let (mut from, mut to) = far.split();
                ::$library::io::copy(&mut from, &mut to).await
            });
            for _ in 0..size {
                near.write_all(&[1]).await?;
                near.read_exact(&mut [0; 1]).await?;
            }
            drop(near);
            echo.await?
        }

        pub async fn connect(size: u64) -> io::Result<u64> {
            let listener = TcpListener::bind(LOOPBACK).await?;
            let address = listener.local_addr()?;
            spawn(async move {
                for _ in 0..size {
                    listener.accept().await?.0.write_all(&[1]).await?;
                }
                io::Result::Ok(())
            });
            Ok(repeat!(size, {
                u64::from(TcpStream::connect(address).await?.read_u8().await?)
            }))
        }

        pub async fn metadata(size: u64) -> io::Result<u64> {
            Ok(repeat!(size, {
                u64::from(::$library::fs::metadata(".").await?.is_dir())
            }))
        }
    };
}

mod on_gmp {
    use gmp::sync::{TaskGroup, WaitGroup};

    use super::{Infallible, Laps, Outcome, time_calls};

    features!(gmp);

    pub async fn group(size: u64) -> io::Result<u64> {
        let group = TaskGroup::<u64, Infallible>::new();
        for _ in 0..size {
            group.spawn(async { Ok(1) }).await;
        }
        let Ok(ones) = group.wait().await;
        Ok(ones.into_iter().sum())
    }

    pub async fn wait_group(size: u64) -> io::Result<u64> {
        let group = WaitGroup::new();
        (0..size).for_each(|_| drop(group.spawn(async {})));
        group.wait().await;
        Ok(size - group.count() as u64)
    }
}

mod on_tokio {
    use tokio::task::JoinSet;
    use tokio_util::task::TaskTracker;

    use super::{Infallible, Laps, Outcome, time_calls};

    features!(tokio);

    pub async fn group(size: u64) -> io::Result<u64> {
        let group = JoinSet::from_iter((0..size).map(|_| async { Ok::<u64, Infallible>(1) }));
        Ok(group.join_all().await.into_iter().flatten().sum())
    }

    pub async fn wait_group(size: u64) -> io::Result<u64> {
        let group = TaskTracker::new();
        (0..size).for_each(|_| drop(group.spawn(async {})));
        group.close();
        group.wait().await;
        Ok(size - group.len() as u64)
    }
}

/// A workload named `<feature>-from-<caller>` for each caller.
macro_rules! from_each {
    (awaiting $($feature:tt)+) => {
        from_each!(@ awaiting Box::pin, [task "task" block_on "block-on" thread "thread" job "job"] $($feature)+)
    };
    (blocking $($feature:tt)+) => {
        from_each!(@ blocking std::convert::identity, [task "task" thread "thread" job "job"] $($feature)+)
    };
    (@ $style:ident $wrap:path, [$($caller:ident $from:literal)+] $lap:ident, $name:literal, $size:literal, $about:literal) => {
        vec![$(
            compare(concat!($name, "-from-", $from), $about, $size, [
                |p| on_gmp::$style::$caller(p, |size| $wrap(on_gmp::$lap(size))),
                |p| on_tokio::$style::$caller(p, |size| $wrap(on_tokio::$lap(size))),
            ])
        ),+]
    };
}

pub(super) fn workloads() -> Vec<Workload> {
    [
        from_each!(awaiting join, "join", 100, "Spawn and join {size} tasks, one at a time"),
        from_each!(awaiting group, "group", 1000, "Collect {size} tasks with a TaskGroup or JoinSet"),
        from_each!(awaiting wait_group, "wait-group", 1000, "Wait for {size} tasks with a WaitGroup or TaskTracker"),
        from_each!(awaiting offload, "offload", 100, "Await {size} calls of spawn_blocking, one at a time"),
        from_each!(awaiting ask, "ask", 100, "{size} round trips over two channels"),
        from_each!(awaiting unbounded, "unbounded", 10_000, "Send {size} messages on an unbounded channel"),
        from_each!(awaiting deadline, "deadline", 1000, "{size} time-outs, each around a yield"),
        from_each!(awaiting sleep, "nap", 5, "{size} sleeps of a millisecond"),
        from_each!(awaiting tick, "tick", 1000, "{size} overdue ticks of an interval"),
        from_each!(awaiting udp, "udp", 100, "{size} round trips over UDP"),
        #[cfg(unix)]
        from_each!(awaiting unix, "unix", 100, "{size} round trips over a Unix stream"),
        from_each!(awaiting connect, "connect", 50, "{size} TCP connections, each for one byte"),
        from_each!(awaiting metadata, "metadata", 100, "{size} calls of fs::metadata"),
        from_each!(blocking bridge, "bridge", 100, "{size} calls of block_on, each for one task"),
        from_each!(blocking blocking_ask, "sync-ask", 100, "{size} round trips with blocking_send and blocking_recv"),
        from_each!(blocking blocking_send, "sync-send", 10_000, "{size} calls of blocking_send"),
        from_each!(blocking blocking_recv, "sync-recv", 10_000, "{size} calls of blocking_recv"),
    ]
    .concat()
}
