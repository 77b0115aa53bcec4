//! What can be served: a service, or a service that makes one for each connection.

use std::future::poll_fn;

use hyper::body::{Body, Incoming};
use hyper::{Request, Response};
use tower_service::Service;

use super::BoxError;

/// A tower service that answers a connection's requests, such as axum's `Router`. It is implemented
/// for every type that fits.
pub trait ConnectionService:
    Service<Request<Incoming>, Response = Response<Self::Body>, Error: Into<BoxError>, Future: Send>
    + Clone
    + Send
    + 'static
{
    /// The body of its responses.
    type Body: Body<Data: Send, Error: Into<BoxError>> + Send + 'static;
}

impl<S, B> ConnectionService for S
where
    S: Service<Request<Incoming>, Response = Response<B>, Error: Into<BoxError>, Future: Send>,
    S: Clone + Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    type Body = B;
}

/// What [`serve`](super::serve()) takes. It is implemented for:
///
/// - a [`ConnectionService`], which is cloned for each connection: `router`;
/// - a tower service that makes one from the peer's address: `router.into_make_service()`, or
///   `router.into_make_service_with_connect_info::<SocketAddr>()`.
///
/// `Kind` only tells the two apart, and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither an HTTP service nor a make-service for `{Addr}`",
    note = "an axum `Router` must have been given its state, with `with_state`"
)]
pub trait Servable<Addr, Kind>: Send + 'static {
    /// The service of one connection.
    type Service: ConnectionService;

    /// The service for a connection from `peer`. No other is accepted meanwhile.
    fn connect(
        &mut self,
        peer: Addr,
    ) -> impl Future<Output = Result<Self::Service, BoxError>> + Send;
}

#[derive(Debug)]
pub enum Cloned {}

impl<S: ConnectionService, Addr: Send> Servable<Addr, Cloned> for S {
    type Service = S;

    async fn connect(&mut self, _: Addr) -> Result<S, BoxError> {
        Ok(self.clone())
    }
}

#[derive(Debug)]
pub enum Made {}

impl<M, Addr: Send> Servable<Addr, Made> for M
where
    M: Service<Addr, Response: ConnectionService, Error: Into<BoxError>, Future: Send>,
    M: Send + 'static,
{
    type Service = M::Response;

    async fn connect(&mut self, peer: Addr) -> Result<M::Response, BoxError> {
        poll_fn(|cx| self.poll_ready(cx).map_err(Into::into)).await?;
        self.call(peer).await.map_err(Into::into)
    }
}
