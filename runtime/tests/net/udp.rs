use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use gmp::io::ReadBuf;
use gmp::net::UdpSocket;

use crate::fixtures::{ANY_PORT, run, spawn_waiting};

async fn connected_pair() -> io::Result<(UdpSocket, UdpSocket)> {
    let one = UdpSocket::bind(ANY_PORT).await?;
    let other = UdpSocket::bind(ANY_PORT).await?;
    one.connect(other.local_addr()?).await?;
    other.connect(one.local_addr()?).await?;
    Ok((one, other))
}

#[test]
fn every_way_to_send_and_receive_keeps_datagrams_apart() {
    run(|| async {
        let (sender, receiver) = connected_pair().await?;
        let (from, to) = (sender.local_addr()?, sender.peer_addr()?);
        sender.try_send(b"1")?;
        sender.try_send_to(b"22", to)?;
        sender.send(b"").await?;
        sender.send_to(b"4444", to).await?;
        poll_fn(|cx| sender.poll_send(cx, b"5")).await?;
        poll_fn(|cx| sender.poll_send_to(cx, b"6", to)).await?;

        let mut buf = [0; 3];
        assert_eq!(receiver.peek_sender().await?, from);
        assert_eq!(receiver.peek(&mut buf).await?, 1);
        assert_eq!(receiver.try_peek_from(&mut buf)?, (1, from));
        assert_eq!(receiver.try_recv(&mut buf)?, 1);
        assert_eq!(receiver.recv_from(&mut buf).await?, (2, from));
        assert_eq!(receiver.recv(&mut buf).await?, 0);
        let mut cut = ReadBuf::new(&mut buf);
        let sender = poll_fn(|cx| receiver.poll_recv_from(cx, &mut cut)).await?;
        assert_eq!((cut.filled(), sender), (&b"444"[..], from));
        let mut grown = Vec::with_capacity(8);
        receiver.recv_buf(&mut grown).await?;
        assert_eq!(receiver.recv_buf_from(&mut grown).await?, (1, from));
        assert_eq!(grown, b"56");
        let drained = receiver.try_recv_from(&mut buf).unwrap_err();
        assert_eq!(drained.kind(), ErrorKind::WouldBlock);
        Ok(())
    });
}

#[test]
fn tasks_that_share_a_socket_each_receive_one_datagram() {
    run(|| async {
        let (sender, receiver) = connected_pair().await?;
        let (receiver, mut tasks) = (Arc::new(receiver), Vec::new());
        for _ in 0..20 {
            let receiver = Arc::clone(&receiver);
            tasks.push(spawn_waiting(async move { receiver.recv(&mut [0; 32]).await }).await);
        }
        for len in 0..20 {
            sender.send(&[0; 20][..len]).await?;
        }
        let mut lengths = Vec::new();
        for task in tasks {
            lengths.push(task.await.unwrap()?);
        }
        lengths.sort_unstable();
        assert!(lengths.into_iter().eq(0..20));
        Ok(())
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_refusal_wakes_a_waiting_receiver_and_leaves_the_socket_usable() {
    run(|| async {
        let (socket, peer) = connected_pair().await?;
        // Keeps its port, but now refuses everybody except itself.
        peer.connect(peer.local_addr()?).await?;
        let socket = Arc::new(socket);
        let receiver = Arc::clone(&socket);
        let waiting = spawn_waiting(async move { receiver.recv(&mut [0]).await }).await;
        socket.send(b"?").await?;
        let refused = waiting.await.unwrap().unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::ConnectionRefused);

        peer.send_to(b"!", socket.local_addr()?).await?;
        assert_eq!(socket.recv(&mut [0]).await?, 1);
        Ok(())
    });
}

#[test]
fn sending_skips_addresses_of_the_other_family() {
    run(|| async {
        let (sender, receiver) = connected_pair().await?;
        let address = receiver.local_addr()?;
        let ipv6 = (std::net::Ipv6Addr::LOCALHOST, address.port()).into();
        sender.send_to(b"x", &[ipv6, address][..]).await?;
        assert_eq!(receiver.recv(&mut [0]).await?, 1);
        assert!(sender.send(&vec![0; 70_000]).await.is_err());
        Ok(())
    });
}

#[test]
fn options_reach_the_kernel() {
    run(|| async {
        let socket = UdpSocket::from_std(std::net::UdpSocket::bind(ANY_PORT)?)?;
        socket.set_broadcast(true)?;
        socket.set_ttl(9)?;
        socket.set_multicast_ttl_v4(5)?;
        socket.set_multicast_loop_v4(false)?;
        let socket = socket.into_std()?;
        assert!(socket.broadcast()? && !socket.multicast_loop_v4()?);
        assert_eq!((socket.ttl()?, socket.multicast_ttl_v4()?), (9, 5));
        Ok(())
    });
}
