//! Jobs on the round's pool and on the runtime's blocking pool.

use std::sync::Arc;
use std::time::Duration;

use gmp::pool::JobError;
use gmp::sync::channel;
use gmp::task::spawn_blocking;

use super::{Planned, any, planned_panic};
use crate::actor::{Actor, Outcome};
use crate::ledger::{Count, Token};
use crate::verdict::ensure;

/// A job that counts its runs, and may block or panic.
fn job(actor: &mut Actor) -> (Arc<Count>, impl FnOnce() -> Token + Send + use<>) {
    let runs = Arc::new(Count::new());
    let (counted, token) = (runs.clone(), Token::new());
    let (habit, length) = (actor.below(32), actor.moment() / 4);
    let work = move || {
        counted.add(1);
        match habit {
            0 => planned_panic(),
            1 => std::thread::sleep(length),
            _ => {}
        }
        token
    };
    (runs, work)
}

fn judge(result: Result<Token, JobError>, runs: &Count) {
    let ran = result.err().is_none_or(|error| error.is_panic());
    ensure(
        runs.get() == u64::from(ran),
        "a job runs once, or says why not",
    );
}

/// Submits in every way, cancels, and resizes the pool meanwhile.
pub async fn jobs(actor: &mut Actor) -> Outcome {
    let pool = actor.stage.pool.clone();
    let count = actor.size(128);
    let mut accepted = Vec::new();
    for _ in 0..count {
        let (runs, work) = job(actor);
        let submitted = match actor.below(4) {
            0 => pool.submit_forced(work),
            1 => pool.submit_when_free(work).await,
            _ => pool.submit(work),
        };
        match submitted {
            Ok(handle) => accepted.push((runs, handle)),
            Err(refusal) if refusal.is_full() => {
                ensure(runs.get() == 0, "a refused job is not run")
            }
            Err(refusal) => return Err(refusal.into()),
        }
        match actor.below(64) {
            0 => pool.resize(actor.below(2), actor.size(4))?,
            1..8 if !accepted.is_empty() => {
                accepted[actor.below(accepted.len())].1.cancel();
            }
            8..12 => drop(accepted.pop()),
            _ => {}
        }
    }
    for (runs, handle) in accepted {
        judge(handle.await, &runs);
    }
    Ok(count)
}

/// Delayed jobs race their cancellation, beside a periodic one.
pub async fn schedules(actor: &mut Actor) -> Outcome {
    let pool = actor.stage.pool.clone();
    let token = Token::new();
    let period = actor.moment() + Duration::from_micros(100);
    let series = pool.schedule_at_fixed_rate(actor.moment(), period, move || {
        let _held = &token;
    })?;
    let delayed = async {
        let count = actor.size(32);
        let mut booked = Vec::new();
        for _ in 0..count {
            let (runs, work) = job(actor);
            booked.push((runs, pool.schedule(actor.moment(), work)?));
        }
        for (runs, handle) in booked {
            let cancelled = actor.one_in(3) && handle.cancel();
            judge(handle.await, &runs);
            ensure(!cancelled || runs.get() == 0, "a cancelled job is not run");
        }
        Ok(count + 1)
    };
    let outcome = delayed.await;
    series.cancel();
    outcome
}

pub async fn blocking_jobs(actor: &mut Actor) -> Outcome {
    let count = actor.size(128);
    let mut started = Vec::new();
    for _ in 0..count {
        let (runs, work) = job(actor);
        let (handle, aborted) = (spawn_blocking(work), actor.one_in(8));
        if aborted {
            handle.abort();
        }
        started.push((runs, handle, aborted));
    }
    for (runs, handle, aborted) in started {
        let ran = match handle.await {
            Ok(_) => true,
            Err(error) if error.is_cancelled() && aborted => false,
            Err(error) => {
                let text = error.to_string();
                let planned = error.try_into_panic()?.is::<Planned>();
                planned.then_some(true).ok_or(text)?
            }
        };
        ensure(
            runs.get() == u64::from(ran),
            "a job runs once, or is aborted",
        );
    }
    Ok(count)
}

/// A blocking job plays any scene, and reports through a rendezvous.
pub async fn scene_in_job(actor: &mut Actor) -> Outcome {
    let mut inner = actor.fork();
    inner.depth += 1;
    let (tx, rx) = channel(0);
    let job = spawn_blocking(move || {
        let stage = inner.stage.clone();
        let thread = stage.threads_to_block.try_acquire();
        let outcome = thread.as_ref().map_or(Ok(0), |_| gmp::block_on(any(inner)));
        tx.blocking_send(outcome).is_ok()
    });
    let outcome = rx.recv().await;
    ensure(job.await?, "a send to a waiting receiver succeeds");
    Ok(2 + outcome.ok_or("the report was lost")??)
}
