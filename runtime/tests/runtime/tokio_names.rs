//! Names that are there so that code ports from tokio as it is.

use gmp::runtime::{Builder, Handle};
use gmp::task::{JoinSet, coop};

use crate::support::{on_each_runtime, plain_runtime, watchdog};

#[test]
fn a_current_thread_runtime_has_one_p() {
    let mut builder = Builder::new_current_thread();
    let rt = builder.enable_io().enable_time().build().unwrap();
    assert_eq!(rt.handle().procs(), 1);
}

#[test]
fn try_current_never_gives_the_default_runtime() {
    assert!(Handle::try_current().is_err());
    let rt = plain_runtime(3);
    let _inside = rt.enter();
    assert_eq!(Handle::try_current().unwrap().procs(), 3);
}

#[test]
fn a_join_set_takes_blocking_jobs() {
    on_each_runtime(|rt| {
        let mut set = JoinSet::new();
        set.spawn_blocking_on(|| 1, rt.handle());
        let results = rt.block_on(async {
            set.spawn_blocking(|| 2);
            set.join_all().await
        });
        assert_eq!(results.iter().sum::<i32>(), 3);
    });
}

#[test]
fn an_unconstrained_future_never_yields_for_the_budget() {
    watchdog(|| {
        let rt = plain_runtime(1);
        let hog = rt.spawn(coop::unconstrained(async {
            let other = gmp::spawn(async {});
            for _ in 0..1000 {
                coop::consume_budget().await;
            }
            other.is_finished()
        }));
        assert!(!rt.block_on(hog).unwrap());
    });
}
