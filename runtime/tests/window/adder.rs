use std::cell::RefCell;
use std::sync::Arc;
use std::thread;

use gmp::window::Adder;

use crate::race;

#[test]
fn eight_threads_lose_no_increment() {
    let adder = Adder::new();
    race(8, |_| (0..100_000).for_each(|_| adder.increment()));
    assert_eq!(adder.sum(), 800_000);
    adder.reset();
    assert_eq!(adder.sum(), 0);
}

#[test]
fn amounts_may_be_negative() {
    let adder = Adder::new();
    adder.add(5);
    adder.add(-7);
    assert_eq!(adder.sum(), -2);
    adder.decrement();
    assert_eq!(format!("{adder:?}"), "Adder(-3)");
}

#[test]
fn arithmetic_wraps_like_an_atomic() {
    let adder = Adder::new();
    adder.add(i64::MAX);
    adder.increment();
    assert_eq!(adder.sum(), i64::MIN);
}

#[test]
fn draining_beside_writers_loses_nothing() {
    let adder = Adder::new();
    let drained = race(6, |index| {
        let steps = (0..50_000).map(|_| match index {
            0 | 1 => adder.sum_then_reset(),
            _ => {
                adder.add(3);
                0
            }
        });
        steps.sum::<i64>()
    });
    assert_eq!(drained.iter().sum::<i64>() + adder.sum(), 4 * 50_000 * 3);
}

#[test]
fn a_thread_local_destructor_can_add() {
    struct AddsOnDrop(Arc<Adder>);
    impl Drop for AddsOnDrop {
        fn drop(&mut self) {
            (0..50_000).for_each(|_| self.0.increment());
        }
    }
    thread_local!(static LAST: RefCell<Option<AddsOnDrop>> = const { RefCell::new(None) });

    let adder = Arc::new(Adder::new());
    let threads = [(); 4].map(|()| {
        let last = AddsOnDrop(adder.clone());
        thread::spawn(move || LAST.set(Some(last)))
    });
    threads.into_iter().for_each(|t| t.join().unwrap());
    assert_eq!(adder.sum(), 200_000);
}
