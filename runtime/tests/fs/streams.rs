//! The standard streams, each test in a program of its own.

use std::io::{BufRead, Write};

use futures::FutureExt;
use gmp::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::{as_program, output_of};

#[test]
fn input_is_copied_to_output_until_it_ends() {
    #[gmp::main]
    async fn main() {
        io::copy(&mut io::stdin(), &mut io::stdout()).await.unwrap();
    }
    let mut program = as_program(main);
    let (mut input, text) = (program.stdin.take().unwrap(), "naïve\n".repeat(100_000));
    let typed = text.clone();
    std::thread::spawn(move || input.write_all(typed.as_bytes()));
    assert!(output_of(program).0 == text);
}

#[test]
fn unflushed_output_survives_an_exit_and_keeps_its_order_across_handles() {
    // The default runtime is never shut down, so only the drops can save the output.
    let program = as_program(|| {
        gmp::block_on(async {
            for number in 0..500 {
                let text = format!("{number},");
                io::stdout().write_all(text.as_bytes()).await.unwrap();
            }
            io::stderr().write_all(b"no newline").await.unwrap();
        });
    });
    let numbers: String = (0..500).map(|number| format!("{number},")).collect();
    assert_eq!(output_of(program), (numbers, "no newline".to_owned()));
}

#[test]
fn a_waiting_read_does_not_delay_shutdown_or_exit() {
    let mut program = as_program(|| {
        let runtime = gmp::runtime::Runtime::new().unwrap();
        let mut input = io::stdin();
        let read = runtime.block_on(async { input.read_u8().now_or_never() });
        assert!(read.is_none());
        drop(runtime);
    });
    let _kept_open = program.stdin.take();
    assert_eq!(output_of(program).1, "");
}

#[test]
fn a_waiting_read_does_not_hold_a_paused_clock() {
    #[gmp::main]
    async fn main() {
        gmp::time::pause();
        let hour = std::time::Duration::from_secs(3600);
        let read = gmp::time::timeout(hour, io::stdin().read_u8()).await;
        assert!(read.is_err());
    }
    let mut program = as_program(main);
    let _kept_open = program.stdin.take();
    assert_eq!(output_of(program).1, "");
}

#[test]
fn input_that_an_abandoned_read_consumed_goes_to_the_next_handle() {
    #[gmp::main]
    async fn main() {
        for _ in 0..3 {
            assert!(io::stdin().read(&mut [0; 64]).now_or_never().is_none());
        }
        // Held to the end: a prompt must appear without a flush or a drop.
        let mut prompt = io::stderr();
        prompt.write_all(b"name?\n").await.unwrap();
        let line = BufReader::new(io::stdin()).lines().next_line().await;
        println!("{}", line.unwrap().unwrap());
    }
    let mut program = as_program(main);
    let errors = std::io::BufReader::new(program.stderr.as_mut().unwrap());
    assert_eq!(errors.lines().next().unwrap().unwrap(), "name?");
    let input = program.stdin.as_mut().unwrap();
    input.write_all(b"Ada\n").unwrap();
    assert_eq!(output_of(program).0, "Ada\n");
}
