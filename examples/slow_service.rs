//! A service with a fault in it, and the ways to find that. See `docs/diagnostics.md`.
//!
//! ```sh
//! cargo run --release --example slow_service
//! GMP_SCHEDTRACE=500 GMP_TRACE=trace.json cargo run --release --example slow_service
//! ```

use std::hint::spin_loop;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, thread};

use gmp::runtime::Handle;
use gmp::task::Builder;
use gmp::time::sleep;

const CLIENTS: u64 = 20;

static ORDERS: Mutex<u64> = Mutex::new(0);

/// Answers a request every few milliseconds. One client in ten places orders.
async fn serve(client: u64) {
    loop {
        sleep(Duration::from_millis(3 + client % 5)).await;
        let began = Instant::now();
        while began.elapsed() < Duration::from_micros(150) {
            spin_loop();
        }
        if client.is_multiple_of(10) {
            *ORDERS.lock().unwrap() += 1;
        }
    }
}

async fn export() {
    loop {
        sleep(Duration::from_millis(300)).await;
        let _orders = ORDERS.lock().unwrap();
        // The fault: a slow write, made while holding the lock.
        thread::sleep(Duration::from_millis(200));
    }
}

#[gmp::main]
async fn main() -> io::Result<()> {
    let log = tracing_subscriber::fmt().without_time();
    log.with_writer(io::stderr).init();
    let runtime = Handle::current();
    #[cfg(unix)]
    runtime.dump_on_signal(gmp::signal::unix::SignalKind::quit())?;

    for client in 0..CLIENTS {
        gmp::spawn(serve(client));
    }
    Builder::new().name("export").spawn(export())?;

    sleep(Duration::from_millis(1450)).await;
    println!("{}\n", runtime.dump());
    let stats = runtime.stats();
    println!("polls a second: {:.0}", stats.recent.polls);
    println!("wake delay: {}", stats.wake_delay);
    println!("poll time: {}", stats.poll_time);
    for site in &stats.worst_sites {
        println!("{site}");
    }
    Ok(())
}
