//! hyper's client on gmp's executor, which leaves tokio out of a test.

use std::net::SocketAddr;

use axum::body::Body;
use gmp::http::Executor;
use gmp::net::TcpStream;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::rt::{Read, Write};
use hyper::{Request, Response, Version};

pub const VERSIONS: [Version; 2] = [Version::HTTP_11, Version::HTTP_2];

/// One connection.
pub enum Client {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

impl Client {
    pub async fn connect(address: SocketAddr, version: Version) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Self::over(stream, version).await
    }

    pub async fn over(
        stream: impl Read + Write + Unpin + Send + 'static,
        version: Version,
    ) -> Self {
        if version == Version::HTTP_2 {
            let (sender, connection) = http2::handshake(Executor::new(), stream).await.unwrap();
            gmp::spawn(connection);
            Self::Http2(sender)
        } else {
            let (sender, connection) = http1::handshake(stream).await.unwrap();
            gmp::spawn(connection.with_upgrades());
            Self::Http1(sender)
        }
    }

    pub async fn send(&mut self, request: Request<Body>) -> hyper::Result<Response<Incoming>> {
        match self {
            Self::Http1(sender) => {
                sender.ready().await?;
                sender.send_request(request).await
            }
            Self::Http2(sender) => sender.send_request(request).await,
        }
    }

    pub async fn get(&mut self, path: &str) -> hyper::Result<Response<Incoming>> {
        let request = Request::get(format!("http://localhost{path}"));
        self.send(request.body(Body::empty()).unwrap()).await
    }

    pub async fn text(&mut self, path: &str) -> String {
        text(self.get(path).await.unwrap()).await
    }
}

pub async fn text(response: Response<Incoming>) -> String {
    let body = response.into_body().collect().await.unwrap();
    String::from_utf8(body.to_bytes().into()).unwrap()
}
