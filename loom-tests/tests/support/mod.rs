//! What every model shares.

/// Explores every interleaving of `body` that has at most `bound` preemptions.
///
/// `GMP_LOOM_EXTRA_PREEMPTIONS=N` raises the bound of every model by N.
pub fn model(bound: usize, body: impl Fn() + Send + Sync + 'static) {
    let extra = std::env::var("GMP_LOOM_EXTRA_PREEMPTIONS").map_or(0, |extra| {
        let extra = extra.trim().parse();
        extra.expect("GMP_LOOM_EXTRA_PREEMPTIONS must be a whole number")
    });
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(bound + extra);
    builder.max_branches = 20_000;
    builder.check(body);
}
