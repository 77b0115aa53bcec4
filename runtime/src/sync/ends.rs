//! What a channel answers alike at either end.

/// Adds the shared methods to a handle that has a field `chan`.
macro_rules! either_end {
    () => {
        /// Closes the channel for every handle. Waiting and later sends get their values back, and
        /// what is queued can still be received. Closing twice does nothing.
        pub fn close(&self) {
            self.chan.close();
        }

        /// Whether the channel is closed. Values may still be queued.
        pub fn is_closed(&self) -> bool {
            self.chan.read(super::chan::State::is_closed)
        }

        /// How many values are in the buffer: Go's `len`. Never more than the capacity.
        pub fn len(&self) -> usize {
            self.chan.read(super::chan::State::len)
        }

        /// Whether [`len`](Self::len) is 0.
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// How much of the capacity is free now: neither filled nor reserved.
        pub fn capacity(&self) -> usize {
            self.chan.capacity()
        }

        /// The capacity that the channel was made with: Go's `cap`. It is `usize::MAX` if the
        /// channel is unbounded.
        pub fn max_capacity(&self) -> usize {
            self.chan.max_capacity()
        }

        /// Whether both handles belong to one channel.
        pub fn same_channel(&self, other: &Self) -> bool {
            std::sync::Arc::ptr_eq(&self.chan, &other.chan)
        }
    };
}

pub(super) use either_end;
