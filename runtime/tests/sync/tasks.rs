//! Channels between tasks, with the scheduler and `select!`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use futures::StreamExt;
use futures::future::select_all;
use gmp::runtime::Handle;
use gmp::sync::{Mutex, Receiver, WaitGroup, channel, mpsc, oneshot, unbounded};
use gmp::task::yield_now;

use crate::{on_one_and_many, on_procs};

fn filled(count: usize) -> Receiver<usize> {
    let (tx, rx) = unbounded();
    (0..count).for_each(|n| tx.send(n).unwrap());
    rx
}

#[test]
fn many_senders_and_receivers_pass_each_value_once_and_in_order() {
    on_one_and_many(|| async {
        for capacity in [0, 1, 7, 1024] {
            let (tx, rx) = channel(capacity);
            for sender in 0..8 {
                let tx = tx.clone();
                gmp::spawn(async move {
                    for n in 0..1000 {
                        tx.send((sender, n)).await.unwrap();
                    }
                });
            }
            drop(tx);
            let receivers = [false, false, false, true, true].map(|as_stream| {
                let mut rx = rx.clone();
                gmp::spawn(async move {
                    let mut got = Vec::new();
                    while let Some(value) = match as_stream {
                        true => rx.next().await,
                        false => rx.recv().await,
                    } {
                        got.push(value);
                    }
                    got
                })
            });
            crate::assert_each_once_and_in_order(receivers, 8, 1000).await;
        }
    });
}

#[test]
fn of_two_ready_arms_each_wins_about_half_and_the_loser_is_untouched() {
    on_procs(1, async {
        let (left, right) = (filled(10_000), filled(10_000));
        let (mut lefts, mut rights) = (0, 0);
        for _ in 0..10_000 {
            let (got, wins) = gmp::select! {
                got = left.recv() => (got, &mut lefts),
                got = right.recv() => (got, &mut rights),
            };
            assert_eq!(got, Some(*wins));
            *wins += 1;
        }
        // Six standard deviations either way.
        assert!((4700..=5300).contains(&lefts), "{lefts}");
        assert_eq!((left.len(), right.len()), (rights, lefts));
    });
}

#[test]
fn a_rendezvous_is_not_starved_by_an_arm_that_is_always_ready() {
    on_procs(1, async {
        let (tx, rx) = channel(0);
        gmp::spawn(async move { tx.send(7).await });
        let got = loop {
            gmp::select! {
                got = rx.recv() => break got,
                () = gmp::task::consume_budget() => {}
            }
        };
        assert_eq!(got, Some(7));
    });
}

/// Repeats `step`, which never has to wait, until another task on the only P has run.
async fn until_another_task_runs(mut step: impl AsyncFnMut()) {
    let ran = Arc::new(AtomicBool::new(false));
    let theirs = ran.clone();
    gmp::spawn(async move { theirs.store(true, SeqCst) });
    while !ran.load(SeqCst) {
        step().await;
    }
}

#[test]
fn a_task_looping_on_an_always_ready_channel_yields() {
    on_procs(1, async {
        let (tx, mut rx) = channel::<u8>(1);
        tx.close();
        let (_, mut sole) = mpsc::channel::<u8>(1);
        let group = WaitGroup::new();
        until_another_task_runs(async move || group.wait().await).await;
        let shared = rx.clone();
        until_another_task_runs(async move || _ = shared.recv().await).await;
        let shared = rx.clone();
        until_another_task_runs(async move || _ = shared.recv_many(&mut vec![], 1).await).await;
        until_another_task_runs(async move || _ = rx.next().await).await;
        until_another_task_runs(async move || _ = sole.recv().await).await;
        let shared = tx.clone();
        until_another_task_runs(async move || _ = shared.send(1).await).await;
        let shared = tx.clone();
        until_another_task_runs(async move || _ = shared.reserve().await).await;
        until_another_task_runs(async move || tx.closed().await).await;
    });
}

#[test]
fn a_task_can_wait_on_more_idle_channels_than_its_budget_covers() {
    on_procs(1, async {
        let (senders, receivers): (Vec<_>, Vec<_>) = (0..1000).map(|_| channel(1)).unzip();
        let senders = Arc::new(senders);
        for n in (0..1000).step_by(50) {
            let senders = senders.clone();
            gmp::spawn(async move { senders[n].send(n).await });
            let (got, ..) = select_all(receivers.iter().map(Receiver::recv)).await;
            assert_eq!(got, Some(n));
        }
    });
}

#[test]
fn a_foreign_block_on_inside_a_task_drains_more_than_a_budget() {
    on_procs(1, async {
        let count = futures::executor::block_on(filled(10_000).count());
        assert_eq!(count, 10_000);
    });
}

#[test]
fn an_endless_ping_pong_lets_other_tasks_run() {
    on_procs(1, async {
        let ((ping, pings), (pong, pongs)) = (channel(1), channel(1));
        ping.try_send(()).unwrap();
        for (rx, tx) in [(pings, pong), (pongs, ping)] {
            gmp::spawn(
                async move { while rx.recv().await.is_some() && tx.send(()).await.is_ok() {} },
            );
        }
        for n in 0..100 {
            yield_now().await;
            assert_eq!(gmp::spawn(async move { n }).await.unwrap(), n);
        }
    });
}

#[test]
fn a_bouncing_message_does_not_wake_a_thread_each_time() {
    const TRIPS: u64 = 100_000;
    on_procs(4, async {
        let ((ping, pings), (pong, pongs)) = (channel(1), channel(1));
        gmp::spawn(async move {
            while let Some(n) = pings.recv().await {
                pong.send(n + 1).await.unwrap();
            }
        });
        let (mut n, start) = (0, std::time::Instant::now());
        while n < TRIPS {
            ping.send(n).await.unwrap();
            n = pongs.recv().await.unwrap();
        }
        crate::support::assert_few_wake_ups(&Handle::current(), 2 * TRIPS, start);
    });
}

#[test]
fn the_reexported_macros_and_locks_need_no_tokio_runtime() {
    on_one_and_many(|| async {
        let lock = Arc::new(Mutex::new(0));
        let held = lock.clone().lock_owned().await;
        let (tx, rx) = oneshot::channel();
        let task = gmp::spawn(async move { tx.send(*lock.lock().await + 1) });
        let release = async {
            yield_now().await;
            drop(held);
        };
        gmp::pin!(release);
        let ((), got) = gmp::join!(&mut release, rx);
        assert_eq!(got, Ok(1));
        assert!(gmp::try_join!(task, gmp::spawn(async {})).is_ok());
    });
}
