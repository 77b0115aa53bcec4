//! The order of one shard's timers: a timing wheel that is exact to the nanosecond.
//!
//! A heap costs `log n` cache misses a timer, and a classic wheel rounds deadlines to its tick.
//! This is the radix heap between the two. Read a deadline as 11 digits of 6 bits. A timer's level
//! is the highest digit in which it differs from the `cursor`, and its slot is its own digit there,
//! so the buckets, taken level by level and slot by slot, are in order of time. When the first
//! bucket's earliest deadline comes, the cursor moves to that deadline and the bucket is dealt out
//! to lower levels. A timer moves at most once a level, and one that is cancelled early never.
//!
//! Buckets are arrays, not linked lists, so that dealing one out overlaps its cache misses. Each
//! timer is told its [`Place`] whenever it moves, which makes removal a `swap_remove`. A large
//! bucket is dealt out over many calls, so that no call takes long however many timers there are.

use std::mem;

/// A time, in nanoseconds from an origin that the whole process shares.
pub(crate) type Tick = u64;

/// The time that no clock reaches.
pub(crate) const NEVER: Tick = Tick::MAX;

const DIGIT_BITS: u32 = 6;
const SLOTS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = Tick::BITS.div_ceil(DIGIT_BITS) as usize;

/// The bucket number of [`Wheel::due`].
const DUE: usize = LEVELS * SLOTS;

/// The capacity that an emptied bucket keeps, so that steady traffic does not allocate.
const KEPT: usize = 16;

/// The most capacity given back at once: a mebibyte, which takes the system some 100 µs to unmap.
const MOST_TRIMMED: usize = 1 << 16;

/// How many timers one call deals out of a bucket: some tens of microseconds of work.
const HAND: usize = 1024;

/// Where a timer is: its bucket, and its index there. The top bit is always clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place(pub(crate) u64);

impl Place {
    const BUCKET_BITS: u32 = 16;

    fn new(bucket: usize, index: usize) -> Self {
        Self((index as u64) << Self::BUCKET_BITS | bucket as u64)
    }

    fn bucket(self) -> usize {
        (self.0 % (1 << Self::BUCKET_BITS)) as usize
    }

    fn index(self) -> usize {
        (self.0 >> Self::BUCKET_BITS) as usize
    }
}

/// A timer that remembers where the wheel has put it.
pub(crate) trait Placed {
    fn moved_to(&self, place: Place);

    /// Says that it is among the next thousand or so to be popped.
    fn is_near(&self);
}

/// Timers, in order of deadline.
#[derive(Debug)]
pub(crate) struct Wheel<T> {
    /// No later than any deadline in `levels`, nor than the latest `now` given to `pop`.
    cursor: Tick,
    /// Bit `n` says that level `n` holds a timer.
    occupied: u32,
    /// Allocated on first use: most programs need two or three.
    levels: [Option<Box<Level<T>>>; LEVELS],
    /// A bucket that the cursor has entered, and that still holds timers. Nothing pops meanwhile.
    dealing: Option<usize>,
    /// Timers whose deadline is the cursor, the first to be armed last.
    due: Vec<(Tick, T)>,
}

#[derive(Debug)]
struct Level<T> {
    /// Bit `n` says that bucket `n` holds a timer.
    occupied: u64,
    buckets: [Bucket<T>; SLOTS],
}

#[derive(Debug)]
struct Bucket<T> {
    /// The least deadline put here since the bucket was last empty. That timer may have left.
    floor: Tick,
    timers: Vec<(Tick, T)>,
}

impl<T> Level<T> {
    #[cold]
    fn new() -> Box<Self> {
        let buckets = std::array::from_fn(|_| Bucket {
            floor: NEVER,
            timers: Vec::new(),
        });
        Box::new(Self {
            occupied: 0,
            buckets,
        })
    }
}

impl<T: Placed> Wheel<T> {
    pub(crate) fn new() -> Self {
        Self {
            cursor: 0,
            occupied: 0,
            levels: [const { None }; LEVELS],
            dealing: None,
            due: Vec::new(),
        }
    }

    /// Adds a timer. A deadline before that of a timer already popped counts as equal to it.
    #[inline]
    pub(crate) fn insert(&mut self, deadline: Tick, timer: T) {
        let deadline = deadline.max(self.cursor);
        let digit = ((deadline ^ self.cursor) | 1).ilog2() / DIGIT_BITS;
        let slot = (deadline >> (digit * DIGIT_BITS)) as usize % SLOTS;
        let level = self.levels[digit as usize].get_or_insert_with(Level::new);
        self.occupied |= 1 << digit;
        level.occupied |= 1 << slot;
        let bucket = &mut level.buckets[slot];
        bucket.floor = bucket.floor.min(deadline);
        let number = digit as usize * SLOTS + slot;
        timer.moved_to(Place::new(number, bucket.timers.len()));
        bucket.timers.push((deadline, timer));
    }

    /// Takes out the timer that was last told `place`.
    #[inline]
    pub(crate) fn remove(&mut self, place: Place) -> T {
        let number = place.bucket();
        let timers = match number {
            DUE => &mut self.due,
            _ => &mut self.bucket(number).timers,
        };
        let (_, timer) = timers.swap_remove(place.index());
        if let Some((_, moved)) = timers.get(place.index()) {
            moved.moved_to(place);
        }
        trim(timers);
        if timers.is_empty() && number != DUE {
            self.mark_empty(number);
        }
        timer
    }

    /// Takes out the earliest timer, if its deadline is `now` or before.
    ///
    /// It also gives `None` after a step of a long search. The floor is then `now` or before.
    pub(crate) fn pop(&mut self, now: Tick) -> Option<T> {
        while self.floor() <= now {
            if self.dealing.is_none()
                && let Some((_, timer)) = self.due.pop()
            {
                trim(&mut self.due);
                return Some(timer);
            }
            let number = self.dealing.or_else(|| self.first_bucket())?;
            self.deal_out(number);
            if self.dealing.is_some() {
                break;
            }
        }
        None
    }

    /// Every timer, in no order.
    pub(crate) fn into_timers(self) -> impl Iterator<Item = T> {
        let levels = self.levels.into_iter().flatten();
        // Through the heap, or the iterator would carry whole levels on the stack.
        let waiting = levels
            .flat_map(|level| Vec::from(level.buckets))
            .flat_map(|bucket| bucket.timers);
        self.due.into_iter().chain(waiting).map(|(_, timer)| timer)
    }

    /// A time before which nothing is due. Cancelled timers may leave it too early.
    pub(crate) fn floor(&mut self) -> Tick {
        if self.dealing.is_some() || !self.due.is_empty() {
            return self.cursor;
        }
        let first = self.first_bucket();
        first.map_or(NEVER, |first| self.bucket(first).floor)
    }

    /// Raises [`floor`](Self::floor) to the earliest deadline, by reading a whole bucket.
    pub(crate) fn tighten(&mut self) {
        if let (None, Some(first)) = (self.dealing, self.first_bucket()) {
            let bucket = self.bucket(first);
            let deadlines = bucket.timers.iter().map(|(deadline, _)| *deadline);
            bucket.floor = deadlines.fold(NEVER, Tick::min);
        }
    }

    /// Moves the cursor to the floor of the earliest bucket, and takes a hand of timers from it.
    fn deal_out(&mut self, number: usize) {
        let bucket = self.bucket(number);
        let mut timers = mem::take(&mut bucket.timers);
        self.cursor = bucket.floor;
        if self.dealing.is_none() && timers.len() <= HAND {
            timers.iter().for_each(|(_, timer)| timer.is_near());
        }
        let first_due = self.due.len();
        for (deadline, timer) in timers.drain(timers.len().saturating_sub(HAND)..) {
            if deadline == self.cursor {
                self.due.push((deadline, timer));
            } else {
                // It now shares this level's digit with the cursor, so it goes to a lower one.
                self.insert(deadline, timer);
            }
        }
        self.due[first_due..].reverse();
        for (index, (_, timer)) in self.due.iter().enumerate().skip(first_due) {
            timer.moved_to(Place::new(DUE, index));
        }
        self.dealing = Some(number);
        if timers.is_empty() {
            self.mark_empty(number);
        }
        trim(&mut timers);
        self.bucket(number).timers = timers;
    }

    fn first_bucket(&self) -> Option<usize> {
        let digit = self.occupied.trailing_zeros() as usize;
        let level = self.levels.get(digit)?.as_ref()?;
        Some(digit * SLOTS + level.occupied.trailing_zeros() as usize)
    }

    #[inline]
    fn mark_empty(&mut self, number: usize) {
        self.dealing.take_if(|dealing| *dealing == number);
        let level = self.level(number);
        level.buckets[number % SLOTS].floor = NEVER;
        level.occupied &= !(1 << (number % SLOTS));
        if level.occupied == 0 {
            self.occupied &= !(1 << (number / SLOTS));
        }
    }

    #[inline]
    fn bucket(&mut self, number: usize) -> &mut Bucket<T> {
        &mut self.level(number).buckets[number % SLOTS]
    }

    #[inline]
    fn level(&mut self, bucket: usize) -> &mut Level<T> {
        let level = self.levels[bucket / SLOTS].as_mut();
        level.expect("a level that has held a timer is allocated")
    }
}

/// Gives back part of an array that is three quarters empty.
#[inline]
fn trim<T>(timers: &mut Vec<T>) {
    if timers.capacity() > KEPT && timers.len() < timers.capacity() / 4 {
        let least = KEPT.max(timers.capacity().saturating_sub(MOST_TRIMMED));
        timers.shrink_to(least.max(timers.len() * 2));
    }
}
