//! What `#[gmp::main]` and `#[gmp::test]` expand to. Not for direct use.

use std::pin::Pin;
use std::time::Duration;

use super::{Builder, Runtime};

/// How long stuck tasks and blocking jobs may delay the exit.
const EXIT_GRACE: Duration = Duration::from_secs(3);

/// Runs `body` on a new runtime, then stops that within a bounded time, also after a panic.
#[track_caller]
pub fn run<T>(builder: &mut Builder, body: Pin<&mut dyn Future<Output = T>>) -> T {
    let runtime = StopOnExit(Some(build_or_panic(builder)));
    let runtime = runtime.0.as_ref().expect("it is taken only when dropped");
    runtime.block_on(body)
}

#[track_caller]
pub(super) fn build_or_panic(builder: &mut Builder) -> Runtime {
    match builder.build() {
        Ok(runtime) => runtime,
        Err(error) => panic!("{error}"),
    }
}

struct StopOnExit(Option<Runtime>);

impl Drop for StopOnExit {
    fn drop(&mut self) {
        let report = self.0.take().map(|rt| rt.shutdown_timeout(EXIT_GRACE));
        if let Some(report) = report.filter(|report| !report.is_complete()) {
            eprintln!("gmp: gave up waiting after {EXIT_GRACE:?}: {report}");
        }
    }
}
