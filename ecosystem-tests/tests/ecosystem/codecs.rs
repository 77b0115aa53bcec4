//! tokio-util's codecs on gmp's sockets.

use bytes::Bytes;
use futures::{SinkExt, StreamExt, TryStreamExt};
use gmp::net::TcpStream;
use tokio_util::codec::{Framed, FramedRead, FramedWrite, LengthDelimitedCodec, LinesCodec};

use crate::{listen, run};

#[test]
fn frames_of_any_size_come_back_whole() {
    run(async || {
        let (listener, address) = listen().await;
        gmp::spawn(async move {
            let (stream, _) = listener.accept().await.unwrap();
            let (replies, frames) = Framed::new(stream, LengthDelimitedCodec::new()).split();
            frames.map_ok(Bytes::from).forward(replies).await.unwrap();
        });

        let stream = TcpStream::connect(address).await.unwrap();
        let mut framed = Framed::new(stream, LengthDelimitedCodec::new());
        for size in [0, 1, 8191, 2 << 20] {
            let frame = Bytes::from(vec![size as u8; size]);
            framed.send(frame.clone()).await.unwrap();
            assert!(framed.next().await.unwrap().unwrap() == frame);
        }
    });
}

#[test]
fn lines_arrive_in_order_until_the_write_half_is_dropped() {
    run(async || {
        let (listener, address) = listen().await;
        let (_unread, writer) = TcpStream::connect(address).await.unwrap().into_split();
        let lines = || (0..1000).map(|n| format!("line {n}"));
        let writer = FramedWrite::new(writer, LinesCodec::new());
        gmp::spawn(futures::stream::iter(lines().map(Ok)).forward(writer));

        let (stream, _) = listener.accept().await.unwrap();
        let read = FramedRead::new(stream, LinesCodec::new());
        assert_eq!(
            read.try_collect::<Vec<_>>().await.unwrap(),
            Vec::from_iter(lines())
        );
    });
}
