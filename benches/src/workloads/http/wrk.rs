//! Load from wrk, which sends each connection's next request as soon as it has an answer.

use std::io::Write;
use std::net::SocketAddr;
use std::process::Command;
use std::time::Duration;

/// Ends wrk's output with a line that needs no units parsed.
const SCRIPT: &str = r#"
function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.read + e.write + e.status + e.timeout
  print(summary.requests, summary.duration, latency:percentile(99), failed)
end
"#;

pub struct Load {
    pub requests: f64,
    pub seconds: f64,
    pub p99_ms: f64,
}

/// # Panics
/// If any request fails.
pub fn run(address: SocketAddr, path: &str, connections: u64, length: Duration) -> Load {
    // For a server in this process, and for wrk, which inherits it.
    rlimit::increase_nofile_limit(u64::MAX).expect("cannot raise the limit on descriptors");
    let mut script = tempfile::NamedTempFile::new().expect("a temporary file");
    script
        .write_all(SCRIPT.as_bytes())
        .expect("cannot write wrk's script");

    let mut wrk = Command::new("wrk");
    wrk.args(["--threads", "1", "--connections", &connections.to_string()]);
    wrk.args(["--duration", &length.as_secs().to_string(), "--script"]);
    let output = wrk
        .arg(script.path())
        .arg(format!("http://{address}{path}"))
        .output();
    let output = output.expect("cannot run wrk");

    let text = String::from_utf8_lossy(&output.stdout);
    let last = text.lines().last().unwrap_or_default().split_whitespace();
    let [requests, micros, p99_micros, 0.0] = Vec::from_iter(last.flat_map(str::parse::<f64>))[..]
    else {
        panic!(
            "wrk failed: {text}{}",
            String::from_utf8_lossy(&output.stderr)
        );
    };
    Load {
        requests,
        seconds: micros / 1e6,
        p99_ms: p99_micros / 1e3,
    }
}
