//! Counting what is made, dropped and done.
//!
//! ORDERING: all Relaxed. Anything stronger would order the runtime's threads for it, and could
//! hide its races from the hardware and from ThreadSanitizer.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize};

use crate::verdict::{Check, fail};

/// How many live tokens have each number. Tokens point to nothing, so a second drop is harmless.
static LIVE: [AtomicI32; 1 << 14] = [const { AtomicI32::new(0) }; 1 << 14];
static NEXT: AtomicUsize = AtomicUsize::new(0);

/// Carried by a future, a closure, an output or a message, which must be dropped exactly once.
pub struct Token(usize);

impl Token {
    pub fn new() -> Self {
        let number = NEXT.fetch_add(1, Relaxed) % LIVE.len();
        LIVE[number].fetch_add(1, Relaxed);
        Self(number)
    }

    /// What a bitwise copy would be.
    pub fn forge(&self) -> Self {
        Self(self.0)
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        // If another token shares the number, whichever is dropped last finds the shortfall.
        if LIVE[self.0].fetch_sub(1, Relaxed) <= 0 {
            fail(Check::DroppedTwice, "a value was dropped a second time");
        }
    }
}

/// Gives `future` a token, whether or not it is ever polled.
pub fn tracked<F: Future>(future: F) -> impl Future<Output = F::Output> {
    let token = Token::new();
    async move {
        let _token = token;
        future.await
    }
}

/// Says how many tokens are alive, if any are.
pub fn outstanding() -> Option<String> {
    let live: i32 = LIVE.iter().map(|count| count.load(Relaxed)).sum();
    (live != 0).then(|| format!("{live} futures or values have not been dropped"))
}

pub struct Count(AtomicU64);

impl Count {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn add(&self, more: u64) {
        self.0.fetch_add(more, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

pub struct Totals {
    /// Spawns, yields, wakes, aborts, messages, timers, socket transfers, jobs and stalls, of the
    /// scenes that were played to their end.
    pub operations: Count,
    pub handoffs: Count,
    /// Times that the system would not give a thread or a descriptor.
    pub refusals: Count,
}

pub static TOTALS: Totals = Totals {
    operations: Count::new(),
    handoffs: Count::new(),
    refusals: Count::new(),
};
