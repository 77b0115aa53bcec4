//! How one thread sleeps until another has something for it.

use std::time::{Duration, Instant};

use crate::primitives::{Condvar, MODEL, Mutex};

/// Holds one message until its one reader takes it. A second message replaces the first.
pub(crate) struct Bell<T> {
    message: Mutex<Option<T>>,
    rung: Condvar,
}

impl<T> Default for Bell<T> {
    fn default() -> Self {
        let (message, rung) = (Mutex::new(None), Condvar::default());
        Self { message, rung }
    }
}

impl<T> Bell<T> {
    pub(crate) fn ring(&self, message: T) {
        *self.message.lock() = Some(message);
        self.rung.notify_one();
    }

    pub(crate) fn wait(&self) -> T {
        self.wait_for(None).expect("there was no limit")
    }

    /// Takes the message, unless `limit` passes first. Under loom it never does.
    pub(crate) fn wait_for(&self, limit: Option<Duration>) -> Option<T> {
        let limit = limit.filter(|_| !MODEL);
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        let mut message = self.message.lock();
        while message.is_none() {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                break;
            }
            message = self.rung.wait_for(message, left);
        }
        message.take()
    }
}
