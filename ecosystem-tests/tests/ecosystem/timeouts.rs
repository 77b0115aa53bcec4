//! The header time-out, on a paused clock.

use std::net::SocketAddr;

use axum::routing::get;
use gmp::http::serve;
use gmp::io::{AsyncReadExt, AsyncWriteExt};
use gmp::net::TcpStream;
use gmp::time::{Duration, Instant, sleep};
use hyper::Version;

use crate::client::{Client, VERSIONS};
use crate::{listen, router, run_paused, start};

const HOUR: Duration = Duration::from_secs(3600);

/// The preface, and empty settings.
const HTTP2_HELLO: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

/// The seconds until the server hangs up on a client that says `words` and no more.
async fn patience(address: SocketAddr, words: &[u8]) -> u64 {
    let began = Instant::now();
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(words).await.unwrap();
    stream.read_to_end(&mut Vec::new()).await.unwrap();
    began.elapsed().as_secs()
}

#[test]
fn a_client_that_sends_no_whole_request_is_closed_after_30_seconds() {
    run_paused(async || {
        let address = start(router()).await;
        let unfinished = b"GET / HTTP/1.1\r\nHost: loc";
        for words in [b"", &unfinished[..], &HTTP2_HELLO[..10], HTTP2_HELLO] {
            assert_eq!(patience(address, words).await, 30, "{words:?}");
        }
    });
}

#[test]
fn a_client_that_falls_silent_after_a_request_is_closed() {
    run_paused(async || {
        let (listener, address) = listen().await;
        let server = serve(listener, router()).header_timeout(Duration::from_secs(5));
        gmp::spawn(server.into_future());
        let request = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
        assert_eq!(patience(address, request).await, 5);

        // A HEADERS frame that ends stream 1: GET, http, /. Then the ping goes unanswered.
        let request = [HTTP2_HELLO, b"\0\0\x03\x01\x05\0\0\0\x01\x82\x86\x84"].concat();
        assert_eq!(patience(address, &request).await, 5 + 20);
    });
}

#[test]
fn a_slow_handler_and_a_connection_in_use_outlast_the_header_timeout() {
    run_paused(async || {
        let address = start(router().route("/slow", get(async || sleep(HOUR / 10).await))).await;
        for version in VERSIONS {
            let mut client = Client::connect(address, version).await;
            assert_eq!(client.text("/slow").await, "");
            for _ in 0..5 {
                sleep(Duration::from_secs(29)).await;
                assert_eq!(client.text("/").await, "gmp");
            }
        }
    });
}

#[test]
fn the_header_timeout_can_be_off_or_huge() {
    run_paused(async || {
        for limit in [None, Some(Duration::MAX)] {
            let (listener, address) = listen().await;
            gmp::spawn(
                serve(listener, router())
                    .header_timeout(limit)
                    .into_future(),
            );
            let mut client = Client::connect(address, Version::HTTP_11).await;
            sleep(HOUR).await;
            assert_eq!(client.text("/").await, "gmp");
        }
    });
}
