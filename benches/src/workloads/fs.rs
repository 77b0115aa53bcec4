//! Files that are in the page cache, so that what is timed is the runtime and not the disk.

use std::io::Result;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncSeek, AsyncSeekExt, AsyncWrite, AsyncWriteExt};

use crate::runtimes::{Gmp, Tokio, sum};
use crate::{Contender, Laps, Metric, Outcome, Params, Runtime, Target, Workload, on_runtimes};

/// The length of a small file.
const SMALL: u64 = 1024;

/// Tasks that share the small files. More only make tokio start more threads, and slow it.
const READERS: usize = 64;

/// Reads or writes in a lap.
const CALLS: u64 = 64;

/// This family's workloads.
pub fn workloads() -> Vec<Workload> {
    let at_least = |times| Metric::time_per_op().target(Target::Times(times));
    let small_files = |name, about| {
        let workload = Workload::new(name, about, |p| p.size * SMALL);
        workload.sizes(&[10_000]).max_size(1_000_000)
    };
    let one_file = |name, about| {
        Workload::new(name, about, |p| p.size * CALLS)
            .sizes(&[100, 8192, 1 << 20])
            .max_size(1 << 24)
            .metric(at_least(1.0))
    };
    vec![
        small_files(
            "small-files",
            "Read {size} small files: std::fs in gmp's tasks against tokio::fs",
        )
        .metric(at_least(3.0))
        .contender(Contender::subject("gmp", |p| {
            read_files::<Gmp, _>(p, |path| async { std::fs::read(path) })
        }))
        .contenders(on_runtimes!(read_files_on_pool: Tokio))
        .contender(Contender::reference("bare-loop", read_files_bare).only_when(|p| p.procs == 1)),
        small_files(
            "small-files-pool",
            "Read {size} small files with each runtime's fs::read",
        )
        .metric(at_least(1.0))
        .contenders(on_runtimes!(read_files_on_pool: Gmp, Tokio)),
        one_file("file-read", "Read a file, {size} bytes at a time")
            .contenders(on_runtimes!(read_file: Gmp, Tokio)),
        one_file(
            "file-write",
            "Write a file, {size} bytes at a time, and flush at the end",
        )
        .contenders(on_runtimes!(write_file<false>: Gmp, Tokio)),
        one_file(
            "file-write-flush",
            "Write a file, {size} bytes at a time, and flush each write",
        )
        .contenders(on_runtimes!(write_file<true>: Gmp, Tokio)),
    ]
}

trait Files: Runtime {
    type File: AsyncRead + AsyncWrite + AsyncSeek + From<std::fs::File> + Unpin + Send;

    fn read(path: PathBuf) -> impl Future<Output = Result<Vec<u8>>> + Send + 'static;
}

impl Files for Gmp {
    type File = gmp::fs::File;

    fn read(path: PathBuf) -> impl Future<Output = Result<Vec<u8>>> + Send + 'static {
        gmp::fs::read(path)
    }
}

impl Files for Tokio {
    type File = tokio::fs::File;

    fn read(path: PathBuf) -> impl Future<Output = Result<Vec<u8>>> + Send + 'static {
        tokio::fs::read(path)
    }
}

fn read_files_on_pool<R: Files>(p: Params) -> Outcome {
    read_files::<R, _>(p, R::read)
}

fn write_small_files(count: u64) -> tempfile::TempDir {
    let dir = tempfile::tempdir().expect("a temporary directory");
    for name in 0..count {
        let written = std::fs::write(dir.path().join(name.to_string()), [7; SMALL as usize]);
        written.expect("a small file is written");
    }
    dir
}

/// What the system calls alone cost on one core.
fn read_files_bare(p: Params) -> Outcome {
    let dir = write_small_files(p.size);
    let read = |name: u64| std::fs::read(dir.path().join(name.to_string()));
    let length = |name| read(name).expect("a small file is read").len() as u64;
    let names = || (0..READERS as u64).flat_map(|first| (first..p.size).step_by(READERS));
    let mut laps = Laps::new(p.size);
    while laps.another() {
        laps.finish(names().map(length).sum());
    }
    laps.outcome()
}

fn read_files<R: Runtime, F>(p: Params, read: fn(PathBuf) -> F) -> Outcome
where
    F: Future<Output = Result<Vec<u8>>> + Send + 'static,
{
    let scratch = write_small_files(p.size);
    let dir: Arc<Path> = scratch.path().into();
    let reader = move |dir: Arc<Path>, first| async move {
        let mut bytes = 0;
        for name in (first as u64..p.size).step_by(READERS) {
            let contents = read(dir.join(name.to_string())).await;
            bytes += contents.expect("a small file is read").len() as u64;
        }
        bytes
    };
    R::start(p.procs).run(async move {
        let mut laps = Laps::new(p.size);
        while laps.another() {
            let readers = (0..READERS).map(|first| R::spawn(reader(dir.clone(), first)));
            laps.finish(sum(Vec::from_iter(readers)).await);
        }
        laps.outcome()
    })
}

/// A file of [`CALLS`] chunks, and one chunk.
async fn filled<R: Files>(p: Params) -> Result<(R::File, Vec<u8>)> {
    let mut file = R::File::from(tempfile::tempfile()?);
    let chunk = vec![7; p.size as usize];
    for _ in 0..CALLS {
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    Ok((file, chunk))
}

fn read_file<R: Files>(p: Params) -> Outcome {
    let outcome: Result<_> = R::start(p.procs).run(async move {
        let (mut file, mut chunk) = filled::<R>(p).await?;
        let mut laps = Laps::new(CALLS);
        while laps.another() {
            file.rewind().await?;
            let mut bytes = 0;
            for _ in 0..CALLS {
                bytes += file.read_exact(&mut chunk).await? as u64;
            }
            laps.finish(bytes);
        }
        Ok(laps.outcome())
    });
    outcome.expect("the file is read")
}

fn write_file<R: Files, const FLUSH_EACH: bool>(p: Params) -> Outcome {
    let outcome: Result<_> = R::start(p.procs).run(async move {
        let (mut file, chunk) = filled::<R>(p).await?;
        let mut laps = Laps::new(CALLS);
        while laps.another() {
            file.rewind().await?;
            for _ in 0..CALLS {
                file.write_all(&chunk).await?;
                if FLUSH_EACH {
                    file.flush().await?;
                }
            }
            file.flush().await?;
            laps.finish(file.stream_position().await?);
        }
        Ok(laps.outcome())
    });
    outcome.expect("the file is written")
}
