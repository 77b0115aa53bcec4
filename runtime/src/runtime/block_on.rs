//! Polling one future on the calling thread.

use std::panic::Location;
use std::pin::pin;

use gmp_scheduler::{Urgency, budget};

use super::Handle;
use crate::park::Terms;

#[inline]
pub(super) fn block_on<F: IntoFuture>(
    runtime: &Handle,
    future: F,
    site: &'static Location<'static>,
) -> F::Output {
    let _current = runtime.enter();
    let future = future.into_future();
    // The caller may be a tokio task, whose budget is not refilled until this returns.
    #[cfg(feature = "tokio-compat")]
    let future = tokio::task::coop::unconstrained(future);
    let mut future = pin!(future);
    // The future may be waiting for the very tasks that this thread's P has.
    let urgency = Urgency::BeyondCap;
    let poll_to_the_end = |clock| {
        let terms = Terms {
            urgency,
            deadline: None,
            clock,
        };
        let output = terms.block(|cx| budget::fresh(|| future.as_mut().poll(cx)));
        output.expect("there was no deadline")
    };
    gmp_scheduler::maybe_blocking(site, urgency, || {
        gmp_scheduler::outside_task(|| crate::time::attend(runtime, poll_to_the_end))
    })
}
