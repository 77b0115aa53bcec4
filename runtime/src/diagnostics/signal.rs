//! Printing a dump on a signal.

use std::io;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use crate::runtime::Handle;
use crate::signal::unix::{SignalKind, signal};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Handle {
    /// Prints a [dump](Self::dump) to stderr whenever the process gets this signal, until the
    /// runtime shuts down. Unlike Go on `SIGQUIT`, the program then goes on.
    ///
    /// A thread of its own does the work, so it needs no task to be able to run.
    ///
    /// # Errors
    /// If the signal [cannot be handled](signal), the system refuses the thread, or the runtime has
    /// shut down.
    pub fn dump_on_signal(&self, kind: SignalKind) -> io::Result<()> {
        let (mut signals, runtime) = (signal(kind)?, self.clone());
        self.diagnostics().start_printer("gmp-dump", move |recall| {
            let waker = Waker::from(Arc::new(Unpark(thread::current())));
            while !recall.has_come() {
                match signals.poll_recv(&mut Context::from_waker(&waker)) {
                    Poll::Ready(_) => super::print(&format!("{}\n", runtime.dump())),
                    Poll::Pending => thread::park(),
                }
            }
        })
    }
}
