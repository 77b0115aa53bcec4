//! WebSockets: by axum's extractor, which runs them on tokio's threads, and by hyper's upgrade.

use std::net::SocketAddr;

use axum::body::Body;
use axum::extract::{Request, WebSocketUpgrade, ws};
use axum::routing::{any, get};
use futures::{SinkExt, StreamExt};
use gmp::http::Io;
use gmp::io::{AsyncRead, AsyncWrite};
use gmp::net::TcpStream;
use gmp::runtime::Handle;
use hyper::{Response, Version};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::client::Client;
use crate::{router, run, scheduler, start};

async fn connect(address: SocketAddr) -> WebSocketStream<TcpStream> {
    let stream = TcpStream::connect(address).await.unwrap();
    let connected = tokio_tungstenite::client_async("ws://localhost/ws", stream);
    connected.await.unwrap().0
}

async fn ask(mut socket: WebSocketStream<impl AsyncRead + AsyncWrite + Unpin>) -> String {
    socket.send("hello".into()).await.unwrap();
    socket.next().await.unwrap().unwrap().to_string()
}

/// As in axum's chat example, the socket's task spawns another to write.
async fn chat(upgrade: WebSocketUpgrade) -> Response<Body> {
    upgrade.on_upgrade(async |socket| {
        let (mut sender, mut receiver) = socket.split();
        let said = receiver.next().await.unwrap().unwrap().into_text().unwrap();
        let reader = scheduler();
        let writer = gmp::spawn(async move {
            let procs = Handle::current().procs();
            let reply = format!(
                "{said} read on {reader}, answered on {} {procs}",
                scheduler()
            );
            sender.send(ws::Message::text(reply)).await.unwrap();
        });
        writer.await.unwrap();
    })
}

fn chats_reply() -> String {
    format!(
        "hello read on tokio, answered on gmp {}",
        Handle::current().procs()
    )
}

#[test]
fn axums_extractor_works_and_its_gmp_spawn_comes_home() {
    run(async || {
        let address = start(router().route("/ws", any(chat))).await;
        assert_eq!(ask(connect(address).await).await, chats_reply());
    });
}

#[test]
fn axums_extractor_works_over_http2() {
    run(async || {
        let address = start(router().route("/ws", any(chat))).await;
        let mut client = Client::connect(address, Version::HTTP_2).await;
        // By its answer the client has the server's settings, which allow what follows.
        assert_eq!(client.text("/").await, "gmp");
        let request = Request::connect("http://localhost/ws")
            .extension(hyper::ext::Protocol::from_static("websocket"))
            .header("sec-websocket-version", "13");
        let response = client.send(request.body(Body::empty()).unwrap()).await;
        let stream = Io::new(hyper::upgrade::on(response.unwrap()).await.unwrap());
        let socket = WebSocketStream::from_raw_socket(stream, Role::Client, None).await;
        assert_eq!(ask(socket).await, chats_reply());
    });
}

#[test]
fn hypers_upgrade_keeps_a_websocket_on_gmp() {
    async fn upgrade(request: Request) -> Response<Body> {
        let response = create_response_with_body(&request, Body::empty).unwrap();
        gmp::spawn(async move {
            let stream = Io::new(hyper::upgrade::on(request).await.unwrap());
            let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, None).await;
            let said = socket.next().await.unwrap().unwrap();
            let reply = format!("{said} read on {}", scheduler());
            socket.send(reply.into()).await.unwrap();
        });
        response
    }
    run(async || {
        let address = start(router().route("/ws", get(upgrade))).await;
        assert_eq!(ask(connect(address).await).await, "hello read on gmp");
    });
}
