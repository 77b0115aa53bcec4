//! What the system says about this process, and other processes to compete
//! with it. The figures come from `/proc`, and are `None` without it.

use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, hint, io, thread};

fn status(field: &str) -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    line.split_whitespace().next()?.parse().ok()
}

/// Resident memory, in bytes.
pub fn resident_bytes() -> Option<f64> {
    Some(status("VmRSS:")? * 1024.0)
}

/// The most resident memory so far, in MiB.
pub fn peak_mebibytes() -> Option<f64> {
    Some(status("VmHWM:")? / 1024.0)
}

/// The number of threads.
pub fn threads() -> Option<f64> {
    status("Threads:")
}

/// The CPU time of the live threads whose names contain `name`, if any do.
pub fn cpu_time_of(name: &str) -> Option<Duration> {
    let threads = fs::read_dir("/proc/self/task").ok()?.flatten();
    let times = threads.filter_map(|thread| {
        let read = |file| fs::read_to_string(thread.path().join(file)).ok();
        read("comm").filter(|comm| comm.contains(name))?;
        let nanos = read("schedstat")?.split_whitespace().next()?.parse().ok()?;
        Some(Duration::from_nanos(nanos))
    });
    times.reduce(|a, b| a + b)
}

/// The CPU time of a process with all its threads, living or not, to a hundredth of a second.
pub fn cpu_time(process: u32) -> Option<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let user_and_system = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let ticks: Option<u64> = user_and_system.map(|ticks| ticks.parse::<u64>().ok()).sum();
    Some(Duration::from_millis(10 * ticks?))
}

/// Another process that keeps a core busy until this is dropped.
///
/// It watches a pipe from us, so it also ends if we are killed.
#[derive(Debug)]
pub struct Spinner(Child);

impl Spinner {
    /// Starts the process.
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("--spin").stdin(Stdio::piped());
        command.stdout(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.0.wait();
    }
}

/// The body of a [`Spinner`].
pub fn spin_until_stdin_closes() -> io::Result<()> {
    thread::spawn(|| {
        loop {
            hint::black_box(());
        }
    });
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}
