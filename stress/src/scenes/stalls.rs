//! Tasks that keep their thread: blocking, computing, and waiting for other tasks.

use std::sync::mpsc;
use std::time::Instant;

use gmp::task::block_in_place;

use super::{any, join_all, spawn};
use crate::actor::{Actor, Outcome};
use crate::plan::{AMPLE_THREADS, Handoff};
use crate::verdict::ensure;

/// Tasks go on spawning from inside a long poll: before, while and after they lose their P.
pub async fn stall(actor: &mut Actor) -> Outcome {
    let stuck = |mut actor: Actor| async move {
        let mut children = Vec::new();
        for _ in 0..actor.size(3) {
            let length = actor.moment();
            match actor.below(3) {
                0 => std::thread::sleep(length),
                1 => block_in_place(|| std::thread::sleep(length)),
                _ => {
                    let began = Instant::now();
                    while began.elapsed() < length {}
                }
            }
            children.extend((0..actor.size(512)).map(|_| spawn(async {})));
        }
        Ok(1 + join_all(children).await?.len())
    };
    let tasks = (0..actor.size(4)).map(|_| spawn(stuck(actor.fork())));
    join_all(tasks.collect()).await?.into_iter().sum()
}

/// Any scene, inside a `block_on` inside a task.
pub async fn nested(actor: &mut Actor) -> Outcome {
    let mut inner = actor.fork();
    inner.depth += 1;
    let in_place = actor.one_in(2);
    let task = spawn(async move {
        let stage = inner.stage.clone();
        let Ok(_thread) = stage.threads_to_block.try_acquire() else {
            return Ok(0);
        };
        let play = || gmp::block_on(any(inner));
        if in_place {
            block_in_place(play)
        } else {
            play()
        }
    });
    Ok(1 + task.await??)
}

/// A task blocks on the child in its own `runnext`, and tells the runtime nothing. With one P, only
/// a hand-off ends that.
pub async fn unannounced_wait(actor: &mut Actor) -> Outcome {
    let stage = actor.stage.clone();
    if stage.plan.handoff == Handoff::Off || stage.plan.max_threads < AMPLE_THREADS {
        return Ok(0);
    }
    let task = spawn(async move {
        let Ok(_thread) = stage.threads_to_block.try_acquire() else {
            return;
        };
        let (tx, rx) = mpsc::channel();
        spawn(async move { tx.send(()) });
        ensure(rx.recv().is_ok() || stage.is_closing(), "the child runs");
    });
    task.await?;
    Ok(2)
}
