//! Faults made on purpose, to show that each check can fail.

use std::future::pending;
use std::hint::black_box;
use std::mem::forget;

use crate::actor::{Actor, Outcome};
use crate::ledger::{Token, tracked};
use crate::scenes;
use crate::verdict::Check;

pub async fn plant(check: Check, actor: &mut Actor) -> Outcome {
    match check {
        Check::Leaked => forget(tracked(async {})),
        Check::DroppedTwice => drop(Token::new().forge()),
        // The receivers see the plan, and mishandle a message.
        Check::Lost | Check::Duplicated => loop {
            scenes::channels::crowd(actor).await?;
        },
        Check::Wrong => {
            let task = gmp::spawn(pending::<()>());
            task.abort();
            task.await?;
        }
        Check::Panic => drop(gmp::spawn(async { panic!("planted") }).await),
        Check::Hang => pending().await,
        Check::Threads => drop(std::thread::spawn(|| {
            loop {
                std::thread::park();
            }
        })),
        Check::Descriptors => forget(std::fs::File::open(std::env::current_exe()?)?),
        Check::Memory => forget(black_box(vec![1_u8; 1 << 20])),
    }
    Ok(0)
}
