//! The `metrics` facade, read back through the Prometheus exporter.

use gmp::diagnostics::Metrics;
use gmp::pool::Pool;
use metrics_exporter_prometheus::PrometheusBuilder;

use crate::support::{eventually, plain_runtime};

#[test]
fn the_page_has_the_runtime_and_its_pools_and_counts_nothing_twice() {
    let (rt, pool) = (plain_runtime(2), Pool::fixed("a \"b\"\n数", 1, 1).unwrap());
    for _ in 0..3 {
        rt.block_on(rt.spawn(async {})).unwrap();
    }
    pool.submit(|| ()).unwrap().wait().unwrap();
    eventually("the Ps park", || rt.handle().stats().idle_procs == 2);

    let recorder = PrometheusBuilder::new()
        .set_buckets(&[1e-3])
        .unwrap()
        .build_recorder();
    let published = Metrics::new(rt.handle())
        .pools([&pool])
        .label("runtime", "api");
    for _ in 0..2 {
        metrics::with_local_recorder(&recorder, || published.publish());
    }
    let (page, timed) = (
        recorder.handle().render(),
        rt.handle().stats().poll_time.count(),
    );
    for line in [
        "# TYPE gmp_polls_total counter",
        r#"gmp_polls_total{runtime="api"} 3"#,
        r#"gmp_procs{runtime="api"} 2"#,
        "# TYPE gmp_poll_duration_seconds histogram",
        &format!(r#"gmp_poll_duration_seconds_count{{runtime="api"}} {timed}"#),
        r#"gmp_pool_jobs_completed_total{runtime="api",pool="a \"b\"\n数"} 1"#,
        r#"gmp_pool_threads{runtime="api",pool="spawn_blocking"} 0"#,
    ] {
        assert!(page.lines().any(|it| it == line), "no {line} in\n{page}");
    }
    for kind in page.lines().filter(|line| line.starts_with("# TYPE ")) {
        assert!(kind.starts_with("# TYPE gmp_"), "{kind}");
        assert_eq!(
            kind.ends_with(" counter"),
            kind.contains("_total "),
            "{kind}"
        );
    }
}
