//! The scenes whose accesses to memory are counted. Each repeats one operation until it is stopped.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use gmp::runtime::{Builder, Handle};
use gmp::sync::Notify;
use gmp::task::yield_now;

/// Counts one operation, and says whether to go on.
pub type Tally = fn() -> bool;

/// Keeps one P busy, in the background or until the tally says to stop.
pub type Scene = fn(&Handle, Tally);

/// Every scene, by name.
pub static SCENES: &[(&str, Scene)] = &[
    ("spawn and join", spawn_and_join),
    ("park and wake", park_and_wake),
    ("yield", yielding),
    ("timer arm and cancel", arm_and_cancel),
    #[cfg(unix)]
    ("socket wait", socket_wait),
    ("ring overflow", overflow),
    ("outside spawn", outside_spawn),
];

/// Plays `busy` copies of `scene` on `procs` Ps while `watch` runs.
#[inline(never)]
pub fn play(scene: Scene, busy: usize, procs: usize, tally: Tally, watch: fn()) {
    // Counting slows polls down, which is no reason to hand a P on.
    let runtime = Builder::new().procs(procs).handoff(false).build();
    let runtime = runtime.expect("gmp did not start");
    thread::scope(|scope| {
        for _ in 0..busy {
            scope.spawn(|| scene(runtime.handle(), tally));
        }
        watch();
    });
}

fn spawn_and_join(runtime: &Handle, tally: Tally) {
    runtime.spawn(async move { while tally() && gmp::spawn(async {}).await.is_ok() {} });
}

fn park_and_wake(runtime: &Handle, tally: Tally) {
    let turns = Arc::new([Notify::new(), Notify::new()]);
    turns[0].notify_one();
    for side in [0, 1] {
        let turns = Arc::clone(&turns);
        runtime.spawn(async move {
            while tally() {
                turns[side].notified().await;
                turns[1 - side].notify_one();
            }
        });
    }
}

fn yielding(runtime: &Handle, tally: Tally) {
    runtime.spawn(async move {
        while tally() {
            yield_now().await;
        }
    });
}

fn arm_and_cancel(runtime: &Handle, tally: Tally) {
    let limit = Duration::from_secs(30);
    runtime.spawn(async move {
        while tally() && gmp::time::timeout(limit, yield_now()).await.is_ok() {}
    });
}

/// 32 pairs of sockets, each with a byte that goes to and fro.
#[cfg(unix)]
fn socket_wait(runtime: &Handle, tally: Tally) {
    use gmp::io::{AsyncReadExt, AsyncWriteExt};

    let _entered = runtime.enter();
    for _ in 0..32 {
        let (near, far) = gmp::net::UnixStream::pair().expect("no sockets");
        for (mut end, serves) in [(near, true), (far, false)] {
            runtime.spawn(async move {
                end.write_all(&[0][..usize::from(serves)]).await?;
                while tally() && end.read(&mut [0; 8]).await? > 0 {
                    end.write_all(&[0]).await?;
                }
                std::io::Result::Ok(())
            });
        }
    }
}

async fn bursts(runtime: Handle, size: usize, tally: Tally) {
    while tally() {
        let spawn = |_| runtime.spawn(async move { tally() });
        for task in Vec::from_iter((0..size).map(spawn)) {
            let _cancelled_at_the_end = task.await;
        }
    }
}

fn overflow(runtime: &Handle, tally: Tally) {
    runtime.spawn(bursts(runtime.clone(), 2000, tally));
}

fn outside_spawn(runtime: &Handle, tally: Tally) {
    runtime.block_on(bursts(runtime.clone(), 1000, tally));
}
