//! The server: its settings, its accept loop and its shutdown.

use std::future::{Ready, pending, ready};
use std::io::{self, ErrorKind, Write};
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::server::conn::auto;

use super::connection::{self, Settings};
use super::stop::Stop;
use super::{BoxError, Executor, Listener, Servable};
use crate::io::{AsyncRead, AsyncWrite};
use crate::sync::WaitGroup;
use crate::time::{sleep, timeout};

/// The pause after a failed accept doubles from the first of these to the second, as in Go.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// The handshake of a [`Serve`] that uses each stream as it was accepted.
pub type NoHandshake<T> = fn(T) -> Ready<io::Result<T>>;

/// Serves HTTP/1 and HTTP/2, with upgrades, on the connections of `listener`. Await the result.
///
/// `service` is an axum `Router`, or anything else that is [`Servable`]. Each connection and each
/// HTTP/2 stream is a task, so a handler that blocks or panics holds up or ends only its own.
///
/// ```no_run
/// # async fn run(router: impl gmp::http::ConnectionService) -> std::io::Result<()> {
/// let listener = gmp::net::TcpListener::bind("127.0.0.1:3000").await?;
/// gmp::http::serve(listener, router)
///     .with_graceful_shutdown(async { drop(gmp::signal::ctrl_c().await) })
///     .await
/// # }
/// ```
pub fn serve<L, S, Kind>(listener: L, mut service: S) -> Serve<L, S, Kind, NoHandshake<L::Io>>
where
    L: Listener,
    S: Servable<L::Addr, Kind>,
{
    // Until it is given a state, a router builds its routes and layers afresh for every request.
    if let Some(router) = (&mut service as &mut dyn std::any::Any).downcast_mut::<axum::Router>() {
        *router = std::mem::take(router).with_state(());
    }
    Serve {
        listener,
        service,
        handshake: |stream| ready(Ok(stream)),
        signal: Box::pin(pending()),
        settings: Settings::default(),
        kind: PhantomData,
    }
}

/// A server, made by [`serve`], that runs when it is awaited.
///
/// It ends only after its [shutdown signal](Self::with_graceful_shutdown), and then with `Ok`; the
/// `Result` is axum's signature. Dropping it begins the same shutdown, and does not wait.
#[must_use = "a server does nothing unless it is awaited"]
pub struct Serve<L, S, Kind, H> {
    listener: L,
    service: S,
    handshake: H,
    signal: BoxFuture<()>,
    settings: Settings,
    kind: PhantomData<fn() -> Kind>,
}

impl<L: Listener, S, Kind, H> Serve<L, S, Kind, H> {
    /// The address that the listener has.
    pub fn local_addr(&self) -> io::Result<L::Addr> {
        self.listener.local_addr()
    }

    /// Shuts down when `signal` is ready: closes the listener and the idle connections, and waits
    /// for the requests in flight, up to the [`shutdown_timeout`](Self::shutdown_timeout).
    ///
    /// An upgraded HTTP/1 connection, such as a WebSocket, belongs to the task that took it. The
    /// server neither waits for it nor closes it.
    pub fn with_graceful_shutdown(
        mut self,
        signal: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        self.signal = Box::pin(signal);
        self
    }

    /// Sets how long a shutdown waits before it closes the connections that are left, such as those
    /// with an endless stream. The default is 20 seconds; `None` waits for ever.
    pub fn shutdown_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.settings.shutdown_timeout = limit.into().unwrap_or(Duration::MAX);
        self
    }

    /// Sets how long a client may take to send a request's headers. The default is 30 seconds;
    /// `None` waits for ever. Handlers and bodies have no limit.
    ///
    /// For a connection's first request it counts from the accept, and includes any handshake.
    /// After that, HTTP/1 counts from the end of each response, so this also closes idle
    /// connections. HTTP/2 pings a client that has been silent for this long, and closes the
    /// connection if there is no answer in 20 seconds.
    pub fn header_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.settings.set_header_timeout(limit.into());
        self
    }

    /// Passes each accepted stream through `handshake`, and speaks HTTP on the result. For TLS,
    /// that is `move |stream| acceptor.accept(stream)`.
    ///
    /// It runs in the connection's own task, within the [`header_timeout`](Self::header_timeout).
    pub fn with_handshake<New, Shaking, Stream>(self, handshake: New) -> Serve<L, S, Kind, New>
    where
        New: Fn(L::Io) -> Shaking,
        Shaking: Future<Output = io::Result<Stream>>,
    {
        Serve {
            listener: self.listener,
            service: self.service,
            handshake,
            signal: self.signal,
            settings: self.settings,
            kind: PhantomData,
        }
    }

    /// Changes hyper's own settings, such as buffer sizes and the most HTTP/2 streams.
    pub fn configure(mut self, change: impl FnOnce(&mut auto::Builder<Executor>)) -> Self {
        change(&mut self.settings.hyper);
        self
    }

    /// Calls `report` for each failure, after which the server goes on. By default a failure to
    /// accept is written to stderr, and that of one connection is ignored.
    pub fn on_error(mut self, report: impl Fn(ServeError) + Send + Sync + 'static) -> Self {
        self.settings.on_error = Box::new(report);
        self
    }
}

impl<L, S, Kind, H, Shaking, Stream> IntoFuture for Serve<L, S, Kind, H>
where
    L: Listener,
    S: Servable<L::Addr, Kind>,
    Kind: 'static,
    H: Fn(L::Io) -> Shaking + Send + Sync + 'static,
    Shaking: Future<Output = io::Result<Stream>> + Send + 'static,
    Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    type Output = io::Result<()>;
    type IntoFuture = BoxFuture<io::Result<()>>;

    fn into_future(self) -> Self::IntoFuture {
        let (mut listener, mut service, signal) = (self.listener, self.service, self.signal);
        let (settings, handshake) = (Arc::new(self.settings), Arc::new(self.handshake));
        Box::pin(async move {
            let (open, stop) = (WaitGroup::new(), Stop::default());
            let accept_all = async {
                loop {
                    let (stream, peer) = accept(&mut listener, &settings).await;
                    let service = service.connect(peer).await;
                    let (settings, handshake) = (settings.clone(), handshake.clone());
                    let stop = stop.given();
                    open.spawn(async move {
                        let ended = match service {
                            Ok(service) => {
                                connection::serve(handshake(stream), service, &settings, stop).await
                            }
                            Err(error) => Err(error),
                        };
                        if let Err(error) = ended {
                            (settings.on_error)(ServeError::Connection(error));
                        }
                    });
                }
            };
            crate::select! {
                biased;
                () = signal => {}
                () = accept_all => {}
            }
            drop((listener, stop));
            // A connection whose handler is blocking cannot keep its own deadline.
            let _ = timeout(settings.shutdown_timeout, open.wait()).await;
            Ok(())
        })
    }
}

async fn accept<L: Listener>(listener: &mut L, settings: &Settings) -> (L::Io, L::Addr) {
    use ErrorKind::{ConnectionAborted, ConnectionRefused, ConnectionReset};

    let mut pause = FIRST_PAUSE;
    loop {
        // Somebody else's listener may be always ready, and would keep out the shutdown signal.
        crate::task::consume_budget().await;
        let error = match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => error,
        };
        if let ConnectionAborted | ConnectionRefused | ConnectionReset = error.kind() {
            (settings.on_error)(ServeError::Connection(error.into()));
        } else {
            (settings.on_error)(ServeError::Accept(error));
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

impl<L: std::fmt::Debug, S, Kind, H> std::fmt::Debug for Serve<L, S, Kind, H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Serve")
            .field("listener", &self.listener)
            .finish_non_exhaustive()
    }
}

/// A failure that a server has survived. See [`Serve::on_error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The listener failed, as when the process is out of descriptors. The server tries again after
    /// a pause, which grows from 5 ms to a second.
    #[error("cannot accept a connection: {0}")]
    Accept(io::Error),
    /// One connection failed: its client was too slow, hung up or spoke no HTTP, its handshake or
    /// its service gave an error, or a shutdown cut it off.
    #[error("a connection failed: {0}")]
    Connection(BoxError),
}

impl ServeError {
    pub(super) fn report_by_default(self) {
        if let Self::Accept(_) = self {
            let _ = writeln!(io::stderr(), "gmp: {self}");
        }
    }
}
