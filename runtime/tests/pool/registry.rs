//! Pools by name, and their sizes by processor count.

use std::time::Duration;

use gmp::pool::{JobError, Pool, Pools, sizing};

use crate::support::{HANG, eventually};
use crate::{ms, occupy};

fn pools() -> Pools {
    let fixed = |name| Pool::fixed(name, 1, 5).unwrap();
    Pools::from_pools([fixed("write"), fixed("get"), Pool::direct("same")]).unwrap()
}

#[test]
fn an_unknown_or_taken_name_is_an_error_that_lists_the_known_ones() {
    let (mut pools, known) = (pools(), r#"the pools are ["get", "same", "write"]"#);
    let unknown = pools.get("wr\nite").unwrap_err().to_string();
    assert_eq!(
        unknown,
        format!(r#"there is no pool named "wr\nite"; {known}"#)
    );
    let taken = pools.add(Pool::fixed("same", 1, 1).unwrap()).unwrap_err();
    assert_eq!(
        taken.to_string(),
        format!(r#"there is already a pool named "same"; {known}"#)
    );
    assert_eq!(pools.get("same").unwrap().info().max_threads, 0);
}

#[test]
fn info_and_stats_cover_every_pool_that_has_threads() {
    let pools = pools();
    pools
        .get("write")
        .unwrap()
        .submit(|| ())
        .unwrap()
        .wait()
        .unwrap();
    let names: Vec<_> = pools.info().into_iter().map(|info| info.name).collect();
    assert_eq!(names, ["get", "write"]);
    let completed = pools
        .stats()
        .into_iter()
        .map(|(name, it)| (name, it.completed));
    assert_eq!(Vec::from_iter(completed), [("get", 0), ("write", 1)]);
}

#[test]
fn termination_is_of_all_the_pools() {
    let pools = pools();
    let gate = occupy(pools.get("write").unwrap(), 1);
    pools.shutdown();
    assert!(pools.get("get").unwrap().is_terminated());
    assert!(!pools.await_termination(ms(2)));
    gate.open();
    assert!(pools.await_termination(Duration::MAX));
}

#[test]
fn terminate_finishes_queued_jobs_if_it_can_and_drops_them_if_not() {
    let quick = pools();
    let job = quick.get("get").unwrap().submit(|| 7).unwrap();
    assert!(quick.terminate(HANG));
    assert_eq!(job.wait().unwrap(), 7);

    let stuck = pools();
    let write = stuck.get("write").unwrap();
    let (gate, queued) = (occupy(write, 1), write.submit(|| ()).unwrap());
    assert!(!stuck.terminate(ms(4)));
    assert!(matches!(queued.wait(), Err(JobError::ShutDown)));
    gate.open();
    eventually("it terminates", || write.is_terminated());
}

#[test]
fn the_sizing_helpers_give_elasticsearchs_defaults() {
    let row = |p| {
        [
            sizing::times(p, 4, 128, 512),
            sizing::one_and_a_half(p),
            sizing::half(p, 5),
            sizing::half(p, 10),
            sizing::times(p, 2, 1, usize::MAX),
        ]
    };
    assert_eq!(row(1), [128, 2, 1, 1, 2]);
    assert_eq!(row(4), [128, 7, 2, 2, 8]);
    assert_eq!(row(16), [128, 25, 5, 8, 32]);
    assert_eq!(row(64), [256, 97, 5, 10, 128]);
}
