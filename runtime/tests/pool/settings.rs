//! Pools from a configuration file.

use std::time::Duration;

use gmp::pool::{JobError, Kind, Pools, Settings};

use crate::occupy;

fn pools(json: &str) -> Pools {
    let settings: Settings = serde_json::from_str(json).unwrap();
    settings.build().unwrap()
}

#[test]
fn every_kind_can_be_described_in_our_words_or_elasticsearchs() {
    let pools = pools(
        r#"{
        "a": {"core_threads": 2, "max_threads": 4, "queue_capacity": 9, "keep_alive": "1m 30s"},
        "b": {"type": "fixed", "size": 3, "queue_size": -1},
        "c": {"type": "scaling", "core": 0, "max": 5, "keep_alive": "30s"},
        "d": {"type": "fixed_auto_queue_size", "size": 1, "max_queue_size": 100},
        "e": {"kind": "direct"}
    }"#,
    );
    let rows = pools.iter().map(|pool| pool.info()).map(|it| {
        let threads = (it.core_threads, it.max_threads);
        (it.kind, threads, it.queue_capacity, it.keep_alive.as_secs())
    });
    let expected = [
        (Kind::Standard, (2, 4), Some(9), 90),
        (Kind::Fixed, (3, 3), None, 60),
        (Kind::Scaling, (0, 5), None, 30),
        (Kind::AutoQueue, (1, 1), Some(100), 60),
        (Kind::Direct, (0, 0), Some(0), 60),
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}

#[test]
fn values_work_as_people_type_them() {
    let pools = pools(
        r#"{
        "p": {"Kind": " FIXED\r", "threads": " 1 ", "queue-capacity": "0", "keep_alive": "5M\r",
              "when_full": "DiscardOldest", "core_timeout": "True", "thread_name": "io-{n}"},
        "q": {"queue_capacity": "Unbounded", "keep_alive": "99999999999999999999999 days"}
    }"#,
    );
    let (p, q) = (pools.get("p").unwrap(), pools.get("q").unwrap().info());
    assert_eq!(
        (p.info().keep_alive.as_secs(), p.info().core_timeout),
        (300, true)
    );
    assert_eq!((q.keep_alive, q.queue_capacity), (Duration::MAX, None));
    let thread = p.submit(std::thread::current).unwrap().wait().unwrap();
    assert_eq!(thread.name(), Some("io-1"));
    let gate = occupy(p, 1);
    assert!(matches!(
        p.submit(|| ()).unwrap().wait(),
        Err(JobError::Discarded)
    ));
    gate.open();
}

#[test]
fn yamls_numbers_and_flags_work_as_text() {
    for (typed, flag) in [("Yes", true), ("no", false), ("ON", true), ("off", false)] {
        let json = format!(r#"{{"p": {{"queue_size": "10_000", "core_timeout": "{typed}"}}}}"#);
        let info = pools(&json).info().remove(0);
        assert_eq!(
            (info.queue_capacity, info.core_timeout),
            (Some(10_000), flag)
        );
    }
}

#[test]
fn a_stack_size_may_have_a_unit() {
    for typed in ["16MiB", "16 mb", "16777216"] {
        let pools = pools(&format!(r#"{{"p": {{"thread_stack_size": "{typed}"}}}}"#));
        let beyond_the_default = || std::hint::black_box(&mut [1u8; 3 << 20]).len();
        let job = pools.get("p").unwrap().submit(beyond_the_default);
        assert_eq!(job.unwrap().wait().unwrap(), 3 << 20);
    }
}

#[test]
fn durations_work_as_people_type_them() {
    let cases = [
        ("30s", 30_000),
        (" 30 S ", 30_000),
        ("30 seconds", 30_000),
        ("1.5m", 90_000),
        ("0.25 H", 900_000),
        ("500ms", 500),
        ("0", 0),
    ];
    for (typed, millis) in cases {
        let pools = pools(&format!(r#"{{"p": {{"keep_alive": "{typed}"}}}}"#));
        assert_eq!(pools.info()[0].keep_alive.as_millis(), millis, "{typed}");
    }
}

#[test]
fn an_error_names_the_pool_and_the_key() {
    let cases = [
        (
            r#""thraeds": 1"#,
            "`thraeds` is not a setting; the settings are kind, threads",
        ),
        (
            r#""threads": "many""#,
            r#"`threads` must be a whole number, 0 or more, not "many""#,
        ),
        (r#""threads": -2"#, "`threads` must be a whole number"),
        (r#""threads": 1.5"#, "`threads` must be a whole number"),
        (r#""threads": [1]"#, "`threads` must be a whole number"),
        (r#""threads": null"#, "`threads` must be a whole number"),
        (r#""queue_size": "1,000""#, "`queue_size` must be a whole"),
        (
            r#""thread_stack_size": "big""#,
            "`thread_stack_size` must be a number of bytes",
        ),
        (r#""size": 0"#, "`size` must be at least 1"),
        (
            r#""size": 1, "threads": 2"#,
            "`threads` is already set by `size`",
        ),
        (r#""size": 1, "max": 2"#, "`max` is already set by `size`"),
        (
            r#""core": 3, "max": 2"#,
            "`core` is 3, which is above the maximum of 2",
        ),
        (
            r#""keep_alive": 30"#,
            "`keep_alive` must be a duration with its unit",
        ),
        (r#""keep_alive": "-5s""#, "`keep_alive` must be a duration"),
        (r#""keep_alive": "1,5s""#, "`keep_alive` must be a duration"),
        (
            r#""keep_alive": "0.333h""#,
            "`keep_alive` must be in whole units",
        ),
        (
            r#""keep_alive": "0.5ns""#,
            "`keep_alive` must be in whole units",
        ),
        (
            r#""queue_size": -5"#,
            "`queue_size` must be a whole number, or `unbounded`",
        ),
        (
            r#""when_full": "block""#,
            "`when_full` must be one of reject, caller_runs",
        ),
        (
            r#""kind": "elastic""#,
            "`kind` must be one of standard, fixed",
        ),
        (r#""kind": "fixed", "core": 1"#, "`core` does not apply"),
        (
            r#""kind": "auto_queue", "queue_size": 1"#,
            "`queue_size` is 1, which is outside",
        ),
    ];
    for (keys, expected) in cases {
        let json = format!(r#"{{"fine": {{}}, "write": {{{keys}}}}}"#);
        let message = serde_json::from_str::<Settings>(&json)
            .unwrap_err()
            .to_string();
        assert!(
            message.starts_with(&format!("pool \"write\": {expected}")),
            "{message}"
        );
    }
}

#[test]
fn a_pool_that_is_repeated_or_is_no_map_is_named() {
    for json in [r#"{"write": {}, "write": {}}"#, r#"{"write": 4}"#] {
        let message = serde_json::from_str::<Settings>(json)
            .unwrap_err()
            .to_string();
        assert!(message.starts_with("pool \"write\" "), "{message}");
    }
}

#[test]
fn info_and_stats_can_be_serialised() {
    let pools = pools(r#"{"p": {"kind": "auto_queue"}}"#);
    assert_eq!(serde_json::json!(pools.info())[0]["kind"], "auto_queue");
    assert_eq!(
        serde_json::json!(pools.stats())["p"]["recent"]["rejected"],
        0
    );
}
