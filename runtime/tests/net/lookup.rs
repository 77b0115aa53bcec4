use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};

use futures::FutureExt;
use gmp::net::{TcpListener, TcpStream, ToSocketAddrs, lookup_host};

use crate::fixtures::{ANY_PORT, run};
use crate::support::{Gate, watchdog};

/// The one address of something that needs no look-up.
fn literal(host: impl ToSocketAddrs) -> String {
    let found = lookup_host(host).now_or_never().expect("it does not wait");
    found.unwrap().map(|address| address.to_string()).collect()
}

#[test]
fn literal_addresses_resolve_at_once_however_they_are_typed() {
    assert_eq!(literal("127.0.0.1:80"), "127.0.0.1:80");
    assert_eq!(literal(String::from(" 127.0.0.1:80\r\n")), "127.0.0.1:80");
    assert_eq!(literal((Ipv4Addr::LOCALHOST, 80)), "127.0.0.1:80");
    assert_eq!(literal("[::1]:80"), "[::1]:80");
    assert_eq!(literal(("::1", 80)), "[::1]:80");
    assert_eq!(literal((String::from("[::1] "), 80)), "[::1]:80");
}

#[test]
fn malformed_addresses_are_refused_with_the_reason() {
    for (text, reason) in [
        ("", "expected host:port"),
        ("localhost", "expected host:port"),
        ("[::1]", "expected host:port"),
        ("http://localhost:80", "not a URL"),
        ("localhost:65536", "0 to 65535"),
        ("127.0.0.1:", "0 to 65535"),
        (":80", "host is missing"),
    ] {
        let error = lookup_host(text).now_or_never().unwrap().err().unwrap();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        let message = error.to_string();
        assert!(message.contains(reason), "{message}");
        assert!(message.contains(&format!("{text:?}")), "{message}");
    }
}

#[test]
fn localhost_is_looked_up_and_connected_to() {
    run(|| async {
        let found: Vec<_> = lookup_host(("localhost", 80)).await?.collect();
        assert!(found.contains(&(Ipv4Addr::LOCALHOST, 80).into()));

        let listener = TcpListener::bind(ANY_PORT).await?;
        let address = listener.local_addr()?;
        let stream = TcpStream::connect(format!("localhost:{}", address.port())).await?;
        assert_eq!(stream.peer_addr()?, address);

        // Refused before it reaches the resolver.
        let error = lookup_host("localhost\0:80").await.err().unwrap();
        assert!(error.to_string().contains(r#""localhost\0""#), "{error}");
        let nowhere = TcpStream::connect(&[] as &[SocketAddr]).await.unwrap_err();
        assert_eq!(nowhere.kind(), ErrorKind::InvalidInput);
        Ok(())
    });
}

#[test]
fn a_name_is_looked_up_on_the_blocking_pool() {
    watchdog(|| {
        let built = gmp::runtime::Builder::new().max_blocking_threads(1).build();
        let (runtime, gate) = (built.unwrap(), Gate::default());
        runtime.block_on(async {
            let held = gate.clone();
            gmp::task::spawn_blocking(move || held.pass());
            gate.await_arrivals(1);
            let mut lookup = std::pin::pin!(lookup_host("localhost:80"));
            assert!(lookup.as_mut().now_or_never().is_none());
            assert_eq!(runtime.handle().blocking_stats().queued, 1);
            gate.open();
            assert!(lookup.await.unwrap().next().is_some());
        });
    });
}
