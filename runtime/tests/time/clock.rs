use std::future::pending;
use std::panic::catch_unwind;
use std::pin::pin;
use std::thread;

use futures::channel::oneshot;
use gmp::time::{self, Duration, Instant, interval, sleep, timeout};

use crate::support::watchdog;
use crate::{HOUR, counting_waker, everywhere, ms, paused_runtime, poll_once, poll_with, runtime};

/// Long enough for a clock that was going to jump to have done so.
fn dawdle() {
    thread::sleep(ms(10));
}

fn panic_message(body: fn()) -> String {
    *catch_unwind(body).unwrap_err().downcast().unwrap()
}

#[test]
fn a_paused_clock_moves_only_when_advanced() {
    everywhere(runtime, || async {
        time::pause();
        let start = Instant::now();
        dawdle();
        assert_eq!(start.elapsed(), Duration::ZERO);
        time::advance(HOUR).await;
        assert_eq!(start.elapsed(), HOUR);
    });
}

#[test]
fn advance_fires_the_timers_that_it_reaches_and_no_others() {
    everywhere(paused_runtime, || async {
        let (mut near, mut far) = (pin!(sleep(ms(10))), pin!(sleep(ms(11))));
        assert!(poll_once(near.as_mut()).is_pending() && poll_once(far.as_mut()).is_pending());
        time::advance(ms(10)).await;
        assert!(poll_once(near).is_ready() && poll_once(far).is_pending());
    });
}

#[test]
fn advance_lets_tasks_arm_their_timers_before_the_step_and_run_after_it() {
    watchdog(|| {
        for procs in [1, 3] {
            paused_runtime(procs).block_on(async {
                for _ in 0..20 {
                    let task = gmp::spawn(async { sleep(HOUR).await });
                    time::advance(HOUR).await;
                    assert!(task.is_finished());
                }
            });
        }
    });
}

#[test]
fn advance_waits_for_tasks_queued_behind_a_block_on_that_has_kept_its_p() {
    watchdog(|| {
        let runtime = paused_runtime(1);
        let test = runtime.spawn(async {
            for brief_calls_left in (0..300).rev() {
                gmp::block_on(async {
                    if brief_calls_left == 0 {
                        let task = gmp::spawn(async { sleep(HOUR).await });
                        time::advance(HOUR).await;
                        assert!(task.is_finished());
                    }
                });
                gmp::task::yield_now().await;
            }
        });
        runtime.block_on(test).unwrap();
    });
}

#[test]
fn advance_waits_only_once_for_a_task_that_never_rests() {
    watchdog(|| {
        paused_runtime(1).block_on(async {
            let (_release, held) = std::sync::mpsc::channel::<()>();
            gmp::spawn(async move { held.recv() });
            let start = Instant::now();
            for _ in 0..1000 {
                time::advance(ms(1)).await;
            }
            assert_eq!(start.elapsed(), ms(1000));
        });
    });
}

#[test]
fn a_resumed_clock_runs_on_from_where_it_stood() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        let mut timer = pin!(sleep(HOUR + ms(5)));
        assert!(poll_once(timer.as_mut()).is_pending());
        time::advance(HOUR).await;
        let resumed = std::time::Instant::now();
        time::resume();
        timer.await;
        assert!(resumed.elapsed() >= ms(5));
        assert!(start.elapsed() >= HOUR + ms(5));
    });
}

#[test]
fn a_timer_armed_before_the_pause_is_jumped_to() {
    everywhere(runtime, || async {
        let mut timer = pin!(sleep(HOUR));
        assert!(poll_once(timer.as_mut()).is_pending());
        time::pause();
        timer.as_mut().await;
        assert_eq!(Instant::now(), timer.deadline());
    });
}

#[test]
fn each_task_runs_at_exactly_its_own_deadline() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        let spawn = |n| {
            gmp::spawn(async move {
                for round in 1..=5 {
                    sleep(ms(n)).await;
                    gmp::task::yield_now().await;
                    assert_eq!(start.elapsed(), ms(n * round));
                }
            })
        };
        for task in (1..=30).map(spawn).collect::<Vec<_>>() {
            task.await.unwrap();
        }
    });
}

#[test]
fn the_clock_waits_for_whatever_is_running() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        let (wakes, waker) = counting_waker();
        let mut timer = pin!(sleep(HOUR));
        assert!(poll_with(timer.as_mut(), &waker).is_pending());
        dawdle();
        gmp::spawn(async { dawdle() }).await.unwrap();
        gmp::task::block_in_place(dawdle);
        gmp::task::spawn_blocking(dawdle).await.unwrap();
        assert_eq!((start.elapsed(), wakes.get()), (Duration::ZERO, 0));
    });
}

#[test]
fn a_woken_future_counts_as_running_before_it_is_polled() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        let replies = async {
            for _ in 0..500 {
                gmp::spawn(async {}).await.unwrap();
            }
        };
        timeout(HOUR, replies).await.unwrap();
        assert_eq!(start.elapsed(), Duration::ZERO);
    });
}

#[test]
fn a_nested_block_on_lets_the_clock_jump() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        gmp::block_on(async { gmp::block_on(sleep(HOUR)) });
        assert_eq!(start.elapsed(), HOUR);
    });
}

#[test]
fn a_block_on_nested_through_another_runtime_lets_the_clock_jump() {
    everywhere(paused_runtime, || async {
        let (start, outer) = (Instant::now(), gmp::runtime::Handle::current());
        paused_runtime(1).block_on(async { outer.block_on(async { sleep(HOUR).await }) });
        assert_eq!(start.elapsed(), HOUR);
    });
}

#[test]
fn a_blocking_job_that_waits_for_a_timer_lets_the_clock_jump() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        let job = || gmp::block_on(sleep(HOUR));
        gmp::task::spawn_blocking(job).await.unwrap();
        assert_eq!(start.elapsed(), HOUR);
    });
}

#[test]
fn a_job_started_before_the_pause_holds_the_clock() {
    everywhere(runtime, || async {
        let job = gmp::task::spawn_blocking(dawdle);
        time::pause();
        timeout(HOUR, job).await.unwrap().unwrap();
    });
}

/// A write to a Unix socket makes its peer ready before it returns, which loopback TCP need not.
#[cfg(unix)]
#[test]
fn a_ready_socket_comes_before_a_jump() {
    use gmp::io::{AsyncReadExt, AsyncWriteExt};

    everywhere(paused_runtime, || async {
        let (mut client, mut server) = gmp::net::UnixStream::pair().unwrap();
        gmp::spawn(async move {
            while let Ok(byte) = server.read_u8().await {
                server.write_u8(byte).await.unwrap();
            }
        });
        for byte in 0..200 {
            client.write_u8(byte).await.unwrap();
            let echoed = timeout(HOUR, client.read_u8()).await;
            assert_eq!(echoed.unwrap().unwrap(), byte);
        }
        assert!(timeout(HOUR, client.read_u8()).await.is_err());
    });
}

#[test]
fn an_entry_attribute_can_start_paused() {
    #[gmp::main(start_paused = true)]
    async fn slept() -> Duration {
        let start = Instant::now();
        sleep(HOUR).await;
        start.elapsed()
    }
    assert_eq!(watchdog(slept), HOUR);
}

#[test]
fn the_clock_does_not_jump_to_a_cancelled_timer() {
    everywhere(paused_runtime, || async {
        let start = Instant::now();
        assert!(poll_once(pin!(sleep(HOUR))).is_pending());
        let (tx, rx) = oneshot::channel();
        let outsider = thread::spawn(move || {
            dawdle();
            tx.send(()).unwrap();
        });
        rx.await.unwrap();
        outsider.join().unwrap();
        assert_eq!(start.elapsed(), Duration::ZERO);
    });
}

#[test]
fn a_timer_made_outside_goes_by_the_clock_that_first_polls_it() {
    watchdog(|| {
        let rt = paused_runtime(1);
        rt.block_on(sleep(HOUR * 24));
        let start = rt.block_on(async { Instant::now() });
        assert!(rt.block_on(timeout(HOUR, pending::<()>())).is_err());
        assert_eq!(rt.block_on(interval(HOUR).tick()), start + HOUR);
    });
}

#[test]
fn pausing_one_runtime_leaves_other_clocks_alone() {
    watchdog(|| {
        let (paused, other) = (paused_runtime(1), runtime(1));
        paused.block_on(sleep(HOUR));
        let seen = [other.block_on(async { Instant::now() }), Instant::now()];
        assert!(
            seen.iter()
                .all(|seen| seen.into_std() <= std::time::Instant::now())
        );
    });
}

#[test]
fn the_default_runtime_refuses_clock_control() {
    let attempts: [fn(); 4] = [
        time::pause,
        || gmp::block_on(async { time::pause() }),
        || gmp::block_on(async { time::resume() }),
        || gmp::block_on(time::advance(HOUR)),
    ];
    for attempt in attempts {
        assert!(panic_message(attempt).contains("refused on the default runtime"));
    }
}

#[test]
fn clock_control_in_the_wrong_mode_says_so() {
    let twice = panic_message(|| paused_runtime(1).block_on(async { time::pause() }));
    assert_eq!(twice, "`time::pause`: the clock is already paused");
    let running = panic_message(|| runtime(1).block_on(time::advance(HOUR)));
    assert_eq!(running, "`time::advance`: the clock is not paused");
}
