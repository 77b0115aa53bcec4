//! Access to the operating system's name for a file or a standard stream.

/// Implements this platform's borrowing traits for a type, from its field `std`.
#[cfg(unix)]
macro_rules! lend_descriptor {
    ($Type:ty) => {
        impl std::os::fd::AsFd for $Type {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                self.std.as_fd()
            }
        }

        impl std::os::fd::AsRawFd for $Type {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                self.std.as_raw_fd()
            }
        }
    };
}

/// Implements this platform's borrowing traits for a type, from its field `std`.
#[cfg(windows)]
macro_rules! lend_descriptor {
    ($Type:ty) => {
        impl std::os::windows::io::AsHandle for $Type {
            fn as_handle(&self) -> std::os::windows::io::BorrowedHandle<'_> {
                self.std.as_handle()
            }
        }

        impl std::os::windows::io::AsRawHandle for $Type {
            fn as_raw_handle(&self) -> std::os::windows::io::RawHandle {
                self.std.as_raw_handle()
            }
        }
    };
}

pub(crate) use lend_descriptor;

lend_descriptor!(super::Stdin);
lend_descriptor!(super::Stdout);
lend_descriptor!(super::Stderr);
