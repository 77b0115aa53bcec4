//! `/metrics`: the runtime's and the pool's figures, for Prometheus.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::routing::get;
use gmp::diagnostics::Metrics;
use gmp::pool::Pool;
use gmp::runtime::Handle;
use metrics_exporter_prometheus::PrometheusBuilder;

/// In seconds. Without buckets the exporter would make summaries, which cannot be added up.
const BUCKETS: [f64; 6] = [1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0];

pub fn router(hashers: &Pool) -> Result<Router> {
    let exporter = PrometheusBuilder::new()
        .set_buckets(&BUCKETS)?
        .install_recorder()?;
    let metrics = Arc::new(Metrics::new(&Handle::current()).pools([hashers]));
    let page = || async move {
        metrics.publish();
        exporter.render()
    };
    Ok(Router::new().route("/metrics", get(page)))
}
