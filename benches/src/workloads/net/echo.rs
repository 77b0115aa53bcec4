//! TCP echo over loopback, with both ends of every connection in the runtime.

use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use super::sockets::Sockets;
use crate::{Laps, Outcome, Params};

/// How many round trips each connection makes in a lap: enough that starting one costs nothing.
pub fn trips_per_lap(connections: u64, bytes: usize) -> u64 {
    let in_all = if bytes > 4096 { 400 } else { 2_000 };
    (in_all / connections).max(2)
}

/// A read buffer for messages of `bytes`. As in most servers, a message does not quite fill it.
pub fn buffer(bytes: usize) -> Vec<u8> {
    vec![1; bytes + 512]
}

/// The client's and the server's end of `count` connections, all non-blocking.
pub fn connections(count: u64) -> impl Iterator<Item = (TcpStream, TcpStream)> {
    rlimit::increase_nofile_limit(u64::MAX).expect("cannot raise the limit on descriptors");
    let listener = TcpListener::bind("127.0.0.1:0").expect("cannot listen");
    let connect = move || {
        let client = TcpStream::connect(listener.local_addr()?)?;
        let (server, _) = listener.accept()?;
        for end in [&client, &server] {
            end.set_nodelay(true)?;
            end.set_nonblocking(true)?;
        }
        // A reset leaves no port in TIME_WAIT to slow the next contender.
        socket2::SockRef::from(&client).set_linger(Some(Duration::ZERO))?;
        std::io::Result::Ok((client, server))
    };
    (0..count).map(move |_| connect().expect("cannot connect"))
}

pub fn echo<R: Sockets, const BYTES: usize>(p: Params) -> Outcome {
    // Connecting blocks, so it is done before there is a runtime to hold up.
    let with_buffers = |(client, server)| [client, server].map(|end| (end, buffer(BYTES)));
    let connections = Vec::from_iter(connections(p.size).map(with_buffers));
    R::start(p.procs).run(async move {
        let mut clients = Vec::new();
        for [(client, request), (server, reply)] in connections {
            R::spawn_detached(serve::<R>(R::adopt(server), reply));
            clients.push((R::adopt(client), request));
            R::yield_now().await;
        }

        let trips = trips_per_lap(p.size, BYTES);
        let mut laps = Laps::new(p.size * trips);
        while laps.another() {
            let start = |(mut stream, mut buf): (R::Stream, Vec<u8>)| {
                R::spawn(async move {
                    let echoed = call::<R>(&mut stream, &mut buf, BYTES, trips).await;
                    (echoed, (stream, buf))
                })
            };
            let mut sum = 0;
            for task in clients.drain(..).map(start).collect::<Vec<_>>() {
                let (echoed, client) = task.await;
                sum += echoed;
                clients.push(client);
            }
            laps.finish(sum);
        }
        laps.outcome()
    })
}

async fn serve<R: Sockets>(mut stream: R::Stream, mut buf: Vec<u8>) {
    while let Ok(len @ 1..) = R::read(&mut stream, &mut buf).await {
        let written = R::write_all(&mut stream, &buf[..len]).await;
        written.expect("cannot reply");
    }
}

/// Makes `trips` round trips, and returns the bytes that came back.
async fn call<R: Sockets>(stream: &mut R::Stream, buf: &mut [u8], bytes: usize, trips: u64) -> u64 {
    let mut echoed = 0;
    for trip in 1..=trips {
        let written = R::write_all(stream, &buf[..bytes]).await;
        written.expect("cannot send");
        while echoed < trip * bytes as u64 {
            let len = R::read(stream, buf).await.expect("cannot receive");
            assert!(len > 0, "the server hung up");
            echoed += len as u64;
        }
    }
    echoed
}
