//! Timers that fire, move between tasks, and are reset or dropped.

use std::future::pending;
use std::time::Duration;

use gmp::task::yield_now;
use gmp::time::{Instant, interval, sleep, sleep_until, timeout, timeout_at};

use super::{join_all, spawn};
use crate::actor::{Actor, Outcome};
use crate::verdict::ensure;

pub async fn sleeps(actor: &mut Actor) -> Outcome {
    let count = actor.size(256);
    join_all((0..count).map(|_| spawn(wait(actor.fork()))).collect()).await?;
    Ok(2 * count)
}

async fn wait(mut actor: Actor) {
    let length = actor.moment();
    let deadline = Instant::now() + length;
    match actor.below(5) {
        0 => sleep(length).await,
        1 => drop(timeout_at(deadline, pending::<()>()).await),
        2 => {
            let mut ticks = interval(length / 2 + Duration::from_nanos(1));
            for _ in 0..3 {
                ticks.tick().await;
            }
        }
        3 => {
            // Armed for another time in this task, then reset and awaited in another.
            let first = [actor.moment(), Duration::from_secs(3600), Duration::MAX];
            let mut timer = Box::pin(sleep(actor.pick(&first)));
            gmp::select! { biased; () = &mut timer => {}, () = yield_now() => {} }
            let heir = spawn(async move {
                timer.as_mut().reset(deadline);
                timer.await;
            });
            let _ = heir.await;
        }
        _ => sleep_until(deadline).await,
    }
    let due = Instant::now() >= deadline;
    ensure(due || actor.stage.is_closing(), "no timer fires early");
}

/// Timeouts that seldom or never fire, over every level of the wheel.
pub async fn cancellations(actor: &mut Actor) -> Outcome {
    let (tasks, turns) = (actor.size(32), actor.size(128));
    let hurry = |mut actor: Actor| async move {
        for _ in 0..turns {
            let limit = Duration::from_micros(1 << actor.below(44));
            let began = Instant::now();
            let in_time = timeout(limit, yield_now()).await.is_ok();
            let fair = in_time || began.elapsed() >= limit || actor.stage.is_closing();
            ensure(fair, "no timeout fires early");
        }
    };
    join_all((0..tasks).map(|_| spawn(hurry(actor.fork()))).collect()).await?;
    Ok(tasks * turns)
}
