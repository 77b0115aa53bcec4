//! Sends and receives that timers cancel.

use gmp::sync::{SendTimeoutError, Sender, channel};
use gmp::time::{self, Duration, Instant, sleep};

use crate::{on_one_and_many, on_procs};

#[test]
fn a_send_that_times_out_gives_its_value_back_undelivered() {
    on_procs(1, async {
        time::pause();
        let (tx, rx) = channel(1);
        let (start, limit) = (Instant::now(), Duration::from_secs(3600));
        assert_eq!(tx.send_timeout(1, Duration::ZERO).await, Ok(()));
        assert_eq!(
            tx.send_timeout(2, limit).await,
            Err(SendTimeoutError::Timeout(2))
        );
        assert!(start.elapsed() >= limit);
        assert_eq!((rx.recv().await, rx.len(), tx.capacity()), (Some(1), 0, 1));
        drop(rx);
        assert_eq!(
            tx.send_timeout(3, Duration::MAX).await,
            Err(SendTimeoutError::Closed(3))
        );
    });
}

const TINY: Duration = Duration::from_micros(5);

async fn send_impatiently(tx: Sender<(usize, u32)>, lane: usize) {
    for n in 0..2000 {
        while let Err(error) = tx.send_timeout((lane, n), TINY).await {
            assert_eq!(error, SendTimeoutError::Timeout((lane, n)));
        }
    }
}

#[test]
fn consumers_selecting_over_channels_and_a_tiny_timeout_get_each_value_once() {
    on_one_and_many(|| async {
        let lanes = [(0, 0), (1, 1), (2, 64)].map(|(lane, capacity)| {
            let (tx, rx) = channel(capacity);
            gmp::spawn(send_impatiently(tx, lane));
            rx
        });
        let consumers = [(); 4].map(|()| {
            let lanes = lanes.clone();
            gmp::spawn(async move {
                let (mut got, mut open) = (Vec::new(), [true; 3]);
                while open.contains(&true) {
                    let (lane, value) = gmp::select! {
                        value = lanes[0].recv(), if open[0] => (0, value),
                        value = lanes[1].recv(), if open[1] => (1, value),
                        value = lanes[2].recv(), if open[2] => (2, value),
                        () = sleep(TINY) => continue,
                    };
                    open[lane] = value.is_some();
                    got.extend(value);
                }
                got
            })
        });
        crate::assert_each_once_and_in_order(consumers, 3, 2000).await;
    });
}
