//! Futures of awkward sizes and alignments.

use std::marker::PhantomPinned;
use std::pin::Pin;
use std::sync::{Mutex, mpsc};
use std::task::{Context, Poll};
use std::thread;

use gmp::runtime::Builder;

use crate::support::{Gate, on_each_runtime, watchdog};

#[test]
fn a_future_far_larger_than_a_stack_is_run_cancelled_and_joined_in_its_cell() {
    const HUGE: usize = 1 << 20;

    struct Huge(Option<Gate>, [u8; HUGE]);

    impl Future for Huge {
        type Output = u8;

        fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<u8> {
            let Some(gate) = &self.0 else {
                return Poll::Pending;
            };
            gate.pass();
            Poll::Ready(self.1[HUGE - 1])
        }
    }

    let body = || {
        let mut small_stacks = Builder::new();
        let rt = small_stacks.thread_stack_size(HUGE / 4).build().unwrap();
        let gate = Gate::default();
        let spawn = |gate| rt.spawn(Huge(gate, [7; HUGE]));
        let (joined, aborted, left) = (spawn(Some(gate.clone())), spawn(None), spawn(None));
        drop(spawn(Some(gate.clone())));
        gate.open();
        aborted.abort();
        let joiner = rt.spawn(async { (joined.await.unwrap(), aborted.await.is_err()) });
        assert_eq!(rt.block_on(joiner).unwrap(), (7, true));
        drop(rt);
        assert!(left.is_finished());
    };
    let spawner = thread::Builder::new().stack_size(16 * HUGE);
    watchdog(move || spawner.spawn(body).unwrap().join().unwrap());
}

#[test]
fn an_over_aligned_future_stays_in_one_place_until_it_is_dropped() {
    #[repr(align(4096))]
    struct Anchored(mpsc::Sender<usize>, PhantomPinned);

    impl Anchored {
        fn report(&self) {
            self.0.send(std::ptr::from_ref(self).addr()).unwrap();
        }
    }

    impl Future for Anchored {
        type Output = [Self; 0];

        fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<[Self; 0]> {
            self.report();
            cx.waker().wake_by_ref();
            Poll::Pending
        }
    }

    impl Drop for Anchored {
        fn drop(&mut self) {
            self.report();
        }
    }

    on_each_runtime(|rt| {
        let (report, places) = mpsc::channel();
        let task = rt.spawn(Anchored(report, PhantomPinned));
        let first = places.recv().unwrap();
        task.abort();
        assert!(first.is_multiple_of(4096) && places.iter().all(|place| place == first));
        assert!(rt.block_on(task).is_err());
    });
}

#[test]
fn a_future_and_an_output_of_no_size_are_each_dropped_once() {
    static DROPS: Mutex<Vec<&str>> = Mutex::new(Vec::new());

    struct Nothing<const IS_FUTURE: bool>;

    impl Future for Nothing<true> {
        type Output = Nothing<false>;

        fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Nothing<false>> {
            Poll::Ready(Nothing)
        }
    }

    impl<const IS_FUTURE: bool> Drop for Nothing<IS_FUTURE> {
        fn drop(&mut self) {
            (DROPS.lock().unwrap()).push(if IS_FUTURE { "future" } else { "output" });
        }
    }

    on_each_runtime(|rt| {
        drop(rt.block_on(rt.spawn(Nothing)).unwrap());
        assert_eq!(
            std::mem::take(&mut *DROPS.lock().unwrap()),
            ["future", "output"]
        );
    });
}
