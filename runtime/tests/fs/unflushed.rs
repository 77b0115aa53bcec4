//! What becomes of writes that nobody flushes.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};

use futures::FutureExt;
use gmp::fs::File;
use gmp::io::AsyncWriteExt;
use tempfile::NamedTempFile;

use crate::support::{Gate, watchdog};
use crate::{in_temp_dir, jam, one_blocking_thread};

fn scratch() -> (NamedTempFile, File) {
    let named = NamedTempFile::new().unwrap();
    let file = File::from_std(named.reopen().unwrap());
    (named, file)
}

#[test]
fn the_data_is_in_the_file_as_soon_as_it_is_dropped() {
    in_temp_dir(async |dir| {
        for round in 0..200 {
            let path = dir.join(round.to_string());
            let mut file = File::create(&path).await?;
            for _ in 0..round {
                file.write_all(b"x").await?;
            }
            drop(file);
            assert_eq!(std::fs::metadata(path)?.len(), round);
        }
        Ok(())
    });
}

#[test]
fn a_drop_does_not_wait_for_a_busy_pool() {
    watchdog(|| {
        one_blocking_thread().block_on(async {
            let ((named, mut file), gate) = (scratch(), jam());
            file.write_all(b"kept").await.unwrap();
            drop(file);
            assert_eq!(std::fs::read(named).unwrap(), b"kept");
            gate.open();
        });
    });
}

#[cfg(unix)]
#[test]
fn a_drop_closes_the_file_although_its_job_is_still_queued() {
    use rustix::fs::{FlockOperation::NonBlockingLockExclusive, flock};

    // A child that another test is starting would share the lock for a moment.
    crate::output_of(crate::as_program(|| {
        one_blocking_thread().block_on(async {
            let ((named, mut file), gate) = (scratch(), jam());
            flock(&file, NonBlockingLockExclusive).unwrap();
            file.write_all(b"kept").await.unwrap();
            assert!(flock(&named, NonBlockingLockExclusive).is_err());
            drop(file);
            flock(&named, NonBlockingLockExclusive).unwrap();
            gate.open();
        });
    }));
}

#[test]
fn a_task_that_shutdown_cancels_loses_no_write() {
    watchdog(|| {
        let (runtime, (named, mut file)) = (one_blocking_thread(), scratch());
        let (wrote, written) = std::sync::mpsc::channel();
        runtime.spawn(async move {
            file.write_all(b"kept").await.unwrap();
            wrote.send(()).unwrap();
            pending::<()>().await;
        });
        written.recv().unwrap();
        drop(runtime);
        assert_eq!(std::fs::read(named).unwrap(), b"kept");
    });
}

#[test]
fn a_write_after_shutdown_still_reaches_the_file() {
    watchdog(|| {
        let (named, mut file) = scratch();
        let handle = one_blocking_thread().handle().clone();
        handle.block_on(file.write_all(b"kept")).unwrap();
        assert_eq!(std::fs::read(named).unwrap(), b"kept");
    });
}

#[test]
fn a_waker_may_drop_the_file_and_panic() {
    struct Hostile(Mutex<Option<File>>, Gate);
    impl Wake for Hostile {
        fn wake(self: Arc<Self>) {
            drop(self.0.lock().unwrap().take());
            self.1.open();
            panic!("a hostile waker");
        }
    }

    watchdog(|| {
        one_blocking_thread().block_on(async {
            let ((named, mut file), gate) = (scratch(), jam());
            let hostile = Arc::new(Hostile(Mutex::default(), Gate::default()));
            let waker = Waker::from(hostile.clone());
            file.write_all(b"kept").await.unwrap();
            let flushed = Box::pin(file.flush()).poll_unpin(&mut Context::from_waker(&waker));
            assert!(flushed.is_pending());
            *hostile.0.lock().unwrap() = Some(file);
            gate.open();
            hostile.1.pass();
            assert_eq!(std::fs::read(named).unwrap(), b"kept");
        });
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_failure_that_nobody_can_be_told_of_is_printed() {
    #[gmp::main]
    async fn main() {
        let mut full = File::create("/dev/full").await.unwrap();
        full.write_all(b"lost").await.unwrap();
    }
    let (_, errors) = crate::output_of(crate::as_program(main));
    assert!(errors.contains("dropped unflushed is lost: No space left"));
}
