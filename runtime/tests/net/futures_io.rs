use futures::io::{AsyncReadExt, AsyncWriteExt};

use crate::fixtures::{echo, pattern, run, tcp_pair};

#[test]
fn streams_and_halves_have_the_futures_io_traits() {
    run(|| async {
        let (mut client, server) = tcp_pair().await;
        gmp::spawn(echo(server));
        client.write_all(b"ab").await?;
        let (mut a, mut b) = ([0], [0]);
        let mut bufs = [&mut a, &mut b].map(|buf| std::io::IoSliceMut::new(buf));
        assert_eq!(client.read_vectored(&mut bufs).await?, 2);
        assert_eq!([a, b], [*b"a", *b"b"]);

        let (mut reader, mut writer) = client.into_split();
        let (sent, mut echoed) = (pattern(1 << 20), Vec::new());
        let write = async {
            writer.write_all(&sent).await?;
            writer.close().await
        };
        gmp::try_join!(write, reader.read_to_end(&mut echoed))?;
        assert!(echoed == sent);
        Ok(())
    });
}
