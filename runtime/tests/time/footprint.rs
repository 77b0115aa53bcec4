//! What timers cost while nothing happens: memory, and an idle runtime's wake-ups.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::pin::Pin;
use std::thread;

use gmp::runtime::Builder;
use gmp::time::{Duration, Sleep, sleep};

use crate::support::watchdog;
use crate::{HOUR, poll_once, runtime};

thread_local! {
    /// Bytes that this thread has allocated, less those that it has freed.
    static HELD: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size().cast_signed());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size().cast_signed());
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// More than a shard keeps when it is empty, and under a byte for each timer of these tests.
const RESIDUE: isize = 150_000;

fn growth(work: impl FnOnce()) -> isize {
    let before = HELD.get();
    work();
    HELD.get() - before
}

fn armed(length: Duration) -> Pin<Box<Sleep>> {
    let mut timer = Box::pin(sleep(length));
    assert!(poll_once(timer.as_mut()).is_pending());
    timer
}

/// reactor-core 1674.
#[test]
fn memory_follows_the_live_timers() {
    watchdog(|| {
        let rt = runtime(2);
        let _entered = rt.handle().enter();
        let mut survivors = Vec::new();
        let mut held = 0;
        for _ in 0..5 {
            let mut elsewhere = Vec::new();
            held += growth(|| {
                let mut here: Vec<_> = (0..200_000).map(|_| armed(HOUR)).collect();
                survivors.extend(here.pop());
                elsewhere = here.split_off(100_000);
            });
            held += thread::spawn(|| growth(|| drop(elsewhere))).join().unwrap();
            assert!(
                held < RESIDUE,
                "{held} bytes for {} timers",
                survivors.len()
            );
        }
    });
}

#[test]
fn memory_comes_back_after_a_burst_has_fired() {
    watchdog(|| {
        let mut builder = Builder::new();
        builder.procs(1).handoff(false).start_paused(true);
        let rt = builder.build().unwrap();
        let burst = async {
            let spread = |n: u64| armed(HOUR + Duration::from_micros(n % 50_000));
            let mut timers = Vec::new();
            let peak = growth(|| timers.extend((0..200_000).map(spread)));
            // This task holds the only P, so its thread does all the firing.
            let mut advance = std::pin::pin!(gmp::time::advance(HOUR * 2));
            let freed = growth(|| {
                let _ = poll_once(advance.as_mut());
                assert!(timers.iter().all(|timer| timer.is_elapsed()));
                drop(timers);
            });
            peak + freed
        };
        let held = rt.block_on(rt.spawn(burst)).unwrap();
        assert!(held < RESIDUE, "{held} bytes");
    });
}

/// async-std 773.
#[cfg(target_os = "linux")]
#[test]
fn an_idle_runtime_with_a_long_timer_and_a_listener_never_wakes() {
    use std::fs;

    /// How often each thread of the runtime has been switched out. Empty if one is running.
    fn activity() -> Vec<String> {
        let threads = fs::read_dir("/proc/self/task").unwrap();
        let ours = threads.filter_map(|thread| {
            let read = |file| fs::read_to_string(thread.as_ref().ok()?.path().join(file)).ok();
            read("comm")?.starts_with("idler").then(|| read("status"))?
        });
        let switches = |status: String| {
            let running = status.contains("R (running)");
            let counts = status.lines().filter(|line| line.contains("ctxt_switches"));
            (!running).then(|| counts.collect())
        };
        ours.map(switches)
            .collect::<Option<_>>()
            .unwrap_or_default()
    }

    let mut builder = Builder::new();
    let rt = builder.procs(2).thread_name("idler").build().unwrap();
    rt.spawn(sleep(HOUR));
    let listener = rt
        .block_on(gmp::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    rt.spawn(async move { listener.accept().await });
    rt.block_on(sleep(crate::ms(1)));
    crate::support::eventually("every thread sleeps undisturbed", || {
        let before = activity();
        thread::sleep(crate::ms(300));
        !before.is_empty() && before == activity()
    });
}
