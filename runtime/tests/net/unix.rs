use std::io::ErrorKind;
use std::net::Shutdown;
use std::sync::Arc;

use gmp::io::{AsyncReadExt, AsyncWriteExt};
use gmp::net::{UnixDatagram, UnixListener, UnixSocket, UnixStream};

use crate::fixtures::{pattern, run, spawn_waiting};

#[test]
fn a_stream_carries_data_to_its_end_and_names_its_peer() {
    run(|| async {
        let dir = tempfile::tempdir()?;
        let path = dir.path().join("socket");
        let listener = UnixListener::bind(&path)?;
        let client = UnixStream::connect_addr(&listener.local_addr()?).await?;
        let (mut server, peer) = listener.accept().await?;
        assert!(peer.is_unnamed());
        assert_eq!(client.peer_addr()?.as_pathname(), Some(&*path));

        let credentials = server.peer_cred()?;
        assert_eq!(credentials.uid(), rustix::process::geteuid().as_raw());
        assert_eq!(credentials.gid(), rustix::process::getegid().as_raw());
        #[cfg(target_os = "linux")]
        assert_eq!(credentials.pid(), Some(std::process::id() as i32));

        let (_reader, mut writer) = client.into_split();
        gmp::spawn(async move { writer.write_all(&pattern(2 << 20)).await });
        let mut read = Vec::new();
        server.read_to_end(&mut read).await?;
        assert!(read == pattern(2 << 20));
        Ok(())
    });
}

#[test]
fn bad_paths_and_wrong_kinds_are_errors() {
    run(|| async {
        let dir = tempfile::tempdir()?;
        let path = dir.path().join("socket");
        let missing = UnixStream::connect(&path).await.unwrap_err();
        assert_eq!(missing.kind(), ErrorKind::NotFound);
        let _listener = UnixListener::bind(&path)?;
        let taken = UnixListener::bind(&path).unwrap_err();
        assert_eq!(taken.kind(), ErrorKind::AddrInUse);

        let too_long = dir.path().join("x".repeat(200));
        for bad in [too_long, dir.path().join("a\0b"), "".into()] {
            let error = UnixListener::bind(&bad).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
            assert!(error.to_string().contains(&format!("{bad:?}")), "{error}");
        }
        assert!(UnixSocket::new_stream()?.datagram().is_err());
        assert!(UnixSocket::new_datagram()?.connect(&path).await.is_err());
        Ok(())
    });
}

#[test]
fn datagrams_name_their_sender_and_wait_for_a_slow_receiver() {
    run(|| async {
        let dir = tempfile::tempdir()?;
        let (to, from) = (dir.path().join("to"), dir.path().join("from"));
        let (receiver, sender) = (UnixDatagram::bind(&to)?, UnixDatagram::bind(&from)?);
        let mut buf = [0; 2];
        UnixDatagram::unbound()?.try_send_to(b"?", &to)?;
        assert!(receiver.recv_from(&mut buf).await?.1.is_unnamed());

        let sending = spawn_waiting(async move {
            for number in 0..1000_u16 {
                sender.send_to(&number.to_le_bytes(), &to).await.unwrap();
            }
        });
        let sending = sending.await;
        for number in 0..1000 {
            let (_, sender) = receiver.recv_from(&mut buf).await?;
            assert_eq!(u16::from_le_bytes(buf), number);
            assert_eq!(sender.as_pathname(), Some(&*from));
        }
        sending.await.unwrap();
        Ok(())
    });
}

#[test]
fn shutting_down_a_datagram_socket_ends_a_waiting_receive() {
    run(|| async {
        let (socket, _peer) = UnixDatagram::pair()?;
        let socket = Arc::new(socket);
        let receiver = Arc::clone(&socket);
        let waiting = spawn_waiting(async move { receiver.recv(&mut [0]).await }).await;
        socket.shutdown(Shutdown::Read)?;
        assert_eq!(waiting.await.unwrap()?, 0);
        assert_eq!(socket.recv_from(&mut [0]).await?.0, 0);
        Ok(())
    });
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::IoSlice;
    use std::mem::MaybeUninit;
    use std::os::fd::AsFd;
    use std::os::unix::fs::PermissionsExt;

    use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

    use super::*;

    #[test]
    fn a_leading_nul_is_an_abstract_name() {
        run(|| async {
            let dir = tempfile::tempdir()?;
            let name = format!("\0{}", dir.path().display());
            let listener = UnixListener::bind(&name)?;
            let client = UnixStream::connect_addr(&listener.local_addr()?).await?;
            let expected = Some(&name.as_bytes()[1..]);
            assert_eq!(client.peer_addr()?.as_abstract_name(), expected);

            let socket = UnixDatagram::bind(&name)?;
            socket.send_to(b"x", &name).await?;
            let (_, sender) = socket.recv_from(&mut [0]).await?;
            assert_eq!(sender.as_abstract_name(), expected);
            Ok(())
        });
    }

    #[test]
    fn connecting_waits_for_room_in_a_full_backlog() {
        run(|| async {
            let dir = tempfile::tempdir()?;
            let path = dir.path().join("socket");
            let socket = UnixSocket::new_stream()?;
            socket.set_permissions(PermissionsExt::from_mode(0o600))?;
            socket.bind(&path)?;
            assert_eq!(path.metadata()?.permissions().mode() & 0o777, 0o600);
            let listener = socket.listen(0)?;

            let _first = UnixStream::connect(&path).await?;
            let second = spawn_waiting(UnixStream::connect(path)).await;
            listener.accept().await?;
            second.await.unwrap().map(drop)
        });
    }

    #[test]
    fn a_read_that_stops_at_a_descriptor_does_not_strand_the_rest() {
        run(|| async {
            let (mut sender, mut receiver) = UnixStream::pair()?;
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            {
                let passed = [sender.as_fd()];
                let mut control = SendAncillaryBuffer::new(&mut space);
                control.push(SendAncillaryMessage::ScmRights(&passed));
                let data = [IoSlice::new(b"a")];
                sendmsg(&sender, &data, &mut control, SendFlags::empty())?;
            }
            sender.write_all(b"b").await?;
            let mut buf = [0; 2];
            receiver.read_exact(&mut buf).await?;
            assert_eq!(&buf, b"ab");
            Ok(())
        });
    }
}
