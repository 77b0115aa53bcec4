//! Files that have no cursor, and can block for ever.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixDatagram, UnixStream};

use futures::FutureExt;
use gmp::fs::File;
use gmp::io::{AsyncReadExt, AsyncWriteExt};

use crate::in_temp_dir;

fn file_of(end: impl Into<OwnedFd>) -> File {
    File::from(end.into())
}

#[test]
fn dropping_a_full_pipe_neither_hangs_nor_loses_data() {
    in_temp_dir(async |_| {
        let (mut reader, writer) = std::io::pipe()?;
        file_of(writer).write_all(&vec![7; 1 << 20]).await?;
        assert_eq!(reader.read_to_end(&mut Vec::new())?, 1 << 20);
        Ok(())
    });
}

#[test]
fn a_waiting_read_holds_up_no_write_and_loses_no_input() {
    in_temp_dir(async |_| {
        let (ours, mut theirs) = UnixStream::pair()?;
        let mut file = file_of(ours);
        assert!(file.read(&mut [0; 64]).now_or_never().is_none());
        file.write_all(b"?").await?;
        theirs.read_exact(&mut [0])?;
        theirs.write_all(b"ab")?;
        assert_eq!([file.read_u8().await?, file.read_u8().await?], *b"ab");
        Ok(())
    });
}

#[test]
fn each_write_stays_one_message() {
    in_temp_dir(async |_| {
        let (ours, theirs) = UnixDatagram::pair()?;
        let mut file = file_of(ours);
        for length in 1..=5 {
            file.write_all(&vec![0; length]).await?;
        }
        for length in 1..=5 {
            assert_eq!(theirs.recv(&mut [0; 64])?, length);
        }
        Ok(())
    });
}

#[test]
fn into_std_waits_for_a_read_that_was_given_up() {
    in_temp_dir(async |_| {
        let (reader, mut writer) = std::io::pipe()?;
        let mut file = file_of(reader);
        assert!(file.read(&mut [0]).now_or_never().is_none());
        let mut std = Box::pin(file.into_std());
        assert!(futures::poll!(&mut std).is_pending());
        writer.write_all(b"ab")?;
        drop(writer);
        assert_eq!(std::io::read_to_string(std.await)?, "b");
        Ok(())
    });
}
