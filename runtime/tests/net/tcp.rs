use std::future::poll_fn;
use std::io::{ErrorKind, IoSlice, IoSliceMut};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use gmp::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt, Interest, ReadBuf};
use gmp::net::{TcpListener, TcpSocket, TcpStream};

use crate::fixtures::{ANY_PORT, echo, pattern, run, spawn_waiting, tcp_pair};

/// A port that refuses connections, and that nobody else can take while the socket lives.
fn refusing_port() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(ANY_PORT.parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

#[test]
fn both_ends_agree_on_addresses_over_ipv4_and_ipv6() {
    run(|| async {
        // Containers often have no IPv6.
        let ipv6 = std::net::TcpListener::bind("[::1]:0").map(|_| "[::1]:0");
        for address in [ANY_PORT].into_iter().chain(ipv6) {
            let listener = TcpListener::bind(address).await?;
            let client = TcpStream::connect(listener.local_addr()?).await?;
            let (server, peer) = poll_fn(|cx| listener.poll_accept(cx)).await?;
            assert_eq!(peer, client.local_addr()?);
            assert_eq!(server.local_addr()?, client.peer_addr()?);
            assert_eq!(peer.is_ipv4(), address == ANY_PORT);
        }
        Ok(())
    });
}

#[test]
fn more_than_the_buffers_hold_arrives_intact_in_both_directions() {
    run(|| async {
        let (mut client, server) = tcp_pair().await;
        client.set_send_buffer_size(64 << 10)?;
        gmp::spawn(echo(server));
        let (sent, mut echoed) = (pattern(8 << 20), Vec::new());
        let (mut reader, mut writer) = client.split();
        let write = async {
            writer.write_all(&sent).await?;
            writer.shutdown().await
        };
        gmp::try_join!(write, reader.read_to_end(&mut echoed))?;
        assert!(echoed == sent);
        Ok(())
    });
}

#[test]
fn many_connections_each_get_their_own_replies() {
    run(|| async {
        let mut clients = Vec::new();
        for id in 0..100_u32 {
            let (mut client, server) = tcp_pair().await;
            gmp::spawn(echo(server));
            clients.push(gmp::spawn(async move {
                for message in id * 100..id * 100 + 30 {
                    client.write_u32(message).await.unwrap();
                    assert_eq!(client.read_u32().await.unwrap(), message);
                }
            }));
        }
        futures::future::try_join_all(clients).await.unwrap();
        Ok(())
    });
}

#[test]
fn shutting_down_the_write_half_ends_one_direction_only() {
    run(|| async {
        let (mut client, mut server) = tcp_pair().await;
        client.write_all(b"request").await?;
        client.shutdown().await?;
        let mut text = String::new();
        server.read_to_string(&mut text).await?;
        assert!(server.ready(Interest::READABLE).await?.is_readable());
        server.write_all(b", response").await?;
        drop(server);
        client.read_to_string(&mut text).await?;
        assert_eq!(text, "request, response");
        client.shutdown().await
    });
}

#[test]
fn dropping_an_owned_write_half_ends_the_stream_unless_it_is_forgotten_or_reunited() {
    run(|| async {
        let (client, mut server) = tcp_pair().await;
        let (reader, writer) = client.into_split();
        let (other_reader, other_writer) = tcp_pair().await.0.into_split();
        let mismatch = reader.reunite(other_writer).unwrap_err();
        other_reader.reunite(mismatch.1).unwrap();

        let (reader, mut writer) = writer.reunite(mismatch.0).unwrap().into_split();
        writer.write_u8(1).await?;
        drop(writer);
        assert_eq!(server.read_to_end(&mut Vec::new()).await?, 1);
        assert_eq!(reader.peer_addr()?, server.local_addr()?);

        let (reader, writer) = server.into_split();
        writer.forget();
        reader.as_ref().writable().await?;
        assert_eq!(reader.as_ref().try_write(b"open")?, 4);
        Ok(())
    });
}

#[test]
fn vectored_transfers_keep_their_order() {
    run(|| async {
        let (mut client, server) = tcp_pair().await;
        assert!(client.is_write_vectored());
        let parts = [&b"ab"[..], b"", b"cde"].map(IoSlice::new);
        assert_eq!(client.write_vectored(&parts).await?, 5);

        let (mut head, mut tail) = ([0; 3], [0; 2]);
        server.readable().await?;
        let mut bufs = [IoSliceMut::new(&mut head), IoSliceMut::new(&mut tail)];
        assert_eq!(server.try_read_vectored(&mut bufs)?, 5);
        assert_eq!((&head, &tail), (b"abc", b"de"));

        // More slices than one system call takes.
        let many = [IoSlice::new(b"x"); 5000];
        assert!(client.write_vectored(&many).await? > 0);
        assert!(client.try_write_vectored(&many)? > 0);
        Ok(())
    });
}

#[test]
fn peeking_leaves_the_data_to_be_read() {
    run(|| async {
        let (mut client, mut server) = tcp_pair().await;
        client.write_all(b"abc").await?;
        let mut buf = [0; 8];
        assert_eq!(server.peek(&mut buf).await?, 3);
        let (mut reader, _) = server.split();
        let mut peeked = ReadBuf::new(&mut buf);
        poll_fn(|cx| reader.poll_peek(cx, &mut peeked)).await?;
        assert_eq!(peeked.filled(), b"abc");
        let mut read = b">".to_vec();
        reader.try_read_buf(&mut read)?;
        assert_eq!(read, b">abc");
        Ok(())
    });
}

#[test]
fn try_methods_refuse_until_the_socket_is_ready_again() {
    run(|| async {
        let (client, server) = tcp_pair().await;
        let refusal = server.try_read(&mut [0]).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::WouldBlock);
        assert!(server.readable().now_or_never().is_none());

        let mut written = 0;
        while let Ok(len) = client.try_write(&[0; 64 << 10]) {
            written += len;
        }
        let drain = gmp::spawn(async move { { server }.read_to_end(&mut Vec::new()).await });
        poll_fn(|cx| client.poll_write_ready(cx)).await?;
        drop(client);
        assert_eq!(drain.await.unwrap()?, written);
        Ok(())
    });
}

#[test]
fn a_closure_that_claims_to_block_cannot_lose_the_end_of_the_stream() {
    run(|| async {
        let (client, mut server) = tcp_pair().await;
        drop(client);
        server.readable().await?;
        let blocked = server.try_io::<()>(Interest::READABLE, || Err(ErrorKind::WouldBlock.into()));
        assert!(blocked.is_err());
        assert_eq!(server.read(&mut [0]).await?, 0);
        Ok(())
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_that_stops_at_urgent_data_does_not_strand_the_rest() {
    run(|| async {
        let (mut client, mut server) = tcp_pair().await;
        client.set_nodelay(true)?;
        client.write_all(b"before").await?;
        socket2::SockRef::from(&client).send_out_of_band(b"!")?;
        client.write_all(b"after").await?;
        assert!(server.ready(Interest::PRIORITY).await?.is_priority());
        let mut read = Vec::with_capacity(64);
        while read != b"beforeafter" {
            assert!(server.read_buf(&mut read).await? > 0);
        }
        Ok(())
    });
}

#[test]
fn every_task_that_accepts_on_one_listener_gets_a_connection() {
    run(|| async {
        let listener = Arc::new(TcpListener::bind(ANY_PORT).await?);
        let (mut acceptors, mut clients) = (Vec::new(), Vec::new());
        for _ in 0..9 {
            let listener = Arc::clone(&listener);
            acceptors.push(spawn_waiting(async move { listener.accept().await }).await);
        }
        let cancelled = acceptors.remove(3);
        cancelled.abort();
        assert!(cancelled.await.unwrap_err().is_cancelled());
        for _ in &acceptors {
            clients.push(TcpStream::connect(listener.local_addr()?).await?);
        }
        for acceptor in acceptors {
            acceptor.await.unwrap()?;
        }
        Ok(())
    });
}

#[test]
fn a_refusal_is_an_error_and_the_next_address_is_tried() {
    run(|| async {
        let (_held, refusing) = refusing_port();
        let refused = TcpStream::connect(refusing).await.unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::ConnectionRefused);

        let listener = TcpListener::bind(ANY_PORT).await?;
        let stream = TcpStream::connect(&[refusing, listener.local_addr()?][..]).await?;
        assert_eq!(stream.peer_addr()?, listener.local_addr()?);

        let taken = TcpListener::bind(listener.local_addr()?).await.unwrap_err();
        assert_eq!(taken.kind(), ErrorKind::AddrInUse);
        Ok(())
    });
}

#[test]
fn a_reset_fails_a_waiting_reader_and_a_waiting_writer() {
    run(|| async {
        let (mut client, server) = tcp_pair().await;
        let reader = spawn_waiting(async move { client.read(&mut [0]).await }).await;
        server.set_zero_linger()?;
        drop(server);
        let reset = reader.await.unwrap().unwrap_err();
        assert_eq!(reset.kind(), ErrorKind::ConnectionReset);

        let (mut client, server) = tcp_pair().await;
        let writer = spawn_waiting(async move { client.write_all(&vec![0; 64 << 20]).await }).await;
        drop(server);
        let kind = writer.await.unwrap().unwrap_err().kind();
        assert!([ErrorKind::ConnectionReset, ErrorKind::BrokenPipe].contains(&kind));
        Ok(())
    });
}

#[test]
fn options_reach_the_kernel_and_survive_connecting() {
    run(|| async {
        let server = TcpSocket::new_v4()?;
        server.set_reuseaddr(true)?;
        assert!(server.reuseaddr()?);
        server.bind(ANY_PORT.parse().unwrap())?;
        let listener = server.listen(u32::MAX)?;
        listener.set_ttl(33)?;
        assert_eq!(listener.ttl()?, 33);

        let client = TcpSocket::new_v4()?;
        client.set_nodelay(true)?;
        client.set_keepalive(true)?;
        client.set_linger(Some(Duration::from_secs(2)))?;
        client.set_recv_buffer_size(40_000)?;
        let client = client.connect(listener.local_addr()?).await?;
        assert!(client.nodelay()? && client.keepalive()?);
        assert_eq!(client.linger()?, Some(Duration::from_secs(2)));
        assert!((40_000..=80_000).contains(&client.recv_buffer_size()?));
        Ok(())
    });
}

#[test]
fn a_blocking_socket_from_std_never_blocks_and_converts_back_with_its_data() {
    run(|| async {
        let blocking = std::net::TcpListener::bind(ANY_PORT)?;
        // Each duplicate gets the same number, so it registers only if the last one deregistered.
        drop(TcpListener::from_std(blocking.try_clone()?)?);
        let listener = TcpListener::from_std(blocking.try_clone()?)?;
        let mut client =
            TcpStream::try_from(std::net::TcpStream::connect(listener.local_addr()?)?)?;
        let (mut server, _) = listener.accept().await?;
        assert!(listener.accept().now_or_never().is_none());

        server.write_all(b"ab").await?;
        assert_eq!(client.read_u8().await?, b'a');
        let mut client = TcpStream::from_std(client.into_std()?)?;
        assert_eq!(client.read_u8().await?, b'b');
        assert!(client.read_u8().now_or_never().is_none());
        Ok(())
    });
}
