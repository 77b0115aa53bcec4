//! What a task waits for ([`Interest`]) and what it then finds ([`Ready`]).

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// The kinds of operation that a task wants to perform on a socket. Never empty.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interest(Ready);

impl Interest {
    /// Reading, receiving or accepting. The end of the stream satisfies it too.
    pub const READABLE: Self = Self(Ready::READABLE);
    /// Writing or sending. A closed write half satisfies it too.
    pub const WRITABLE: Self = Self(Ready::WRITABLE);
    /// A pending error, such as one that `take_error` would return.
    pub const ERROR: Self = Self(Ready::ERROR);
    /// Urgent data, or another exceptional condition (`EPOLLPRI`).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const PRIORITY: Self = Self(Ready::URGENT);

    /// Whether this includes [`READABLE`](Self::READABLE).
    pub const fn is_readable(self) -> bool {
        self.0.intersects(Ready::READABLE)
    }

    /// Whether this includes [`WRITABLE`](Self::WRITABLE).
    pub const fn is_writable(self) -> bool {
        self.0.intersects(Ready::WRITABLE)
    }

    /// Whether this includes [`ERROR`](Self::ERROR).
    pub const fn is_error(self) -> bool {
        self.0.intersects(Ready::ERROR)
    }

    /// Whether this includes [`PRIORITY`](Self::PRIORITY).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const fn is_priority(self) -> bool {
        self.0.intersects(Ready::URGENT)
    }

    /// Both interests: `|` for constants.
    #[must_use = "this returns a new value"]
    pub const fn add(self, other: Self) -> Self {
        Self(self.0.union(other.0))
    }

    /// This interest without `other`, or `None` if nothing is left.
    #[must_use = "this returns a new value"]
    pub fn remove(self, other: Self) -> Option<Self> {
        let left = self.0 - other.0;
        (!left.is_empty()).then_some(Self(left))
    }

    /// The states that end a wait for this interest.
    #[inline]
    pub(crate) const fn satisfied_by(self) -> Ready {
        let mut states = self.0;
        if self.0.intersects(Ready::READABLE.union(Ready::URGENT)) {
            states = states.union(Ready::READ_CLOSED);
        }
        if self.is_writable() {
            states = states.union(Ready::WRITE_CLOSED);
        }
        states
    }
}

impl BitOr for Interest {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.add(other)
    }
}

impl BitOrAssign for Interest {
    fn bitor_assign(&mut self, other: Self) {
        *self = self.add(other);
    }
}

impl fmt::Debug for Interest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The operations that a socket was last known to be ready for.
///
/// It is a hint: the operation may still fail with [`WouldBlock`](std::io::ErrorKind::WouldBlock).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ready(u8);

impl Ready {
    /// Ready for nothing.
    pub const EMPTY: Self = Self(0);
    /// There is something to read.
    pub const READABLE: Self = Self(1);
    /// There is room to write.
    pub const WRITABLE: Self = Self(1 << 1);
    /// Nothing more will arrive. What has arrived can still be read.
    pub const READ_CLOSED: Self = Self(1 << 2);
    /// Nothing more can be written.
    pub const WRITE_CLOSED: Self = Self(1 << 3);
    /// There is urgent data, or another exceptional condition.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const PRIORITY: Self = Self::URGENT;
    /// An error is pending.
    pub const ERROR: Self = Self(1 << 5);
    /// Every state.
    pub const ALL: Self = Self((1 << 6) - 1);

    /// `PRIORITY`, on every platform.
    pub(crate) const URGENT: Self = Self(1 << 4);
    pub(crate) const CLOSED: Self = Self::READ_CLOSED.union(Self::WRITE_CLOSED);

    /// Whether no state is set.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether a read may succeed, if only to report the end of the stream.
    pub const fn is_readable(self) -> bool {
        self.intersects(Interest::READABLE.satisfied_by())
    }

    /// Whether a write may finish at once, if only with an error.
    pub const fn is_writable(self) -> bool {
        self.intersects(Interest::WRITABLE.satisfied_by())
    }

    /// Whether this includes [`READ_CLOSED`](Self::READ_CLOSED).
    pub const fn is_read_closed(self) -> bool {
        self.intersects(Self::READ_CLOSED)
    }

    /// Whether this includes [`WRITE_CLOSED`](Self::WRITE_CLOSED).
    pub const fn is_write_closed(self) -> bool {
        self.intersects(Self::WRITE_CLOSED)
    }

    /// Whether this includes [`PRIORITY`](Self::PRIORITY).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const fn is_priority(self) -> bool {
        self.intersects(Self::URGENT)
    }

    /// Whether this includes [`ERROR`](Self::ERROR).
    pub const fn is_error(self) -> bool {
        self.intersects(Self::ERROR)
    }

    pub(crate) const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) const fn bits(self) -> usize {
        self.0 as usize
    }

    /// The states in the low bits of `word`.
    pub(crate) const fn from_bits(word: usize) -> Self {
        Self(word as u8 & Self::ALL.0)
    }
}

impl BitOr for Ready {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitOrAssign for Ready {
    fn bitor_assign(&mut self, other: Self) {
        *self = self.union(other);
    }
}

impl BitAnd for Ready {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Ready {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl fmt::Debug for Ready {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [(Ready, &str); 6] = [
            (Ready::READABLE, "READABLE"),
            (Ready::WRITABLE, "WRITABLE"),
            (Ready::READ_CLOSED, "READ_CLOSED"),
            (Ready::WRITE_CLOSED, "WRITE_CLOSED"),
            (Ready::URGENT, "PRIORITY"),
            (Ready::ERROR, "ERROR"),
        ];
        let set = NAMES.iter().filter(|(state, _)| self.intersects(*state));
        let mut names = set.map(|(_, name)| name);
        f.write_str(names.next().unwrap_or(&"EMPTY"))?;
        names.try_for_each(|name| write!(f, " | {name}"))
    }
}
