//! Bytes over loopback, between sockets that the scene itself has bound.

use std::sync::Arc;

use gmp::io::{AsyncReadExt, AsyncWriteExt};
use gmp::net::{TcpListener, TcpStream, UdpSocket};
use gmp::task::JoinSet;

use super::spawn;
use crate::actor::{Actor, Cut, Outcome};
use crate::ledger::tracked;
use crate::verdict::ensure;

const LOOPBACK: ([u8; 4], u16) = ([127, 0, 0, 1], 0);

/// Echoes over a few connections at once, with a task for each direction.
pub async fn tcp(actor: &mut Actor) -> Outcome {
    let listener = TcpListener::bind(std::net::SocketAddr::from(LOOPBACK)).await?;
    let address = listener.local_addr()?;
    let mut connections = JoinSet::new();
    for _ in 0..actor.size(8) {
        let (client, (server, _)) = gmp::try_join!(TcpStream::connect(address), listener.accept())?;
        for stream in [&client, &server] {
            stream.set_nodelay(true)?;
            // Leaves no port in TIME_WAIT, of which a long run would make too many.
            stream.set_zero_linger()?;
        }
        connections.spawn(tracked(echo(actor.fork(), client, server)));
    }
    let mut transfers = 0;
    while let Some(echoed) = connections.join_next().await {
        transfers += echoed??;
    }
    Ok(transfers)
}

async fn echo(mut actor: Actor, client: TcpStream, mut server: TcpStream) -> Outcome {
    let (chunks, size) = (actor.size(16), actor.size(1 << 17));
    let chunk = move |number: usize| vec![number as u8 + 1; size];
    let echoer = spawn(async move {
        let (mut input, mut output) = server.split();
        gmp::io::copy(&mut input, &mut output).await
    });
    let (mut input, mut output) = client.into_split();
    let writer = spawn(async move {
        for number in 0..chunks {
            output.write_all(&chunk(number)).await?;
            actor.dawdle().await;
        }
        Ok::<_, Cut>(output)
    });
    let mut echoed = vec![0; size];
    for number in 0..chunks {
        input.read_exact(&mut echoed).await?;
        ensure(echoed == chunk(number), "bytes come back as they were sent");
    }
    let _output = writer.await??;
    // It is waiting to read, so its socket closes under a registered waker.
    echoer.abort();
    Ok(2 * chunks)
}

/// One datagram at a time, which loopback does not drop.
pub async fn udp(actor: &mut Actor) -> Outcome {
    let bind = || UdpSocket::bind(std::net::SocketAddr::from(LOOPBACK));
    // Each side keeps both open, so nothing is sent to a port that has been given up.
    let pair = Arc::new((bind().await?, bind().await?));
    pair.0.connect(pair.1.local_addr()?).await?;
    pair.1.connect(pair.0.local_addr()?).await?;
    let trips = actor.size(32);
    let far = pair.clone();
    let mut mirror = JoinSet::new();
    mirror.spawn(tracked(async move {
        let mut datagram = [0];
        for _ in 0..trips {
            far.1.recv(&mut datagram).await?;
            far.1.send(&datagram).await?;
        }
        Ok::<_, Cut>(())
    }));
    for trip in 0..trips as u8 {
        let mut datagram = [0];
        pair.0.send(&[trip]).await?;
        pair.0.recv(&mut datagram).await?;
        ensure(datagram == [trip], "a datagram comes back as it was sent");
    }
    mirror.join_next().await.ok_or("the set ran out")???;
    Ok(2 * trips)
}
