//! The values inside a channel.
//!
//! One ring grows on demand up to a block's size, and a backlog beyond it goes in a list of further
//! blocks, each freed when it has been read. So nothing is allocated before it is needed, memory
//! comes back after a burst, and no push copies more than a block while it holds the lock.

use std::collections::{LinkedList, VecDeque};

/// The most that a drained channel keeps: enough for 1,024 values of two words.
const BLOCK_BYTES: usize = 16 * 1024;

#[repr(C)] // Hot fields first.
pub(in super::super) struct Queue<T> {
    len: usize,
    /// The oldest values. Empty only if `backlog` is.
    head: VecDeque<T>,
    backlog: LinkedList<VecDeque<T>>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            len: 0,
            head: VecDeque::new(),
            backlog: LinkedList::new(),
        }
    }
}

impl<T> Queue<T> {
    /// Values in a block. A power of two, so that a doubling ring lands on it.
    const BLOCK: usize = match BLOCK_BYTES.checked_div(size_of::<T>()) {
        None => usize::MAX,
        Some(..4) => 4,
        Some(fit) => 1 << fit.ilog2(),
    };

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn push(&mut self, value: T) {
        if self.backlog.is_empty() && self.head.len() < self.head.capacity() {
            self.head.push_back(value);
        } else {
            self.grow_and_push(value);
        }
        self.len += 1;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        let value = self.head.pop_front()?;
        self.len -= 1;
        if self.head.is_empty() && self.len > 0 {
            self.next_block();
        }
        Some(value)
    }

    /// Moves `count` of the values to `buffer`, and returns `count`.
    pub fn pop_many(&mut self, buffer: &mut Vec<T>, count: usize) -> usize {
        buffer.reserve(count);
        buffer.extend((0..count).map_while(|_| self.pop()));
        count
    }

    #[inline(never)]
    fn grow_and_push(&mut self, value: T) {
        match self.backlog.back_mut() {
            None if self.head.len() < Self::BLOCK => self.head.push_back(value),
            Some(last) if last.len() < Self::BLOCK => last.push_back(value),
            _ => {
                let mut block = VecDeque::with_capacity(Self::BLOCK);
                block.push_back(value);
                self.backlog.push_back(block);
            }
        }
    }

    #[cold]
    fn next_block(&mut self) {
        self.head = self.backlog.pop_front().unwrap_or_default();
    }
}
