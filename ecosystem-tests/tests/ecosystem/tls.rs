//! TLS through tokio-rustls.

use std::net::SocketAddr;
use std::sync::Arc;

use gmp::http::{Io, serve};
use gmp::io::AsyncReadExt;
use gmp::net::TcpStream;
use gmp::time::Instant;
use hyper::Version;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::client::Client;
use crate::{listen, router, run, run_paused};

/// Starts a server with a new certificate, and returns the settings of a client that trusts it.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum ciphers, and builds far sooner than aws-lc"
)]
async fn start() -> (SocketAddr, ClientConfig) {
    let crypto = Arc::new(ring::default_provider());
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let certificate = identity.cert.der().clone();
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(crypto.clone());
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let mut config = config
        .with_single_cert(vec![certificate.clone()], key)
        .unwrap();
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let acceptor = TlsAcceptor::from(Arc::new(config));

    let (listener, address) = listen().await;
    let server = serve(listener, router()).with_handshake(move |stream| acceptor.accept(stream));
    gmp::spawn(server.into_future());

    let mut roots = RootCertStore::empty();
    roots.add(certificate).unwrap();
    let client = ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions();
    let client = client.unwrap().with_root_certificates(roots);
    (address, client.with_no_client_auth())
}

#[test]
fn https_is_served_in_both_versions_beside_a_stalled_handshake() {
    run(async || {
        let (address, mut config) = start().await;
        let _stalled = TcpStream::connect(address).await.unwrap();
        for (protocol, version) in [("http/1.1", Version::HTTP_11), ("h2", Version::HTTP_2)] {
            config.alpn_protocols = vec![protocol.into()];
            let connector = TlsConnector::from(Arc::new(config.clone()));
            let stream = TcpStream::connect(address).await.unwrap();
            let stream = connector.connect("localhost".try_into().unwrap(), stream);
            let stream = stream.await.unwrap();
            assert_eq!(
                stream.get_ref().1.alpn_protocol(),
                Some(protocol.as_bytes())
            );
            assert_eq!(
                Client::over(Io::new(stream), version).await.text("/").await,
                "gmp"
            );
        }
    });
}

#[test]
fn a_stalled_handshake_is_closed_by_the_header_timeout() {
    run_paused(async || {
        let (address, _) = start().await;
        let began = Instant::now();
        let mut stalled = TcpStream::connect(address).await.unwrap();
        assert_eq!(stalled.read(&mut [0]).await.unwrap(), 0);
        assert_eq!(began.elapsed().as_secs(), 30);
    });
}
