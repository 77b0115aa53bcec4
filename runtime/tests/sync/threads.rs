//! The blocking forms.

use std::cell::RefCell;
use std::thread;

use gmp::sync::{Receiver, SendError, Sender, WaitGroup, channel};

use crate::support::watchdog;
use crate::{on_one_and_many, on_procs};

#[test]
fn plain_threads_pass_each_value_once() {
    for capacity in [0, 1, 64] {
        let mut received: Vec<u32> = watchdog(move || {
            let (tx, rx) = channel(capacity);
            let consumers = [(); 2].map(|()| {
                let rx = rx.clone();
                thread::spawn(move || Vec::from_iter(std::iter::from_fn(|| rx.blocking_recv())))
            });
            for values in [0..200, 200..400] {
                let tx = tx.clone();
                thread::spawn(move || values.for_each(|n| tx.blocking_send(n).unwrap()));
            }
            drop(tx);
            consumers.map(|consumer| consumer.join().unwrap()).concat()
        });
        received.sort_unstable();
        assert_eq!(received, Vec::from_iter(0..400));
    }
}

#[test]
fn a_blocked_send_gets_its_value_back_when_the_receiver_goes() {
    watchdog(|| {
        let (tx, rx) = channel(0);
        let sender = thread::spawn(move || tx.blocking_send(7));
        drop(rx);
        assert_eq!(sender.join().unwrap(), Err(SendError(7)));
    });
}

#[test]
fn a_thread_and_a_task_talk_over_a_rendezvous() {
    on_one_and_many(|| async {
        let ((ask, questions), (answer, answers)) = (channel(0), channel(0));
        thread::spawn(move || {
            while let Some(n) = questions.blocking_recv() {
                answer.blocking_send(n + 1).unwrap();
            }
        });
        for n in 0..100 {
            ask.send(n).await.unwrap();
            assert_eq!(answers.recv().await, Some(n + 1));
        }
    });
}

#[test]
fn blocking_inside_a_task_gives_the_only_p_away() {
    on_procs(1, async {
        let (tx, rx) = channel(0);
        let (their_tx, their_rx) = (tx.clone(), rx.clone());
        let group = WaitGroup::new();
        group.spawn(async move {
            their_tx.send(1).await.unwrap();
            assert_eq!(their_rx.recv().await, Some(2));
        });
        assert_eq!(rx.blocking_recv(), Some(1));
        tx.blocking_send(2).unwrap();
        group.blocking_wait();
    });
}

#[test]
fn a_thread_local_destructor_may_block_on_a_channel() {
    struct Farewell(Sender<u8>, Receiver<u8>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            let n = self.1.blocking_recv().unwrap();
            self.0.blocking_send(n + 1).unwrap();
        }
    }
    thread_local! {
        static FAREWELL: RefCell<Option<Farewell>> = const { RefCell::new(None) };
    }
    watchdog(|| {
        let ((ask, questions), (answer, answers)) = (channel(0), channel(0));
        thread::spawn(|| FAREWELL.set(Some(Farewell(answer, questions))));
        ask.blocking_send(1).unwrap();
        assert_eq!(answers.blocking_recv(), Some(2));
    });
}

/// Far more threads than cores, so the lock's holder is often descheduled.
#[test]
fn hundreds_of_threads_share_one_channel() {
    const THREADS: u64 = 300;
    const EACH: u64 = 500;
    let total: u64 = watchdog(|| {
        let (tx, rx) = gmp::sync::unbounded();
        let start = std::sync::Barrier::new(THREADS as usize);
        let pass = |n| {
            tx.send(n).unwrap();
            rx.try_recv().unwrap()
        };
        let work = || {
            start.wait();
            (0..EACH).map(pass).sum::<u64>()
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..THREADS).map(|_| scope.spawn(work)).collect();
            threads.into_iter().map(|it| it.join().unwrap()).sum()
        })
    });
    assert_eq!(total, THREADS * (0..EACH).sum::<u64>());
}
