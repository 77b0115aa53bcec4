//! From what a user writes to socket addresses.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

use self::sealed::{Sealed, Target};

/// Something that names socket addresses: the same types as [`std::net::ToSocketAddrs`].
///
/// Text is `"host:port"` or a pair `(host, port)`, where the host is a name, an IPv4 address or an
/// IPv6 address in brackets. Surrounding white space is ignored. Only a name needs a look-up.
///
/// This trait is sealed.
pub trait ToSocketAddrs: Sealed {}

mod sealed {
    use std::{io, net::SocketAddr};

    pub trait Sealed {
        fn target(&self) -> io::Result<Target>;
    }

    #[derive(Debug)]
    pub enum Target {
        One(SocketAddr),
        Many(Vec<SocketAddr>),
        Name(String, u16),
    }
}

/// Finds the addresses of `host`, in the system's order of preference.
///
/// The system's resolver blocks, so a name is looked up on the blocking pool and holds no P.
///
/// ```
/// # gmp::block_on(async {
/// for address in gmp::net::lookup_host("localhost:8080").await? {
///     assert!(address.ip().is_loopback());
/// }
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub async fn lookup_host<T: ToSocketAddrs>(
    host: T,
) -> io::Result<impl Iterator<Item = SocketAddr>> {
    let target = host.target()?;
    let (one, many) = match target {
        Target::One(address) => (Some(address), Vec::new()),
        Target::Many(addresses) => (None, addresses),
        Target::Name(name, port) => {
            let found = crate::task::spawn_blocking(move || ask_resolver(&name, port));
            (None, found.await.map_err(io::Error::other)??)
        }
    };
    Ok(one.into_iter().chain(many))
}

fn ask_resolver(name: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    match std::net::ToSocketAddrs::to_socket_addrs(&(name, port)) {
        Ok(addresses) => Ok(addresses.collect()),
        Err(error) => {
            let message = format!("cannot resolve {name:?}: {error}");
            Err(io::Error::new(error.kind(), message))
        }
    }
}

/// Tries each address of `host` in turn. Returns the first success, or else the last error.
pub(super) async fn try_each<T, F: Future<Output = io::Result<T>>>(
    host: impl ToSocketAddrs,
    mut attempt: impl FnMut(SocketAddr) -> F,
) -> io::Result<T> {
    let mut failure = None;
    for address in lookup_host(host).await? {
        match attempt(address).await {
            Ok(done) => return Ok(done),
            Err(error) => failure = Some(error),
        }
    }
    Err(failure.unwrap_or_else(|| io::Error::new(ErrorKind::InvalidInput, "no address was given")))
}

fn invalid(address: &str, why: &str) -> io::Error {
    let message = format!("invalid socket address {address:?}: {why}");
    io::Error::new(ErrorKind::InvalidInput, message)
}

fn parse(text: &str) -> io::Result<Target> {
    let address = text.trim();
    if let Ok(address) = address.parse() {
        return Ok(Target::One(address));
    }
    match address.rsplit_once(':') {
        _ if address.contains("://") => Err(invalid(text, "expected host:port, not a URL")),
        Some((host, port)) if !address.ends_with(']') => match port.trim().parse() {
            Ok(port) => host_and_port(host, port),
            Err(_) => Err(invalid(text, "the port must be a number from 0 to 65535")),
        },
        _ => Err(invalid(text, "expected host:port")),
    }
}

fn host_and_port(host: &str, port: u16) -> io::Result<Target> {
    let host = host.trim();
    let in_brackets = host.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    let host = in_brackets.unwrap_or(host);
    if host.is_empty() {
        return Err(invalid(&format!(":{port}"), "the host is missing"));
    }
    Ok(match host.parse() {
        Ok(ip) => Target::One(SocketAddr::new(ip, port)),
        Err(_) => Target::Name(host.to_owned(), port),
    })
}

macro_rules! names_addresses {
    ($($($type:ty),+ => |$it:ident| $target:expr;)*) => {$($(
        impl ToSocketAddrs for $type {}

        impl Sealed for $type {
            fn target(&self) -> io::Result<Target> {
                let $it = self;
                $target
            }
        }
    )+)*};
}

names_addresses! {
    SocketAddr => |address| Ok(Target::One(*address));
    SocketAddrV4, SocketAddrV6, (IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16)
        => |address| Ok(Target::One(SocketAddr::from(*address)));
    [SocketAddr] => |addresses| Ok(Target::Many(addresses.to_vec()));
    str, String => |text| parse(text);
    (&str, u16) => |pair| host_and_port(pair.0, pair.1);
    (String, u16) => |pair| host_and_port(&pair.0, pair.1);
}

impl<T: ToSocketAddrs + ?Sized> ToSocketAddrs for &T {}

impl<T: ToSocketAddrs + ?Sized> Sealed for &T {
    fn target(&self) -> io::Result<Target> {
        T::target(self)
    }
}
