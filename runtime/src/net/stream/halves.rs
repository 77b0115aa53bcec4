//! The read and write halves of a stream. Each direction has its own readiness and waker, so a half
//! is only a reference to the stream, and needs no lock.

/// The methods and traits of one half, which forward to its `stream` field.
macro_rules! half_methods {
    (read $half:ty, $stream:ident, $address:ty) => {
        $crate::net::stream::read_traits!($half);
        $crate::net::stream::half_methods! {
            $half, $stream, $address, readable,
            try_read(buf: &mut [u8]),
            try_read_vectored(bufs: &mut [std::io::IoSliceMut<'_>]),
            try_read_buf<B: bytes::BufMut>(buf: &mut B)
        }
    };
    (write $half:ty, $stream:ident, $address:ty) => {
        $crate::net::stream::write_traits!($half);
        $crate::net::stream::half_methods! {
            $half, $stream, $address, writable,
            try_write(buf: &[u8]),
            try_write_vectored(bufs: &[std::io::IoSlice<'_>])
        }
    };
    (
        $half:ty, $stream:ident, $address:ty, $wait:ident,
        $($try:ident $(<$generic:ident: $bound:path>)? ($arg:ident: $type:ty)),*
    ) => {
        impl $half {
            #[doc = concat!("See [`", stringify!($stream), "::ready`].")]
            pub async fn ready(
                &self,
                interest: $crate::net::Interest,
            ) -> std::io::Result<$crate::net::Ready> {
                self.stream.ready(interest).await
            }

            #[doc = concat!("See [`", stringify!($stream), "::", stringify!($wait), "`].")]
            pub async fn $wait(&self) -> std::io::Result<()> {
                self.stream.$wait().await
            }

            $(
                #[doc = concat!("See [`", stringify!($stream), "::", stringify!($try), "`].")]
                pub fn $try $(<$generic: $bound>)? (&self, $arg: $type) -> std::io::Result<usize> {
                    self.stream.$try($arg)
                }
            )*

            /// The address that the stream is bound to.
            pub fn local_addr(&self) -> std::io::Result<$address> {
                self.stream.local_addr()
            }

            /// The address that the stream is connected to.
            pub fn peer_addr(&self) -> std::io::Result<$address> {
                self.stream.peer_addr()
            }

            #[inline]
            fn stream(&self) -> &$stream {
                &self.stream
            }
        }

        impl AsRef<$stream> for $half {
            fn as_ref(&self) -> &$stream {
                self.stream()
            }
        }
    };
}

/// `split`, `ReadHalf` and `WriteHalf`.
macro_rules! borrowed_halves {
    ($stream:ident, $address:ty) => {
        #[doc = concat!("The reading side of a stream, from [`", stringify!($stream), "::split`].")]
        #[derive(Debug)]
        pub struct ReadHalf<'a> {
            stream: &'a $stream,
        }

        #[doc = concat!("The writing side of a stream, from [`", stringify!($stream), "::split`].")]
        #[derive(Debug)]
        pub struct WriteHalf<'a> {
            stream: &'a $stream,
        }

        impl $stream {
            /// Borrows two halves, so that one task can read and write at once. It costs nothing.
            pub fn split(&mut self) -> (ReadHalf<'_>, WriteHalf<'_>) {
                (ReadHalf { stream: self }, WriteHalf { stream: self })
            }
        }

        $crate::net::stream::half_methods!(read ReadHalf<'_>, $stream, $address);
        $crate::net::stream::half_methods!(write WriteHalf<'_>, $stream, $address);
    };
}

/// `into_split`, `OwnedReadHalf`, `OwnedWriteHalf` and `ReuniteError`.
macro_rules! owned_halves {
    ($stream:ident, $address:ty) => {
        #[doc = concat!("The reading side of a stream, from [`", stringify!($stream), "::into_split`].")]
        #[derive(Debug)]
        pub struct OwnedReadHalf {
            stream: std::sync::Arc<$stream>,
        }

        #[doc = concat!("The writing side of a stream, from [`", stringify!($stream), "::into_split`].")]
        ///
        /// Dropping it gives the peer end-of-stream.
        #[derive(Debug)]
        pub struct OwnedWriteHalf {
            stream: std::sync::Arc<$stream>,
            close_on_drop: bool,
        }

        /// The halves given to `reunite` belong to different streams. Here they are back.
        #[derive(Debug, thiserror::Error)]
        #[error("the halves to reunite belong to different streams")]
        pub struct ReuniteError(pub OwnedReadHalf, pub OwnedWriteHalf);

        impl $stream {
            /// Makes two halves that can move to different tasks. It costs one allocation.
            pub fn into_split(self) -> (OwnedReadHalf, OwnedWriteHalf) {
                let stream = std::sync::Arc::new(self);
                let write = OwnedWriteHalf {
                    stream: std::sync::Arc::clone(&stream),
                    close_on_drop: true,
                };
                (OwnedReadHalf { stream }, write)
            }
        }

        impl OwnedReadHalf {
            /// Puts the stream back together.
            pub fn reunite(self, other: OwnedWriteHalf) -> Result<$stream, ReuniteError> {
                if !std::sync::Arc::ptr_eq(&self.stream, &other.stream) {
                    return Err(ReuniteError(self, other));
                }
                other.forget();
                Ok(std::sync::Arc::into_inner(self.stream).expect("a stream has two halves"))
            }
        }

        impl OwnedWriteHalf {
            /// Puts the stream back together.
            pub fn reunite(self, other: OwnedReadHalf) -> Result<$stream, ReuniteError> {
                other.reunite(self)
            }

            /// Drops this half, but leaves the stream open until the read half goes too.
            pub fn forget(mut self) {
                self.close_on_drop = false;
            }
        }

        impl Drop for OwnedWriteHalf {
            fn drop(&mut self) {
                if self.close_on_drop {
                    // It fails only on a connection that is already broken.
                    let _ = self.stream.io.close_write_half();
                }
            }
        }

        $crate::net::stream::half_methods!(read OwnedReadHalf, $stream, $address);
        $crate::net::stream::half_methods!(write OwnedWriteHalf, $stream, $address);
    };
}

pub(crate) use {borrowed_halves, half_methods, owned_halves};
