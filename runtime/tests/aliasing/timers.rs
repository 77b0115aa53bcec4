//! A wheel holds pointers into the futures that wait on it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;

use gmp::runtime::Runtime;
use gmp::time::{Instant, Sleep, sleep};

use crate::support::{Count, Gate, OnDrop};
use crate::{bomb, poll_with, run, waker};

const HOUR: Duration = Duration::from_secs(3600);

fn armed(rt: &Runtime, waker: Waker) -> Pin<Box<Sleep>> {
    let _inside = rt.enter();
    let mut timer = Box::pin(sleep(HOUR));
    assert!(poll_with(timer.as_mut(), waker).is_pending());
    timer
}

fn bring_forward(rt: &Runtime, timer: Pin<&mut Sleep>) {
    let _inside = rt.enter();
    timer.reset(Instant::now() + Duration::from_millis(20));
}

fn opener(gate: &Gate) -> Waker {
    let gate = gate.clone();
    waker(move || gate.open())
}

#[test]
fn a_leaked_timer_fires_or_is_let_go_at_shutdown() {
    // Within reach, so that a leak checker has nothing to say.
    static LEAKED: Mutex<Vec<Pin<Box<Sleep>>>> = Mutex::new(Vec::new());
    run(|rt| {
        let (fired, let_go) = (Gate::default(), Gate::default());
        let mut timers = [&fired, &let_go].map(|gate| armed(&rt, opener(gate)));
        bring_forward(&rt, timers[0].as_mut());
        LEAKED.lock().unwrap().extend(timers);
        fired.pass();
        drop(rt);
        let_go.pass();
    });
}

#[test]
fn a_waker_may_free_the_timer_that_wakes_it_at_shutdown() {
    run(|rt| {
        let (slot, freed) = (Arc::new(Mutex::new(None)), Gate::default());
        let (its_slot, its_gate) = (slot.clone(), freed.clone());
        let frees = waker(move || {
            if its_slot.lock().unwrap().take().is_some() {
                its_gate.open();
            }
        });
        *slot.lock().unwrap() = Some(armed(&rt, frees));
        drop(rt);
        freed.pass();
    });
}

#[test]
fn a_waker_whose_destructor_panics_leaves_its_timer_whole() {
    run(|rt| {
        let exploding = || {
            let bomb = bomb();
            waker(move || _ = &bomb)
        };
        let (mut replaced, fired) = (armed(&rt, exploding()), Gate::default());
        let replace = || poll_with(replaced.as_mut(), opener(&fired));
        assert!(catch_unwind(AssertUnwindSafe(replace)).is_err());

        let dropped = armed(&rt, exploding());
        assert!(catch_unwind(AssertUnwindSafe(|| drop(dropped))).is_err());
        bring_forward(&rt, replaced.as_mut());
        fired.pass();
    });
}

#[test]
fn timers_are_polled_reset_and_dropped_while_their_neighbours_move_and_fire() {
    run(|rt| {
        let drops = Count::default();
        let counted = || {
            let token = drops.token();
            waker(move || _ = &token)
        };
        let mut timers = Vec::from_iter((0..8).map(|_| armed(&rt, counted())));
        let inside = rt.enter();
        for (n, timer) in (0..).zip(&mut timers) {
            timer
                .as_mut()
                .reset(Instant::now() + Duration::from_millis(3 * n));
        }
        // Polling borrows a timer exclusively, while the wheel has its pointer.
        let mut made = timers.len();
        while !timers.is_empty() {
            for timer in &mut timers {
                _ = poll_with(timer.as_mut(), counted());
                made += 1;
            }
            drop(timers.swap_remove(0));
        }
        drop(inside);
        drop(rt);
        assert_eq!(drops.get(), made);
    });
}

#[test]
fn a_timer_leaves_its_wheel_though_a_neighbour_in_its_task_panics_when_dropped() {
    run(|rt| {
        let parked = Gate::default();
        let its_gate = parked.clone();
        let task = rt.spawn(async move {
            let mut before = pin!(sleep(HOUR));
            assert!(futures::poll!(&mut before).is_pending());
            let _bomb = bomb();
            its_gate.open();
            sleep(HOUR).await;
        });
        parked.pass();
        task.abort();
        assert!(rt.block_on(task).unwrap_err().is_panic());
    });
}

#[test]
fn a_thread_local_destructor_can_reset_and_drop_a_timer() {
    thread_local!(static KEPT: Mutex<Option<Box<dyn Send>>> = const { Mutex::new(None) });
    run(|rt| {
        let fired = Gate::default();
        let (mut timer, its_gate) = (armed(&rt, opener(&fired)), fired.clone());
        let at_exit = OnDrop(move || {
            timer.as_mut().reset(Instant::now());
            its_gate.pass();
        });
        let handle = rt.handle().clone();
        let thread = std::thread::spawn(move || {
            KEPT.with(|kept| *kept.lock().unwrap() = Some(Box::new(at_exit)));
            // The runtime's thread-locals come later, and so are destroyed first.
            handle.block_on(sleep(Duration::from_micros(1)));
        });
        thread.join().unwrap();
        assert_eq!(fired.arrived(), 1);
    });
}
