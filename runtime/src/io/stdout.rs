//! Standard output and standard error.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::blocking::{MAX_BUFFER, Outbox, write_through_outbox};

macro_rules! output_stream {
    ($Stream:ident, $open:ident, $name:literal) => {
        #[doc = concat!("The ", $name, " of the process. See [`", stringify!($open), "`].")]
        #[derive(Debug)]
        pub struct $Stream {
            pub(super) std: Arc<io::$Stream>,
            outbox: Outbox,
        }

        #[doc = concat!("A handle to ", $name, ".")]
        ///
        /// A write returns once it is copied, and reaches the stream soon after, in one piece if it
        /// is no more than 2 MiB. `flush` waits for that and returns any failure. Dropping the
        /// handle also waits, by blocking as `println!` does, so nothing written is lost at exit.
        pub fn $open() -> $Stream {
            $Stream {
                std: Arc::new(io::$open()),
                outbox: Outbox::new(None),
            }
        }

        impl $Stream {
            fn poll_post(
                &mut self,
                cx: &mut Context<'_>,
                bufs: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                self.outbox.poll_write(cx, &self.std, bufs, MAX_BUFFER)
            }
        }

        write_through_outbox!($Stream);
    };
}

output_stream!(Stdout, stdout, "standard output");
output_stream!(Stderr, stderr, "standard error");
