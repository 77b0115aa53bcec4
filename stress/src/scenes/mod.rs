//! Short uses of the public API, each of which checks its own results.
//!
//! A scene joins its tasks before it judges what they did, so one that a shutdown has cut short
//! ends with an error and not with a false alarm.

pub mod channels;
mod pools;
mod sockets;
mod stalls;
mod tasks;
mod timers;

use std::pin::Pin;

use gmp::task::JoinHandle;

use crate::actor::{Actor, Cut, Outcome};
use crate::ledger::tracked;

/// Plays one scene, chosen at random.
pub fn any(mut actor: Actor) -> Pin<Box<dyn Future<Output = Outcome> + Send>> {
    // A nested scene may be on a pool's last thread, so it must not wait for a job.
    let choices = match (actor.stage.plan.waits, actor.depth) {
        (false, _) => 10,
        (true, 0) => 22,
        (true, _) => 18,
    };
    macro_rules! play {
        ($scene:path) => {
            Box::pin(async move { $scene(&mut actor).await })
        };
    }
    match actor.below(choices) {
        0 => play!(tasks::burst),
        1 => play!(tasks::tree),
        2 => play!(tasks::yields),
        3 => play!(tasks::aborts),
        4 => play!(tasks::panics),
        5 => play!(tasks::join_set),
        6 => play!(tasks::wakers),
        7 => play!(channels::ring),
        8 | 9 => play!(channels::crowd),
        10 => play!(timers::sleeps),
        11 => play!(timers::cancellations),
        12 => play!(sockets::tcp),
        13 => play!(sockets::udp),
        14 | 15 => play!(stalls::stall),
        16 => play!(stalls::nested),
        17 => play!(stalls::unannounced_wait),
        18 => play!(pools::jobs),
        19 => play!(pools::schedules),
        20 => play!(pools::blocking_jobs),
        _ => play!(pools::scene_in_job),
    }
}

/// Starts a task whose future must be dropped once.
#[track_caller]
fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    gmp::spawn(tracked(future))
}

async fn join_all<T>(tasks: Vec<JoinHandle<T>>) -> Result<Vec<T>, Cut> {
    let mut outputs = Vec::with_capacity(tasks.len());
    for task in tasks {
        outputs.push(task.await?);
    }
    Ok(outputs)
}

/// The payload of a panic that a scene means.
struct Planned(#[expect(dead_code, reason = "it is only dropped")] crate::ledger::Token);

fn planned_panic() -> ! {
    std::panic::resume_unwind(Box::new(Planned(crate::ledger::Token::new())))
}
