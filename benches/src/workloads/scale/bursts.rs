//! The three bursts. Each goes in short steps, so that a long one is the runtime's doing.

use std::future::poll_fn;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use gmp::io::{AsyncReadExt, AsyncWriteExt};
use gmp::net::{TcpListener, TcpStream};

use super::gauge::{Burst, Gauge};
use crate::signal::Signal;

/// Items in a step. They fit in a P's ring.
const STEP: u64 = 200;

// A process has one burst. ORDERING: Relaxed, counts that publish nothing.
static STARTED: AtomicU64 = AtomicU64::new(0);
static ENDED: AtomicU64 = AtomicU64::new(0);

/// Calls `act` for `size` items, and after each step waits until `count` has caught up.
async fn in_steps(size: u64, count: &AtomicU64, gauge: &Gauge, mut act: impl FnMut(u64)) -> u64 {
    for first in (0..size).step_by(STEP as usize) {
        let end = size.min(first + STEP);
        (first..end).for_each(&mut act);
        while count.load(Relaxed) < end {
            gmp::task::yield_now().await;
        }
        gauge.step();
    }
    count.load(Relaxed)
}

/// Tasks that park until they are woken, oldest first. The memory includes a waker for each.
pub struct Tasks;

impl Burst for Tasks {
    async fn run(size: u64, gauge: &'static Gauge) -> u64 {
        /// A vector for each step, so that neither making nor freeing them is a pause.
        static WAKERS: Mutex<Vec<Vec<Waker>>> = Mutex::new(Vec::new());

        let park = |index| {
            let mut step = Some((index / STEP) as usize);
            gmp::spawn(poll_fn(move |cx| match step.take() {
                Some(step) => {
                    let mut wakers = WAKERS.lock().unwrap();
                    if wakers.len() == step {
                        wakers.push(Vec::with_capacity(STEP as usize));
                    }
                    wakers[step].push(cx.waker().clone());
                    STARTED.fetch_add(1, Relaxed);
                    Poll::Pending
                }
                None => Poll::Ready(ENDED.fetch_add(1, Relaxed)),
            }));
        };
        in_steps(size, &STARTED, gauge, park).await;
        gauge.full(Instant::now());
        let wakers = std::mem::take(&mut *WAKERS.lock().unwrap());
        let mut wakers = wakers.into_iter().flatten();
        let wake = |_| wakers.next().expect("each task left a waker").wake();
        in_steps(size, &ENDED, gauge, wake).await
    }
}

/// Tasks that sleep, with scattered deadlines closer together than they can be fired.
pub struct Timers;

impl Burst for Timers {
    async fn run(size: u64, gauge: &'static Gauge) -> u64 {
        static ALL_ENDED: LazyLock<Signal> = LazyLock::new(Signal::default);

        // About twice as long as arming them takes, so that all are pending at once.
        let first = Instant::now() + Duration::from_nanos(size * 700);
        let sleep = |index: u64| {
            let scattered = index.wrapping_mul(0x9E37_79B9_7F4A_7C15) % (size * 10);
            let deadline = gmp::time::Instant::from(first + Duration::from_nanos(scattered));
            gmp::spawn(async move {
                STARTED.fetch_add(1, Relaxed);
                gmp::time::sleep_until(deadline).await;
                match ENDED.fetch_add(1, Relaxed) + 1 {
                    ended if ended == size => ALL_ENDED.raise(),
                    ended if ended % STEP == 0 => gauge.step(),
                    _ => {}
                }
            });
        };
        in_steps(size, &STARTED, gauge, sleep).await;
        gauge.full(first);
        ALL_ENDED.wait().await;
        ENDED.load(Relaxed)
    }
}

/// Loopback connections. Each makes a round trip, and its server's task then waits with a buffer.
pub struct Connections;

impl Connections {
    /// Each takes an ephemeral port towards its listener's, and the kernel's search for a free one
    /// slows as the range fills. Linux has 28,000.
    const PER_LISTENER: u64 = 2000;

    async fn serve(mut stream: TcpStream) {
        let mut buffer = [0; 1024];
        while let Ok(len @ 1..) = stream.read(&mut buffer).await {
            (stream.write_all(&buffer[..len]).await).expect("cannot reply");
        }
        drop(stream);
        ENDED.fetch_add(1, Relaxed);
    }

    async fn open(size: u64, gauge: &Gauge) -> io::Result<Vec<TcpStream>> {
        let mut clients = Vec::new();
        for first in (0..size).step_by(Self::PER_LISTENER as usize) {
            let listener = TcpListener::bind("127.0.0.1:0").await?;
            for index in first..size.min(first + Self::PER_LISTENER) {
                let mut client = TcpStream::connect(listener.local_addr()?).await?;
                // A reset leaves no port in TIME_WAIT to slow the next measurement.
                socket2::SockRef::from(&client).set_linger(Some(Duration::ZERO))?;
                gmp::spawn(Self::serve(listener.accept().await?.0));
                client.write_u64(index).await?;
                assert_eq!(client.read_u64().await?, index);
                clients.push(client);
                gauge.step();
            }
        }
        Ok(clients)
    }
}

impl Burst for Connections {
    async fn run(size: u64, gauge: &'static Gauge) -> u64 {
        let clients = Self::open(size, gauge).await.expect("cannot connect");
        gauge.full(Instant::now());
        let mut clients = clients.into_iter();
        in_steps(size, &ENDED, gauge, |_| drop(clients.next())).await
    }
}
