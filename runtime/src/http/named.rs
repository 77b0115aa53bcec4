//! Naming a request in stall reports. The tasks of all handlers have the same spawn site, which
//! would not tell which of them is stuck.

use std::pin::Pin;
use std::task::{Context, Poll};

use arrayvec::ArrayString;
use hyper::Request;
use pin_project_lite::pin_project;

/// A method and a path, cut short if need be. The query is left out, as it may hold secrets.
type Name = ArrayString<96>;

pin_project! {
    /// The answer to a request, whose polls go by the request's name.
    pub(super) struct Named<F> {
        name: Name,
        #[pin]
        answer: F,
    }
}

impl<F> Named<F> {
    pub(super) fn new<B>(request: Request<B>, answer: impl FnOnce(Request<B>) -> F) -> Self {
        let mut name = Name::new();
        for part in [request.method().as_str(), " ", request.uri().path()] {
            let mut ends = (0..=part.len().min(name.remaining_capacity())).rev();
            name.push_str(ends.find_map(|end| part.get(..end)).unwrap_or_default());
        }
        let answer = answer(request);
        Self { name, answer }
    }
}

impl<F: Future> Future for Named<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        gmp_scheduler::name_poll(&self.name);
        self.project().answer.poll(cx)
    }
}
