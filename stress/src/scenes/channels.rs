//! Messages, with sends and receives that are cancelled on the way.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use gmp::sync::{Receiver, Sender, channel};
use gmp::task::yield_now;

use super::{join_all, spawn};
use crate::actor::{Actor, Outcome};
use crate::ledger::Token;
use crate::verdict::{Check, ensure, fail};

/// A sender, and its count of earlier attempts.
type Label = (usize, usize);
type Message = (Label, Token);

/// One message goes round a ring of tasks, so each hop depends on one wake-up.
pub async fn ring(actor: &mut Actor) -> Outcome {
    let (size, laps, capacity) = (actor.size(16), actor.size(256), actor.below(2));
    let (first, mut last) = channel::<usize>(capacity);
    let mut relays = Vec::new();
    for _ in 0..size {
        let (next, output) = channel(capacity);
        let input = std::mem::replace(&mut last, output);
        relays.push(spawn(async move {
            while let Some(hops) = input.recv().await
                && next.send(hops + 1).await.is_ok()
            {}
        }));
    }
    let mut hops = 0;
    for _ in 0..laps {
        first.send(hops).await?;
        hops = last.recv().await.ok_or("the ring broke")?;
    }
    drop(first);
    join_all(relays).await?;
    ensure(hops == size * laps, "the message makes every hop");
    Ok((size + 1) * laps)
}

/// Several senders and receivers share a channel. What arrives must be what was sent.
pub async fn crowd(actor: &mut Actor) -> Outcome {
    let (tx, rx) = channel(actor.pick(&[0, 1, 2, 63, 64, 1024, usize::MAX]));
    let (attempts, fickle) = (actor.size(1024), actor.one_in(2));
    let senders = (0..actor.size(8))
        .map(|sender| spawn(send(actor.fork(), tx.clone(), sender, attempts, fickle)))
        .collect();
    let receivers = (0..actor.size(8))
        .map(|_| spawn(receive(actor.fork(), rx.clone(), fickle)))
        .collect();
    drop((tx, rx));

    let mut owed = join_all(senders).await?;
    let mut messages = 0;
    for arrivals in join_all(receivers).await? {
        let mut latest = vec![None; owed.len()];
        for label @ (sender, attempt) in arrivals {
            if !std::mem::take(&mut owed[sender][attempt]) {
                fail(Check::Duplicated, format_args!("{label:?} was not owed"));
            }
            let in_order = latest[sender].replace(attempt) < Some(attempt);
            ensure(in_order, "a sender's messages arrive in order");
            messages += 1;
        }
    }
    match owed.iter().flatten().filter(|&&owed| owed).count() {
        0 => Ok(messages),
        lost => fail(Check::Lost, format_args!("{lost} messages did not arrive")),
    }
}

/// Says of each attempt whether it was reported as sent.
async fn send(
    mut actor: Actor,
    tx: Sender<Message>,
    sender: usize,
    attempts: usize,
    fickle: bool,
) -> Vec<bool> {
    let mut sent = Vec::with_capacity(attempts);
    for attempt in 0..attempts {
        let message = ((sender, attempt), Token::new());
        sent.push(match if fickle { actor.below(8) } else { 7 } {
            0 => tx.try_send(message).is_ok(),
            1 => (briefly(&mut actor, tx.send(message)).await).is_some_and(|sent| sent.is_ok()),
            2 => (tx.reserve().await.map(|permit| permit.send(message))).is_ok(),
            3 => {
                drop(briefly(&mut actor, tx.reserve()).await);
                false
            }
            _ => tx.send(message).await.is_ok(),
        });
    }
    sent
}

async fn receive(mut actor: Actor, mut rx: Receiver<Message>, fickle: bool) -> Vec<Label> {
    let (mut arrivals, mut batch) = (Vec::new(), Vec::new());
    let mut open = true;
    while open {
        let mut keep = |message: Option<Message>| message.map(|m| batch.push(m)).is_some();
        match if fickle { actor.below(8) } else { 7 } {
            0 => drop(keep(rx.try_recv().ok())),
            1 => open = briefly(&mut actor, rx.recv()).await.is_none_or(keep),
            2 => open = keep(poll_fn(|cx| rx.poll_recv(cx)).await),
            3 => open = rx.recv_many(&mut batch, actor.size(32)).await > 0,
            _ => open = keep(rx.recv().await),
        }
        arrivals.extend(batch.drain(..).map(|(label, _)| label));
    }
    match actor.stage.plan.plant {
        Some(Check::Lost) => drop(arrivals.pop()),
        Some(Check::Duplicated) => arrivals.extend(arrivals.last().copied()),
        _ => {}
    }
    arrivals
}

/// Polls `future` a few times, and then drops it, perhaps just after it has been woken.
async fn briefly<F: Future>(actor: &mut Actor, future: F) -> Option<F::Output> {
    let mut future = pin!(future);
    for _ in 0..actor.size(2) {
        if let Poll::Ready(output) = poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx))).await {
            return Some(output);
        }
        yield_now().await;
    }
    None
}
