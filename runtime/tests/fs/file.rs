use std::io::{Cursor, IoSlice, SeekFrom};
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use gmp::fs::{self, File};
use gmp::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use gmp::task::consume_budget;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::watchdog;
use crate::{in_temp_dir, jam, one_blocking_thread};

#[test]
fn more_than_a_buffer_goes_out_and_comes_back() {
    in_temp_dir(async |dir| {
        let data: Vec<u8> = (0..=250).collect::<Vec<_>>().repeat(20_000);
        let mut file = File::create_new(dir.join("big")).await?;
        file.write_all(&data).await?;
        file.rewind().await?;
        let mut back = Vec::new();
        file.read_to_end(&mut back).await?;
        assert!(back == data);
        Ok(())
    });
}

#[test]
fn many_small_writes_keep_their_order() {
    in_temp_dir(async |dir| {
        let path = dir.join("numbers");
        let mut file = File::create(&path).await?;
        for number in 0..20_000 {
            file.write_u32(number).await?;
        }
        file.sync_data().await?;
        let expected = (0..20_000u32).flat_map(u32::to_be_bytes);
        assert!(std::fs::read(path)?.into_iter().eq(expected));
        Ok(())
    });
}

#[test]
fn a_vectored_write_is_cut_at_the_buffer_size() {
    in_temp_dir(async |dir| {
        let mut file = File::create(dir.join("parts")).await?;
        file.set_max_buf_size(5);
        let parts = ["abc", "", "def", "gh"].map(|part| IoSlice::new(part.as_bytes()));
        assert_eq!(file.write_vectored(&parts).await?, 5);
        file.set_max_buf_size(0);
        file.write_all(b"xyz").await?;
        file.shutdown().await?;
        assert_eq!(std::fs::read(dir.join("parts"))?, b"abcdexyz");
        Ok(())
    });
}

#[test]
fn options_append_and_truncate() {
    in_temp_dir(async |dir| {
        let path = dir.join("log");
        for line in ["one\n", "two\n"] {
            let mut log = File::options()
                .append(true)
                .create(true)
                .open(&path)
                .await?;
            log.write_all(line.as_bytes()).await?;
        }
        assert_eq!(fs::read_to_string(&path).await?, "one\ntwo\n");
        let mut options = File::options();
        let emptied = options.write(true).truncate(true).open(&path).await?;
        assert_eq!(emptied.metadata().await?.len(), 0);
        Ok(())
    });
}

#[test]
fn other_calls_come_after_the_writes_before_them() {
    in_temp_dir(async |dir| {
        let mut file = File::create_new(dir.join("file")).await?;
        file.write_all(b"abc").await?;
        assert_eq!(file.metadata().await?.len(), 3);

        file.write_all(b"def").await?;
        assert_eq!(file.try_clone().await?.stream_position().await?, 6);

        let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1000);
        file.write_all(b"ghi").await?;
        file.set_modified(long_ago).await?;
        assert_eq!(file.into_std().await.metadata()?.modified()?, long_ago);
        Ok(())
    });
}

#[test]
fn a_failed_write_is_returned_once_by_the_next_flush_or_sync() {
    in_temp_dir(async |dir| {
        fs::write(dir.join("read-only"), "").await?;
        let mut file = File::open(dir.join("read-only")).await?;
        file.write_all(b"x").await?;
        assert!(file.flush().await.is_err());
        file.write_all(b"x").await?;
        assert!(file.sync_all().await.is_err());
        file.write_all(b"x").await?;
        file.rewind().await?;
        assert!(file.write_all(b"x").await.is_err());
        file.flush().await
    });
}

#[test]
fn a_file_is_not_given_up_while_a_call_is_using_it() {
    watchdog(|| {
        one_blocking_thread().block_on(async {
            let mut file = File::from_std(tempfile::tempfile().unwrap());
            let gate = jam();
            assert!(file.set_len(1).now_or_never().is_none());
            file = file.try_into_std().unwrap_err();
            file.write_all(b"abc").await.unwrap();
            file = file.try_into_std().unwrap_err();
            gate.open();
            assert_eq!(file.into_std().await.metadata().unwrap().len(), 3);
        });
    });
}

#[test]
fn into_std_waits_for_a_call_whose_future_was_dropped() {
    watchdog(|| {
        one_blocking_thread().block_on(async {
            let (file, gate) = (File::from_std(tempfile::tempfile().unwrap()), jam());
            assert!(file.set_len(5).now_or_never().is_none());
            let mut std = Box::pin(file.into_std());
            assert!(futures::poll!(&mut std).is_pending());
            gate.open();
            assert_eq!(std.await.metadata().unwrap().len(), 5);
        });
    });
}

#[test]
fn waiting_on_a_file_spends_no_budget() {
    watchdog(|| {
        one_blocking_thread().block_on(async {
            let open = || File::from_std(tempfile::tempfile().unwrap());
            let ([mut reader, mut writer, mut seeker], gate) = ([open(), open(), open()], jam());
            seeker.write_all(b"x").await.unwrap();
            writer.set_max_buf_size(1);
            writer.write_all(b"x").await.unwrap();
            // A charge for any one of them would show before the 100 checks use the budget up.
            for _ in 0..100 {
                assert!(reader.read(&mut [0]).now_or_never().is_none());
                assert!(writer.write(b"y").now_or_never().is_none());
                assert!(seeker.rewind().now_or_never().is_none());
                assert!(consume_budget().now_or_never().is_some());
            }
            gate.open();
        });
    });
}

#[test]
fn a_read_on_a_stopped_runtime_fails_and_does_not_hang() {
    watchdog(|| {
        let handle = one_blocking_thread().handle().clone();
        let mut file = File::from_std(tempfile::tempfile().unwrap());
        let error = handle.block_on(file.read(&mut vec![0; 1 << 20]));
        assert!(error.unwrap_err().to_string().contains("shut down"));
    });
}

#[derive(Clone, Debug)]
enum Step {
    Write(Vec<u8>),
    Read(usize),
    /// A read that is polled once, and dropped if it has to wait.
    AbandonedRead(usize),
    Seek(SeekFrom),
    SetLen(u64),
}

fn steps() -> impl Strategy<Value = Step> {
    prop_oneof![
        vec(any::<u8>(), 1..20).prop_map(Step::Write),
        (0..20usize).prop_map(Step::Read),
        prop_oneof![1..20usize, Just(1 << 20)].prop_map(Step::AbandonedRead),
        (0..40u64).prop_map(|to| Step::Seek(SeekFrom::Start(to))),
        (-9..9i64).prop_map(|by| Step::Seek(SeekFrom::Current(by))),
        (-9..2i64).prop_map(|by| Step::Seek(SeekFrom::End(by))),
        (0..60u64).prop_map(Step::SetLen),
    ]
}

/// Does each step to a file and to a vector, and expects the same of both.
async fn compare(script: Vec<Step>) -> std::io::Result<()> {
    let mut file = File::from_std(tempfile::tempfile()?);
    let mut model = Cursor::new(Vec::new());
    for step in script {
        match step {
            Step::Write(bytes) => {
                file.write_all(&bytes).await?;
                model.write_all(&bytes).await?;
            }
            Step::Read(length) => {
                let (mut got, mut expected) = (Vec::new(), Vec::new());
                let length = length as u64;
                (&mut file).take(length).read_to_end(&mut got).await?;
                (&mut model).take(length).read_to_end(&mut expected).await?;
                assert_eq!(got, expected);
            }
            Step::AbandonedRead(length) => {
                let mut got = vec![0; length];
                if let Some(read) = file.read(&mut got).now_or_never() {
                    let mut expected = vec![0; read?];
                    model.read_exact(&mut expected).await?;
                    assert!(got.starts_with(&expected));
                }
            }
            Step::Seek(to) => assert_eq!(file.seek(to).await.ok(), model.seek(to).await.ok()),
            Step::SetLen(length) => {
                file.set_len(length).await?;
                model.get_mut().resize(length as usize, 0);
            }
        }
    }
    let mut file = File::from_std(file.into_std().await);
    assert_eq!(file.stream_position().await?, model.position());
    let mut contents = Vec::new();
    file.rewind().await?;
    file.read_to_end(&mut contents).await?;
    assert_eq!(&contents, model.get_ref());
    Ok(())
}

#[test]
fn any_mix_of_calls_and_cancelled_reads_behaves_like_a_vector() {
    watchdog(|| {
        let mut runner = TestRunner::new(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::with_cases(100)
        });
        let check = |script| Ok(gmp::block_on(compare(script))?);
        runner.run(&vec(steps(), 1..30), check).unwrap();
    });
}
