//! Spawning, joining, aborting, panicking and waking.

use std::future::{pending, poll_fn};
use std::hint::black_box;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;

use gmp::task::{self, JoinSet, yield_now};

use super::{Planned, join_all, planned_panic, spawn};
use crate::actor::{Actor, Outcome};
use crate::ledger::{Token, tracked};
use crate::verdict::ensure;

/// Enough tasks at once to overflow a ring, of several sizes, some named and some detached.
pub async fn burst(actor: &mut Actor) -> Outcome {
    async fn padded<const BYTES: usize>(number: usize) -> (usize, Token) {
        let padding = [number as u8; BYTES];
        yield_now().await;
        let intact = *black_box(&padding) == [number as u8; BYTES];
        ensure(intact, "a future's memory is its own");
        (number, Token::new())
    }

    let count = actor.size(2048);
    let mut kept = Vec::new();
    for number in 0..count {
        let plain = async move { (number, Token::new()) };
        let task = match actor.below(32) {
            0 => spawn(padded::<4096>(number)),
            1..4 => spawn(padded::<200>(number)),
            4 => task::Builder::new().name("named").spawn(tracked(plain))?,
            _ => spawn(plain),
        };
        if !actor.one_in(4) {
            kept.push((number, task));
        }
    }
    if actor.one_in(2) {
        kept.reverse();
    }
    for (number, task) in kept {
        ensure(task.await?.0 == number, "a handle gives its task's output");
    }
    Ok(count)
}

/// Tasks that spawn and join tasks: a chain or a bush.
pub async fn tree(actor: &mut Actor) -> Outcome {
    fn grow(size: usize, fan: usize) -> Pin<Box<dyn Future<Output = Outcome> + Send>> {
        Box::pin(async move {
            let shares = (0..fan).map(|child| (size - 1 + child) / fan);
            let children = shares.filter(|&share| share > 0);
            let children = children.map(|share| spawn(grow(share, fan))).collect();
            Ok(1 + (join_all(children).await?.into_iter()).sum::<Outcome>()?)
        })
    }

    let (size, fan) = (actor.size(512), actor.pick(&[1, 2, 10]));
    ensure(
        spawn(grow(size, fan)).await?? == size,
        "each task runs once",
    );
    Ok(size)
}

pub async fn yields(actor: &mut Actor) -> Outcome {
    let (tasks, turns) = (actor.size(512), actor.size(256));
    let yielder = || async move {
        for _ in 0..turns {
            yield_now().await;
        }
    };
    join_all((0..tasks).map(|_| spawn(yielder())).collect()).await?;
    Ok(tasks * (turns + 1))
}

/// Aborts tasks that are queued, running, parked or finished, from here and from other tasks.
pub async fn aborts(actor: &mut Actor) -> Outcome {
    let count = actor.size(128);
    let witness = Arc::new(());
    let mut victims = Vec::new();
    for _ in 0..count {
        let (habit, witness) = (actor.below(5), witness.clone());
        let victim = spawn(async move {
            let _witness = witness;
            match habit {
                0 => {}
                1 => yield_now().await,
                2 => pending().await,
                3 => gmp::time::sleep(Duration::from_secs(3600)).await,
                _ => loop {
                    yield_now().await;
                },
            }
            Token::new()
        });
        victims.push((habit, victim));
    }
    for (_, victim) in &victims {
        if actor.one_in(8) {
            actor.dawdle().await;
        }
        let (aborter, way) = (victim.abort_handle(), actor.below(3));
        if way != 0 {
            spawn(async move { aborter.abort() });
        }
        if way != 1 {
            victim.abort();
        }
    }
    for (habit, victim) in victims {
        match victim.await {
            Ok(_) => ensure(habit < 2 || actor.stage.is_closing(), "only some can end"),
            Err(error) => ensure(error.is_cancelled(), "an aborted task is cancelled"),
        }
    }
    let dropped = Arc::strong_count(&witness) == 1;
    ensure(dropped, "a future is dropped before its handle resolves");
    Ok(2 * count)
}

/// Panics in a poll, in a future's destructor and in that of an output which nobody takes.
pub async fn panics(actor: &mut Actor) -> Outcome {
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            planned_panic();
        }
    }

    let count = actor.size(8);
    for _ in 0..count {
        let mut child = actor.fork();
        match actor.below(3) {
            0 => {
                let task = spawn(async move {
                    child.dawdle().await;
                    planned_panic()
                });
                let Err(error) = task.await;
                let payload = error.try_into_panic()?;
                ensure(payload.is::<Planned>(), "a handle gives the task's panic");
            }
            1 => {
                let task = spawn(async {
                    let _bomb = Bomb;
                    pending::<()>().await;
                });
                actor.dawdle().await;
                task.abort();
                ensure(task.await.is_err(), "an aborted task has no output");
            }
            _ => {
                // The output is made only once the handle has gone, or it could go off in here.
                let (detached, wait) = gmp::sync::oneshot::channel::<()>();
                drop(spawn(async { wait.await.is_err().then(|| Bomb) }));
                drop(detached);
            }
        }
    }
    Ok(count)
}

/// Collects a set in full, or drops it half way.
pub async fn join_set(actor: &mut Actor) -> Outcome {
    let count = actor.size(256);
    let mut set = JoinSet::new();
    for number in 0..count {
        let mut child = actor.fork();
        set.spawn(tracked(async move {
            child.dawdle().await;
            (number, Token::new())
        }));
    }
    let mut seen = vec![false; count];
    for _ in 0..actor.pick(&[count, count / 2]) {
        let (number, _) = set.join_next().await.ok_or("the set ran out")??;
        let again = std::mem::replace(&mut seen[number], true);
        ensure(!again, "a set gives each output once");
    }
    Ok(count)
}

/// A task clones its waker in each poll, and other tasks use and drop the clones, also too late.
pub async fn wakers(actor: &mut Actor) -> Outcome {
    let turns = actor.size(128);
    let mut sleeper = actor.fork();
    let task = spawn(async move {
        for _ in 0..turns {
            let (flag, mut asked) = (Arc::new(AtomicBool::new(false)), false);
            let woken = poll_fn(|cx| {
                // ORDERING: Relaxed. A wake must itself publish what came before it.
                if flag.load(Relaxed) {
                    return Poll::Ready(());
                }
                if !std::mem::replace(&mut asked, true) {
                    let clones = vec![cx.waker().clone(); sleeper.size(4)];
                    let (flag, mut waker) = (flag.clone(), sleeper.fork());
                    spawn(async move {
                        flag.store(true, Relaxed);
                        clones[0].wake_by_ref();
                        for clone in clones {
                            match waker.below(16) {
                                0 => waker.stage.stale_wakers.lock().unwrap().push(clone),
                                1..4 => waker.dawdle().await,
                                4..10 => clone.wake(),
                                _ => drop(clone),
                            }
                        }
                    });
                }
                Poll::Pending
            });
            woken.await;
        }
    });
    task.await?;
    Ok(2 * turns)
}
