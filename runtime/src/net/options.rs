//! Socket options. Each is described here once, and a socket type lists those that it has.

/// Adds the named options to a type whose `raw()` leads to a [`socket2::Socket`].
macro_rules! socket_options {
    ($type:ty: $($option:ident),* $(,)?) => {
        impl $type {
            $($crate::net::options::socket_option!($option);)*
        }
    };
}

macro_rules! socket_option {
    // A getter and a setter that forward to socket2's.
    (
        $(#[$cfg:meta])? $about:literal, $type:ty,
        $get:ident = $raw_get:ident, $set:ident = $raw_set:ident
    ) => {
        $(#[$cfg])?
        #[doc = concat!("Returns ", $about)]
        pub fn $get(&self) -> std::io::Result<$type> {
            self.raw().$raw_get()
        }

        $(#[$cfg])?
        #[doc = concat!("Sets ", $about)]
        pub fn $set(&self, value: $type) -> std::io::Result<()> {
            self.raw().$raw_set(value)
        }
    };
    // The same for a buffer's size, which is a `u32` here and a C `int` below.
    (size $about:literal, $get:ident, $set:ident) => {
        #[doc = concat!("Returns ", $about, " Linux reports twice what was set.")]
        pub fn $get(&self) -> std::io::Result<u32> {
            Ok(u32::try_from(self.raw().$get()?).unwrap_or(u32::MAX))
        }

        #[doc = concat!("Sets ", $about, " The system has a ceiling.")]
        pub fn $set(&self, size: u32) -> std::io::Result<()> {
            self.raw().$set(size.min(i32::MAX as u32) as usize)
        }
    };
    (buffer_sizes) => {
        $crate::net::options::socket_option! {
            size "the size of the send buffer in bytes (`SO_SNDBUF`).",
            send_buffer_size, set_send_buffer_size
        }
        $crate::net::options::socket_option! {
            size "the size of the receive buffer in bytes (`SO_RCVBUF`).",
            recv_buffer_size, set_recv_buffer_size
        }
    };
    (ttl) => {
        $crate::net::options::socket_option! {
            "the time-to-live of IPv4 packets sent (`IP_TTL`).", u32,
            ttl = ttl_v4, set_ttl = set_ttl_v4
        }
    };
    (nodelay) => {
        $crate::net::options::socket_option! {
            "whether small writes are sent at once instead of being gathered (`TCP_NODELAY`).", bool,
            nodelay = tcp_nodelay, set_nodelay = set_tcp_nodelay
        }
    };
    (quickack) => {
        $crate::net::options::socket_option! {
            #[cfg(any(target_os = "linux", target_os = "android"))]
            "whether data is acknowledged at once, for the time being (`TCP_QUICKACK`).", bool,
            quickack = tcp_quickack, set_quickack = set_tcp_quickack
        }
    };
    (keepalive) => {
        $crate::net::options::socket_option! {
            "whether an idle connection is probed for a dead peer (`SO_KEEPALIVE`).", bool,
            keepalive = keepalive, set_keepalive = set_keepalive
        }
    };
    (linger) => {
        $crate::net::options::socket_option! {
            "how many whole seconds dropping the socket may block its thread, to finish sending \
             (`SO_LINGER`).",
            Option<std::time::Duration>, linger = linger, set_linger = set_linger
        }

        /// Makes dropping the socket reset the connection, and discard what is unsent.
        pub fn set_zero_linger(&self) -> std::io::Result<()> {
            self.set_linger(Some(std::time::Duration::ZERO))
        }
    };
    (reuse) => {
        $crate::net::options::socket_option! {
            "whether an address that old connections still hold can be bound (`SO_REUSEADDR`).", bool,
            reuseaddr = reuse_address, set_reuseaddr = set_reuse_address
        }
        $crate::net::options::socket_option! {
            #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
            "whether several sockets may listen on one port (`SO_REUSEPORT`).", bool,
            reuseport = reuse_port, set_reuseport = set_reuse_port
        }
    };
    (traffic_class) => {
        $crate::net::options::socket_option! {
            "the type-of-service field of IPv4 packets sent (`IP_TOS`).", u32,
            tos_v4 = tos_v4, set_tos_v4 = set_tos_v4
        }
        $crate::net::options::socket_option! {
            "the same as [`tos_v4`](Self::tos_v4), under its older name.", u32,
            tos = tos_v4, set_tos = set_tos_v4
        }
        $crate::net::options::socket_option! {
            #[cfg(any(target_os = "linux", target_os = "android", target_os = "macos", target_os = "freebsd"))]
            "the traffic class of IPv6 packets sent (`IPV6_TCLASS`).", u32,
            tclass_v6 = tclass_v6, set_tclass_v6 = set_tclass_v6
        }
    };
    (only_v6) => {
        $crate::net::options::socket_option! {
            "whether an IPv6 socket refuses IPv4 peers (`IPV6_V6ONLY`).", bool,
            only_v6 = only_v6, set_only_v6 = set_only_v6
        }
    };
    (device) => {
        /// Returns the network interface that the socket is confined to (`SO_BINDTODEVICE`).
        #[cfg(any(target_os = "linux", target_os = "android"))]
        pub fn device(&self) -> std::io::Result<Option<Vec<u8>>> {
            self.raw().device()
        }

        /// Confines the socket to the named network interface, or with `None` frees it.
        #[cfg(any(target_os = "linux", target_os = "android"))]
        pub fn bind_device(&self, interface: Option<&[u8]>) -> std::io::Result<()> {
            self.raw().bind_device(interface)
        }
    };
    (broadcast) => {
        $crate::net::options::socket_option! {
            "whether the socket may send to a broadcast address (`SO_BROADCAST`).", bool,
            broadcast = broadcast, set_broadcast = set_broadcast
        }
    };
    (multicast) => {
        $crate::net::options::socket_option! {
            "whether this host receives its own IPv4 multicasts (`IP_MULTICAST_LOOP`).", bool,
            multicast_loop_v4 = multicast_loop_v4, set_multicast_loop_v4 = set_multicast_loop_v4
        }
        $crate::net::options::socket_option! {
            "whether this host receives its own IPv6 multicasts (`IPV6_MULTICAST_LOOP`).", bool,
            multicast_loop_v6 = multicast_loop_v6, set_multicast_loop_v6 = set_multicast_loop_v6
        }
        $crate::net::options::socket_option! {
            "the time-to-live of IPv4 multicasts sent (`IP_MULTICAST_TTL`).", u32,
            multicast_ttl_v4 = multicast_ttl_v4, set_multicast_ttl_v4 = set_multicast_ttl_v4
        }
    };
}

pub(super) use {socket_option, socket_options};
