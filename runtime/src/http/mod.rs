//! Serving HTTP, and running hyper on gmp (feature `hyper`).
//!
//! [`serve()`] takes the place of `axum::serve`, which would give every connection to tokio. It
//! speaks HTTP/1 and HTTP/2 to any tower service, and its handlers are gmp tasks.
//!
//! To use hyper directly, as a client or a server, give it [`Executor`] and [`Timer`]. gmp's TCP and
//! Unix streams implement hyper's I/O traits, and [`Io`] converts anything else.
//!
//! None of this needs a tokio runtime, or the feature `tokio-compat`.

mod connection;
mod io;
mod listener;
mod named;
mod rt;
mod serve;
mod service;
mod stop;

pub use self::io::Io;
pub use self::listener::Listener;
pub use self::rt::{Executor, Timer};
pub use self::serve::{NoHandshake, Serve, ServeError, serve};
pub use self::service::{ConnectionService, Servable};

type BoxError = Box<dyn std::error::Error + Send + Sync>;
