//! Execution traces.

use std::io::ErrorKind;
use std::path::Path;

use gmp::runtime::Runtime;
use serde_json::Value;

use crate::support::{Gate, eventually, on_each_runtime, plain_runtime, watchdog};
use crate::{AWKWARD, block, runtime, spawn_named};

pub struct Trace(Vec<Value>);

impl Trace {
    pub fn read(path: &Path) -> Self {
        Self::parse(&std::fs::read_to_string(path).unwrap())
    }

    pub fn parse(text: &str) -> Self {
        Self(serde_json::from_str(text).unwrap())
    }

    /// The trace of what `body` does.
    fn of(rt: &Runtime, body: impl FnOnce()) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        rt.handle().start_trace(file.path()).unwrap();
        body();
        assert_eq!(rt.handle().stop_trace().unwrap().dropped, 0);
        Self::read(file.path())
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |record| record["name"] == name)
    }

    fn lane_of(&self, record: &Value) -> &str {
        let naming = self
            .named("thread_name")
            .find(|it| it["tid"] == record["tid"]);
        naming.unwrap()["args"]["name"].as_str().unwrap()
    }

    fn polls(&self) -> impl Iterator<Item = &Value> {
        self.0
            .iter()
            .filter(|it| it["ph"] == "X" || it["ph"] == "B")
    }

    pub fn polls_on(&self, lane: &str) -> Vec<&str> {
        let on_lane = self.polls().filter(|poll| self.lane_of(poll) == lane);
        on_lane.map(|poll| poll["name"].as_str().unwrap()).collect()
    }

    /// When the one poll of `task` on `lane` ended, in nanoseconds.
    fn end_of(&self, task: &str, lane: &str) -> i64 {
        let mut records = self.named(task).filter(|it| self.lane_of(it) == lane);
        let last = records.find(|it| it["ph"] != "B").unwrap();
        nanos(&last["ts"]) + nanos(&last["dur"])
    }
}

fn nanos(micros: &Value) -> i64 {
    (micros.as_f64().unwrap_or(0.0) * 1000.0).round() as i64
}

async fn yields(count: usize) {
    for _ in 0..count {
        gmp::task::yield_now().await;
    }
}

#[test]
fn every_poll_is_a_slice_on_a_p_and_on_an_m_in_each_of_several_traces() {
    on_each_runtime(|rt| {
        for name in [AWKWARD, "again"] {
            let run = || rt.block_on(spawn_named(&rt, name, yields(199))).unwrap();
            let trace = Trace::of(&rt, run);
            let lanes = trace
                .polls()
                .filter(|it| it["name"] == name.replace('\0', "\u{FFFD}"))
                .map(|it| trace.lane_of(it));
            let (on_ms, on_ps): (Vec<_>, Vec<_>) = lanes.partition(|lane| lane.starts_with('M'));
            assert_eq!((on_ms.len(), on_ps.len()), (200, 200));
            rt.block_on(rt.spawn(yields(100))).unwrap();
        }
    });
}

#[test]
fn a_task_without_a_name_goes_by_its_line_and_a_huge_name_is_cut() {
    let rt = plain_runtime(1);
    let line = line!() + 2;
    let trace = Trace::of(&rt, || {
        rt.block_on(rt.spawn(async {})).unwrap();
        rt.block_on(spawn_named(&rt, &"\0é".repeat(5000), async {}))
            .unwrap();
    });
    assert_eq!(
        trace.polls_on("M0"),
        [format!("{}:{line}", file!()), "\u{FFFD}é".repeat(128)]
    );
}

#[test]
fn a_handoff_ends_a_poll_on_its_p_and_not_on_its_m() {
    watchdog(|| {
        let rt = runtime(1);
        // The poll begins before the trace does.
        let (gate, stuck) = block(&rt, "stuck");
        let trace = Trace::of(&rt, || {
            rt.block_on(spawn_named(&rt, "other", async {})).unwrap();
            eventually("the P parks", || rt.handle().stats().idle_procs == 1);
            gate.open();
            rt.block_on(stuck).unwrap();
        });
        assert_eq!(trace.polls_on("P0"), ["stuck", "other"]);
        assert_eq!(trace.polls_on("M1"), ["other"]);
        let mark = trace.named("hand-off").next().unwrap();
        assert_eq!([&mark["args"]["from"], &mark["args"]["to"]], ["M0", "M1"]);
        assert_eq!(trace.end_of("stuck", "P0"), nanos(&mark["ts"]));
        assert!(trace.end_of("stuck", "M0") > trace.end_of("other", "M1"));
        assert!(trace.named("park").any(|mark| trace.lane_of(mark) == "P0"));
    });
}

#[test]
fn a_steal_is_marked_with_its_victim() {
    watchdog(|| {
        let rt = plain_runtime(2);
        let trace = Trace::of(&rt, || {
            let parent = rt.spawn(async {
                let gate = Gate::default();
                let opener = gate.clone();
                gmp::spawn(async move { opener.open() });
                gate.pass();
            });
            rt.block_on(parent).unwrap();
        });
        let steal = trace.named("steal").next().unwrap();
        let mut parties = [
            trace.lane_of(steal),
            steal["args"]["from"].as_str().unwrap(),
        ];
        parties.sort_unstable();
        assert_eq!(parties, ["P0", "P1"]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn events_that_the_file_cannot_take_are_dropped_and_counted() {
    use std::io::Read;
    use std::os::fd::AsRawFd;

    const POLLS: u64 = 200_000;
    watchdog(|| {
        let (rt, (mut reader, writer)) = (plain_runtime(1), std::io::pipe().unwrap());
        let path = format!("/proc/self/fd/{}", writer.as_raw_fd());
        rt.handle().start_trace(path).unwrap();
        drop(writer);
        rt.block_on(rt.spawn(yields(POLLS as usize))).unwrap();
        let reading = std::thread::spawn(move || {
            let mut text = String::new();
            reader.read_to_string(&mut text).map(|_| text)
        });
        let summary = rt.handle().stop_trace().unwrap();
        assert!(
            summary.dropped > 0 && summary.events + summary.dropped > POLLS,
            "{summary:?}"
        );
        let text = reading.join().unwrap().unwrap();
        let gaps = text.lines().filter(|line| line.contains("events dropped"));
        let counts = gaps.map(|line| {
            let gap: Value = serde_json::from_str(line.trim_end_matches(',')).unwrap();
            gap["args"]["count"]
                .as_str()
                .unwrap()
                .parse::<u64>()
                .unwrap()
        });
        assert_eq!(counts.sum::<u64>(), summary.dropped);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_fails_later_is_reported_by_stop_trace() {
    use std::os::fd::AsRawFd;

    crate::support::alone(|| {
        let (rt, (reader, writer)) = (runtime(1), std::io::pipe().unwrap());
        let path = format!("/proc/self/fd/{}", writer.as_raw_fd());
        rt.handle().start_trace(&path).unwrap();
        drop(reader);
        let error = rt.handle().stop_trace().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BrokenPipe);
        assert!(error.to_string().contains(&path), "{error}");
    });
}

#[test]
fn misuse_is_an_error_and_harms_no_file() {
    let (rt, folder) = (runtime(1), tempfile::tempdir().unwrap());
    let (handle, path) = (rt.handle().clone(), folder.path().join("trace.json"));
    assert_eq!(handle.stop_trace().unwrap_err().kind(), ErrorKind::NotFound);
    let error = handle.start_trace(folder.path()).unwrap_err().to_string();
    assert!(error.contains(&format!("{:?}", folder.path())), "{error}");

    handle.start_trace(&path).unwrap();
    rt.block_on(spawn_named(&rt, "kept", async {})).unwrap();
    assert_eq!(
        handle.start_trace(&path).unwrap_err().kind(),
        ErrorKind::AlreadyExists
    );
    drop(rt);
    assert!(
        handle
            .start_trace(&path)
            .unwrap_err()
            .to_string()
            .contains("shut down")
    );
    assert_eq!(Trace::read(&path).polls_on("P0"), ["kept"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_stuck_does_not_keep_shutdown_past_its_limit() {
    use std::thread::{self, JoinHandle};
    use std::time::Duration;
    use std::{fs, io};

    use gmp::runtime::Handle;
    use rustix::fs::{CWD, Mode, mkfifoat};

    /// Makes `call` on a thread, and returns once that is blocked.
    fn stuck_in<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        let (tell, name) = std::sync::mpsc::channel();
        let thread = thread::spawn(move || {
            tell.send(fs::read_link("/proc/thread-self")).unwrap();
            call()
        });
        let stat = Path::new("/proc").join(name.recv().unwrap().unwrap());
        let is_asleep = || {
            fs::read_to_string(stat.join("stat"))
                .unwrap()
                .contains(") S ")
        };
        eventually("it blocks", is_asleep);
        thread
    }

    watchdog(|| {
        let folder = tempfile::tempdir().unwrap();
        let fifo = folder.path().join("fifo");
        mkfifoat(CWD, &fifo, Mode::RWXU).unwrap();
        let start = |rt: &Handle| {
            let (rt, fifo) = (rt.clone(), fifo.clone());
            stuck_in(move || rt.start_trace(fifo))
        };

        // With no reader, it cannot be opened.
        let rt = runtime(1);
        let starting = start(rt.handle());
        rt.shutdown_timeout(Duration::from_millis(10));
        assert!(!starting.is_finished());
        io::copy(&mut fs::File::open(&fifo).unwrap(), &mut io::sink()).unwrap();
        let error = starting.join().unwrap().unwrap_err();
        assert!(error.to_string().contains("shut down"), "{error}");

        // With one that reads nothing, it cannot be finished.
        let rt = runtime(1);
        let (starting, handle) = (start(rt.handle()), rt.handle().clone());
        let mut reader = fs::File::open(&fifo).unwrap();
        starting.join().unwrap().unwrap();
        rt.block_on(rt.spawn(yields(20_000))).unwrap();
        let stopping = stuck_in(move || handle.stop_trace());
        rt.shutdown_timeout(Duration::from_millis(10));
        assert!(!stopping.is_finished());
        io::copy(&mut reader, &mut io::sink()).unwrap();
        assert!(stopping.join().unwrap().unwrap().events >= 20_000);
    });
}
