//! A chat room: each line that somebody types goes to everybody else, until Ctrl-C.
//!
//! ```text
//! cargo run --release --example chat_server -- [HOST:PORT]
//! nc 127.0.0.1 7001
//! ```
//!
//! Memory is bounded whatever a member does. Lines have a maximum length, and one who reads too
//! slowly misses messages, is told so, and holds up nobody.

use std::process::ExitCode;
use std::sync::Arc;

use gmp::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter};
use gmp::net::tcp::{ReadHalf, WriteHalf};
use gmp::net::{TcpListener, TcpStream};
use gmp::sync::broadcast::{self, error::RecvError};

const MAX_LINE_BYTES: usize = 4096;
const MAX_NAME_CHARS: usize = 32;
/// How many messages a member may fall behind by.
const BACKLOG: usize = 1024;

#[derive(Clone)]
struct Message {
    author: u64,
    line: Arc<str>,
}

/// A place in the room. Dropping it announces the departure, however the connection ended.
struct Member {
    id: u64,
    name: String,
    room: broadcast::Sender<Message>,
}

impl Member {
    fn post(&self, line: String) {
        let (author, line) = (self.id, line.into());
        // It fails only if nobody is there to read it.
        let _ = self.room.send(Message { author, line });
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.post(format!("* {} has left\n", self.name));
    }
}

#[gmp::main]
async fn main() -> ExitCode {
    let address = std::env::args().nth(1);
    let address = address.as_deref().unwrap_or("127.0.0.1:7001");
    let stopped = gmp::select! {
        pressed = gmp::signal::ctrl_c() => pressed,
        failed = host(address) => failed,
    };
    stopped.map_or_else(
        |error| {
            eprintln!("chat_server: cannot serve {address}: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

async fn host(address: &str) -> io::Result<()> {
    let listener = TcpListener::bind(address).await?;
    println!("listening on {}", listener.local_addr()?);
    let room = broadcast::Sender::new(BACKLOG);
    for id in 0.. {
        let accepted = listener.accept().await;
        let Ok((stream, peer)) = accepted.inspect_err(|error| eprintln!("cannot accept: {error}"))
        else {
            continue;
        };
        let visit = visit(stream, id, room.clone());
        gmp::spawn(async move {
            visit
                .await
                .inspect_err(|error| eprintln!("{peer}: {error}"))
        });
    }
    Ok(())
}

async fn visit(mut stream: TcpStream, id: u64, room: broadcast::Sender<Message>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (reader, mut writer) = stream.split();
    let mut reader = BufReader::new(reader);

    let name = loop {
        writer.write_all(b"* What is your name?\n").await?;
        match read_line(&mut reader).await? {
            None => return Ok(()),
            Some(name) if name.is_empty() => {}
            Some(name) => break name.chars().take(MAX_NAME_CHARS).collect::<String>(),
        }
    };
    let inbox = room.subscribe();
    let member = Member { id, name, room };
    member.post(format!("* {} has joined\n", member.name));
    let welcome = format!("* Welcome, {}\n", member.name);
    writer.write_all(welcome.as_bytes()).await?;

    // Each side is a loop of its own, so neither is ever cancelled in the middle of a line.
    gmp::select! {
        left = speak(&member, reader) => left,
        failed = listen(&member, inbox, BufWriter::new(writer)) => failed,
    }
}

async fn speak(member: &Member, mut reader: BufReader<ReadHalf<'_>>) -> io::Result<()> {
    while let Some(text) = read_line(&mut reader).await? {
        if !text.is_empty() {
            member.post(format!("{}: {text}\n", member.name));
        }
        // A pasted page arrives in one read. Let the others pass it on as it is posted.
        gmp::task::yield_now().await;
    }
    Ok(())
}

async fn listen(
    member: &Member,
    mut inbox: broadcast::Receiver<Message>,
    mut writer: BufWriter<WriteHalf<'_>>,
) -> io::Result<()> {
    loop {
        match inbox.recv().await {
            Ok(message) if message.author == member.id => {}
            Ok(message) => writer.write_all(message.line.as_bytes()).await?,
            Err(RecvError::Lagged(missed)) => {
                let notice = format!("* You missed {missed} messages\n");
                writer.write_all(notice.as_bytes()).await?;
            }
            Err(RecvError::Closed) => return Ok(()),
        }
        if inbox.is_empty() {
            writer.flush().await?;
        }
    }
}

/// The next line, trimmed, and without the control characters that would act on others' terminals.
/// One that is too long comes in pieces.
async fn read_line(reader: &mut BufReader<ReadHalf<'_>>) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    let mut limited = reader.take(MAX_LINE_BYTES as u64);
    if limited.read_until(b'\n', &mut line).await? == 0 {
        return Ok(None);
    }
    let text = String::from_utf8_lossy(&line).replace(char::is_control, " ");
    Ok(Some(text.trim().to_owned()))
}
