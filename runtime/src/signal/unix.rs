//! Unix signals.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use signal_hook::iterator::{Handle, Signals};

use super::listeners::Listeners;
use crate::sync::Receiver;

/// Which signal to listen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SignalKind(c_int);

macro_rules! kinds {
    ($($(#[$cfg:meta])? $name:ident = $number:ident: $about:literal,)*) => {$(
        $(#[$cfg])?
        #[doc = concat!("`", stringify!($number), "`: ", $about)]
        pub const fn $name() -> Self {
            Self(libc::$number)
        }
    )*};
}

impl SignalKind {
    /// The signal with this number.
    pub const fn from_raw(signum: c_int) -> Self {
        Self(signum)
    }

    /// The signal's number.
    pub const fn as_raw_value(&self) -> c_int {
        self.0
    }

    kinds! {
        alarm = SIGALRM: "a timer set with `alarm` has run out.",
        child = SIGCHLD: "a child process has ended or stopped.",
        hangup = SIGHUP: "the terminal has gone. Daemons take it as a request to reload.",
        #[cfg(any(target_vendor = "apple", target_os = "freebsd", target_os = "netbsd", target_os = "openbsd"))]
        info = SIGINFO: "the user asks for a status report.",
        interrupt = SIGINT: "Ctrl-C.",
        io = SIGIO: "a descriptor is ready.",
        pipe = SIGPIPE: "a write went to a pipe that nobody reads.",
        quit = SIGQUIT: "the terminal's quit key.",
        terminate = SIGTERM: "a request to exit, as from `kill` or a service manager.",
        user_defined1 = SIGUSR1: "for the program's own use.",
        user_defined2 = SIGUSR2: "for the program's own use.",
        window_change = SIGWINCH: "the terminal has changed size.",
    }
}

impl From<c_int> for SignalKind {
    fn from(signum: c_int) -> Self {
        Self(signum)
    }
}

impl From<SignalKind> for c_int {
    fn from(kind: SignalKind) -> Self {
        kind.0
    }
}

/// Starts to listen for `kind`. Every listener hears each signal that arrives after it was made.
///
/// Fails for a number that is no signal, and for those that cannot be handled: `SIGKILL`,
/// `SIGSTOP`, `SIGILL`, `SIGFPE` and `SIGSEGV`.
///
/// ```no_run
/// use gmp::signal::unix::{SignalKind, signal};
///
/// # #[gmp::main] async fn main() -> std::io::Result<()> {
/// let mut hangups = signal(SignalKind::hangup())?;
/// while hangups.recv().await.is_some() {
///     println!("reading the settings again");
/// }
/// # Ok(()) }
/// ```
pub fn signal(kind: SignalKind) -> io::Result<Signal> {
    let arrivals = subscribe(kind)?;
    Ok(Signal { arrivals })
}

/// A listener for one kind of signal, from [`signal`].
///
/// Signals that arrive while nobody is receiving are kept, but several may count as one.
#[derive(Debug)]
#[must_use = "a listener does nothing unless it is awaited"]
pub struct Signal {
    arrivals: Receiver<()>,
}

impl Signal {
    /// Waits for the next signal. It is never `None`, and cancelling loses nothing.
    pub async fn recv(&mut self) -> Option<()> {
        poll_fn(|cx| self.poll_recv(cx)).await
    }

    /// [`recv`](Self::recv) for a hand-written future.
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<()>> {
        self.arrivals.poll_recv(cx)
    }
}

/// The process's one relay from signal handlers to listeners.
struct Relay {
    /// `None` until the thread has started.
    handle: Option<Handle>,
    listeners: BTreeMap<c_int, Arc<Listeners>>,
}

fn relay() -> MutexGuard<'static, Relay> {
    static RELAY: Mutex<Relay> = Mutex::new(Relay {
        handle: None,
        listeners: BTreeMap::new(),
    });
    RELAY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn subscribe(SignalKind(number): SignalKind) -> io::Result<Receiver<()>> {
    let refusal = |kind, why: &dyn std::fmt::Display| {
        io::Error::new(kind, format!("cannot listen for signal {number}: {why}"))
    };
    // signal-hook would panic on these.
    if !(1..128).contains(&number) {
        return Err(refusal(io::ErrorKind::InvalidInput, &"no such signal"));
    }
    if signal_hook::consts::FORBIDDEN.contains(&number) {
        return Err(refusal(
            io::ErrorKind::InvalidInput,
            &"it cannot be handled",
        ));
    }

    let mut relay = relay();
    let handle = match &mut relay.handle {
        Some(handle) => handle,
        absent => absent.insert(start_thread()?),
    };
    let added = handle.add_signal(number);
    added.map_err(|error| refusal(error.kind(), &error))?;
    Ok(relay.listeners.entry(number).or_default().subscribe())
}

fn start_thread() -> io::Result<Handle> {
    let mut signals = Signals::new([0; 0])?;
    let handle = signals.handle();
    crate::os::spawn_thread("gmp-signal", None, move || {
        for number in &mut signals {
            let listeners = relay().listeners.get(&number).cloned();
            listeners.inspect(|listeners| listeners.announce());
        }
    })?;
    Ok(handle)
}
