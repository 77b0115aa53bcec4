//! The addresses of Unix sockets.

use std::ffi::OsString;
#[cfg(target_os = "android")]
use std::os::android::net::SocketAddrExt;
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use socket2::SockAddr;

const HAS_ABSTRACT_NAMES: bool = cfg!(any(target_os = "linux", target_os = "android"));

/// The address of a Unix socket: a path, a name in Linux's abstract namespace, or none.
///
/// Wherever a path is asked for, one that begins with a NUL byte is an abstract name.
#[derive(Clone)]
pub struct SocketAddr(net::SocketAddr);

impl SocketAddr {
    /// Whether the socket has no address, as when it was never bound.
    pub fn is_unnamed(&self) -> bool {
        self.0.is_unnamed()
    }

    /// The path, if the address is one.
    pub fn as_pathname(&self) -> Option<&Path> {
        self.0.as_pathname()
    }

    /// The abstract name, without its leading NUL, if the address is one.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn as_abstract_name(&self) -> Option<&[u8]> {
        self.0.as_abstract_name()
    }

    /// The address as the methods that take a path would have it.
    pub(super) fn to_path(&self) -> PathBuf {
        #[cfg(any(target_os = "linux", target_os = "android"))]
        if let Some(name) = self.as_abstract_name() {
            return OsString::from_vec([b"\0", name].concat()).into();
        }
        let path = self.as_pathname().map(|path| path.as_os_str().as_bytes());
        OsString::from_vec(path.unwrap_or_default().to_vec()).into()
    }

    /// Converts an address from the kernel.
    pub(super) fn from_raw(address: Option<&SockAddr>) -> io::Result<Self> {
        #[cfg(any(target_os = "linux", target_os = "android"))]
        if let Some(name) = address.and_then(SockAddr::as_abstract_namespace) {
            return net::SocketAddr::from_abstract_name(name).map(Self);
        }
        // The empty path is how `std` spells no address.
        let path = address.and_then(SockAddr::as_pathname);
        net::SocketAddr::from_pathname(path.unwrap_or(Path::new(""))).map(Self)
    }
}

/// Converts a path for the kernel, which would cut it short at a NUL, and make one up if empty.
pub(super) fn to_raw(path: &Path) -> io::Result<SockAddr> {
    let invalid = |why: &dyn fmt::Display| {
        let message = format!("invalid Unix socket path {path:?}: {why}");
        io::Error::new(io::ErrorKind::InvalidInput, message)
    };
    match path.as_os_str().as_bytes() {
        [] => return Err(invalid(&"it is empty")),
        [0, ..] if HAS_ABSTRACT_NAMES => {}
        bytes if bytes.contains(&0) => return Err(invalid(&"it contains a NUL byte")),
        _ => {}
    }
    SockAddr::unix(path).map_err(|too_long| invalid(&too_long))
}

impl From<net::SocketAddr> for SocketAddr {
    fn from(address: net::SocketAddr) -> Self {
        Self(address)
    }
}

impl From<SocketAddr> for net::SocketAddr {
    fn from(address: SocketAddr) -> Self {
        address.0
    }
}

impl fmt::Debug for SocketAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
