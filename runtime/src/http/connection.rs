//! The task of one connection.
//!
//! Each connection keeps its own deadlines, so the server holds no list of them, and they still end
//! if the server's future is dropped. HTTP/2 streams are tasks too; they end with their connection.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use hyper::service::{Service, service_fn};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;

use super::named::Named;
use super::{BoxError, ConnectionService, Executor, Io, ServeError, Timer};
use crate::io::{AsyncRead, AsyncWrite};
use crate::time::{sleep, timeout};

/// As good as for ever, and short enough for hyper to add to an `Instant`.
const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// What a server's connections share.
pub(super) struct Settings {
    pub(super) hyper: auto::Builder<Executor>,
    header_timeout: Duration,
    pub(super) shutdown_timeout: Duration,
    pub(super) on_error: Box<dyn Fn(ServeError) + Send + Sync>,
}

impl Default for Settings {
    fn default() -> Self {
        let mut hyper = auto::Builder::new(Executor);
        hyper.http1().timer(Timer);
        // WebSockets over HTTP/2 begin with an extended CONNECT.
        hyper.http2().timer(Timer).enable_connect_protocol();
        let mut settings = Self {
            hyper,
            header_timeout: Duration::MAX,
            // Within the 30 seconds that Kubernetes allows between SIGTERM and SIGKILL.
            shutdown_timeout: Duration::from_secs(20),
            on_error: Box::new(ServeError::report_by_default),
        };
        // hyper's own default, which it applies only when it has a timer.
        settings.set_header_timeout(Some(Duration::from_secs(30)));
        settings
    }
}

impl Settings {
    pub(super) fn set_header_timeout(&mut self, limit: Option<Duration>) {
        let limit = limit.filter(|&limit| limit < CENTURY);
        self.header_timeout = limit.unwrap_or(Duration::MAX);
        self.hyper.http1().header_read_timeout(limit);
        self.hyper.http2().keep_alive_interval(limit);
    }
}

/// Serves the stream that `handshake` gives until either side closes it, or `stop` is ready and
/// its requests are answered or out of time.
pub(super) async fn serve(
    handshake: impl Future<Output = io::Result<impl AsyncRead + AsyncWrite + Unpin + Send + 'static>>,
    service: impl ConnectionService,
    settings: &Settings,
    stop: impl Future<Output = ()>,
) -> Result<(), BoxError> {
    // hyper times HTTP/1 headers, but neither a handshake nor a silent HTTP/2 client.
    let mut first_request_due = pin!(sleep(settings.header_timeout));
    let too_slow = || io::Error::new(io::ErrorKind::TimedOut, "no request came in time").into();
    let mut stopped = pin!(stop);

    let stream = crate::select! {
        biased;
        stream = handshake => stream?,
        () = &mut stopped => return Ok(()),
        () = &mut first_request_due => return Err(too_slow()),
    };

    // ORDERING: Relaxed; hyper calls the service from this task.
    let requested = Arc::new(AtomicBool::new(false));
    let service = {
        let (requested, service) = (requested.clone(), TowerToHyperService::new(service));
        service_fn(move |request| {
            requested.store(true, Relaxed);
            Named::new(request, |request| service.call(request))
        })
    };
    let connection = (settings.hyper).serve_connection_with_upgrades(Io::new(stream), service);
    let mut connection = pin!(connection);

    loop {
        crate::select! {
            biased;
            ended = &mut connection => return ended,
            () = &mut stopped => break,
            () = &mut first_request_due, if !requested.load(Relaxed) => {
                if !requested.load(Relaxed) {
                    return Err(too_slow());
                }
            }
        }
    }
    connection.as_mut().graceful_shutdown();
    let cut_off = |_| io::Error::new(io::ErrorKind::TimedOut, "cut off by the shutdown time-out");
    timeout(settings.shutdown_timeout, connection)
        .await
        .map_err(cut_off)?
}
