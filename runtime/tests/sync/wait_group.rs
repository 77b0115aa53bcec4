//! `WaitGroup`.

use std::future::pending;

use gmp::sync::WaitGroup;
use gmp::task::yield_now;

use crate::by_hand::{at_once, waiting};
use crate::on_one_and_many;
use crate::support::Count;

#[test]
fn waiting_at_zero_returns_at_once() {
    at_once(WaitGroup::new().wait());
}

#[test]
fn reaching_zero_releases_every_waiter_even_if_the_group_is_reused_at_once() {
    let group = WaitGroup::new();
    let first = group.guard();
    let second = first.clone();
    let waiters = [(); 3].map(|()| waiting(group.wait()));
    drop(waiting(group.wait()));
    drop(first);
    assert!(group.count() == 1 && !waiters[0].is_woken());

    drop(second);
    let next_round = group.guard();
    let late = waiting(group.wait());
    waiters.into_iter().for_each(|waiter| waiter.finish());
    drop(next_round);
    late.finish();
}

#[test]
fn a_task_is_done_once_its_future_is_dropped_however_it_ends() {
    on_one_and_many(|| async {
        let (group, drops) = (WaitGroup::new(), Count::default());
        for n in 0..300 {
            let token = drops.token();
            let task = group.spawn(async move {
                let _token = token;
                yield_now().await;
                assert!(n != 1, "a task panics");
                if n % 3 == 0 {
                    pending::<()>().await;
                }
            });
            if n % 3 == 0 {
                task.abort();
            }
        }
        group.wait().await;
        assert_eq!(drops.get(), 300);
    });
}
