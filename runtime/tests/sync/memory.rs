//! What a channel allocates, counted on the test's own thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use gmp::sync::{channel, unbounded};

use crate::by_hand::waiting;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size() as isize);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Runs `body`, and returns the bytes that its result and its side effects still hold.
fn growth<R>(body: impl FnOnce() -> R) -> isize {
    let before = HELD.get();
    let _result = body();
    HELD.get() - before
}

#[test]
fn a_huge_capacity_allocates_nothing_up_front() {
    for capacity in [1 << 30, usize::MAX - 1, usize::MAX] {
        let bytes = growth(|| {
            let (tx, rx) = channel(capacity);
            tx.try_send(1_u64).unwrap();
            assert_eq!(tx.capacity(), capacity - 1);
            (tx, rx)
        });
        assert!(bytes < 512, "{bytes} bytes");
    }
}

#[test]
fn memory_comes_back_as_a_burst_is_received() {
    let (tx, rx) = unbounded();
    let burst = growth(|| (0..200_000_u64).for_each(|n| tx.send(n).unwrap()));
    assert!((1_600_000..1_700_000).contains(&burst), "{burst} bytes");
    let drain = |range| growth(|| Iterator::for_each(range, |n| assert_eq!(rx.try_recv(), Ok(n))));
    let half = burst + drain(0..100_000);
    assert!(half < 850_000, "{half} bytes");
    let left = half + drain(100_000..200_000);
    assert!(left <= 16 * 1024, "{left} bytes");
}

#[test]
fn memory_follows_the_waiters_that_are_left() {
    let (_tx, rx) = channel::<u8>(1);
    let crowd = growth(|| drop(Vec::from_iter((0..20_000).map(|_| waiting(rx.recv())))));
    assert!(crowd <= 8 * 1024, "{crowd} bytes");

    let _first_for_ever = waiting(rx.recv());
    let mut latest = waiting(rx.recv());
    let churn = growth(|| (0..20_000).for_each(|_| latest = waiting(rx.recv())));
    assert!(churn <= 1024, "{churn} bytes");
}
