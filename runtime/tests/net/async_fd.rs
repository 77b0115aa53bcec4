use std::future::poll_fn;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};

use futures::FutureExt;
use gmp::io::unix::AsyncFd;
use gmp::io::{Interest, Ready};

use crate::fixtures::{pattern, run, spawn_waiting};

fn pipe() -> io::Result<(AsyncFd<PipeReader>, AsyncFd<PipeWriter>)> {
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&reader, true)?;
    rustix::io::ioctl_fionbio(&writer, true)?;
    let writer = AsyncFd::with_interest(writer, Interest::WRITABLE)?;
    Ok((AsyncFd::new(reader)?, writer))
}

#[test]
fn a_pipe_carries_more_than_it_holds() {
    run(|| async {
        let (mut reader, writer) = pipe()?;
        let writing = spawn_waiting(async move {
            let mut left = &pattern(1 << 20)[..];
            while !left.is_empty() {
                let write = writer.async_io(Interest::WRITABLE, |mut pipe| pipe.write(left));
                left = &left[write.await.unwrap()..];
            }
        });
        let writing = writing.await;
        let mut read = Vec::new();
        loop {
            let mut guard = reader.readable_mut().await?;
            if let Ok(ended) = guard.try_io(|pipe| pipe.get_mut().read_to_end(&mut read)) {
                ended?;
                break;
            }
        }
        writing.await.unwrap();
        assert!(read == pattern(1 << 20));
        Ok(())
    });
}

#[test]
fn readiness_lasts_until_it_is_cleared_but_a_close_lasts_for_ever() {
    run(|| async {
        let (reader, writer) = pipe()?;
        writer.get_ref().write_all(b"x")?;
        reader.readable().await?.retain_ready();
        let mut guard = poll_fn(|cx| reader.poll_read_ready(cx)).await?;
        assert_eq!(guard.ready(), Ready::READABLE);
        guard.clear_ready_matching(Ready::WRITABLE);
        let read = reader.try_io(Interest::READABLE, |mut pipe| pipe.read(&mut [0]));
        assert_eq!(read?, 1);
        guard.clear_ready();
        assert!(reader.readable().now_or_never().is_none());

        drop(writer);
        reader.readable().await?.clear_ready();
        assert!(reader.readable().await?.ready().is_read_closed());
        Ok(())
    });
}

#[test]
fn a_descriptor_can_be_taken_out_and_watched_again() {
    run(|| async {
        let (reader, writer) = pipe()?;
        let reader = AsyncFd::new(reader.into_inner())?;
        let early = reader.try_io(Interest::READABLE, |_| Ok(())).unwrap_err();
        assert_eq!(early.kind(), ErrorKind::WouldBlock);
        writer.get_ref().write_all(b"x")?;
        assert!(reader.readable().await?.ready().is_readable());
        Ok(())
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_cannot_be_polled_comes_back_with_the_error() {
    run(|| async {
        let refusal = AsyncFd::try_new(tempfile::tempfile()?).unwrap_err();
        let (mut file, error) = refusal.into_parts();
        assert_eq!(error.kind(), ErrorKind::PermissionDenied);
        file.write_all(b"still open")
    });
}

#[test]
fn giving_up_a_descriptor_does_not_deafen_the_next_owner_of_its_number() {
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::os::unix::net::UnixStream;

    async fn heard(mut peer: UnixStream, stale: impl Sized, wait: impl Future<Output = bool>) {
        drop(stale);
        peer.write_all(b"x").unwrap();
        assert!(wait.await);
    }

    /// An `AsyncFd` that has lost its descriptor, and a new connection under the same number.
    fn reuse_number() -> io::Result<(AsyncFd<OwnedFd>, UnixStream, UnixStream)> {
        let mut stale = AsyncFd::new(OwnedFd::from(io::pipe()?.0))?;
        let mut number = std::mem::replace(stale.get_mut(), io::pipe()?.0.into());
        let (ours, peer) = UnixStream::pair()?;
        rustix::io::dup2(ours, &mut number)?;
        assert_ne!(number.as_raw_fd(), stale.as_raw_fd());
        Ok((stale, number.into(), peer))
    }

    run(|| async {
        let (stale, ours, peer) = reuse_number()?;
        let socket = gmp::net::UnixStream::from_std(ours)?;
        heard(peer, stale, async { socket.readable().await.is_ok() }).await;

        let (stale, ours, peer) = reuse_number()?;
        let other = AsyncFd::new(ours)?;
        heard(peer, stale, async { other.readable().await.is_ok() }).await;
        Ok(())
    });
}

#[test]
fn waiting_on_a_descriptor_that_was_swapped_in_is_an_error() {
    run(|| async {
        let (mut reader, _writer) = pipe()?;
        let _watched = std::mem::replace(reader.get_mut(), io::pipe()?.0);
        let errors = [
            reader.readable().await.map(drop),
            poll_fn(|cx| reader.poll_read_ready(cx)).await.map(drop),
            reader.try_io(Interest::READABLE, |_| Ok(())),
            reader.async_io(Interest::READABLE, |_| Ok(())).await,
            reader.try_io_mut(Interest::READABLE, |_| Ok(())),
            reader.async_io_mut(Interest::READABLE, |_| Ok(())).await,
        ];
        for error in errors.map(Result::unwrap_err) {
            assert!(error.to_string().contains("was replaced"), "{error}");
        }
        Ok(())
    });
}
