//! Sends back whatever it receives, with a task per connection, until Ctrl-C.
//!
//! ```text
//! cargo run --release --example echo_server -- [HOST:PORT]
//! nc 127.0.0.1 7000
//! ```

use std::process::ExitCode;

use gmp::io;
use gmp::net::{TcpListener, TcpStream};

#[gmp::main]
async fn main() -> ExitCode {
    let address = std::env::args().nth(1);
    let address = address.as_deref().unwrap_or("127.0.0.1:7000");
    let ended = gmp::select! {
        pressed = gmp::signal::ctrl_c() => pressed,
        failed = serve(address) => failed,
    };
    if let Err(error) = ended {
        eprintln!("echo_server: cannot serve {address}: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn serve(address: &str) -> io::Result<()> {
    let listener = TcpListener::bind(address).await?;
    println!("listening on {}", listener.local_addr()?);
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                gmp::spawn(async move {
                    if let Err(error) = echo(stream).await {
                        eprintln!("{peer}: {error}");
                    }
                });
            }
            // Usually a lack of descriptors, which passes. `accept` paces its own retries.
            Err(error) => eprintln!("cannot accept: {error}"),
        }
    }
}

async fn echo(mut stream: TcpStream) -> io::Result<u64> {
    stream.set_nodelay(true)?;
    let (mut reader, mut writer) = stream.split();
    io::copy(&mut reader, &mut writer).await
}
