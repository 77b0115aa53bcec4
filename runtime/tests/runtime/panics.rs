//! A panic reaches at most a `JoinHandle`, never an M.

use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use gmp::runtime::Runtime;

use crate::support::{Count, Gate, Token, eventually, on_each_runtime};

/// Panics, quietly, when dropped. The payload does so again.
struct Bomb {
    armed: bool,
    _dropped: Token,
}

struct PayloadBomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        if self.armed {
            resume_unwind(Box::new("destructor"));
        }
    }
}

impl Drop for PayloadBomb {
    fn drop(&mut self) {
        resume_unwind(Box::new(Self));
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Returns,
    Panics,
    Aborted,
}

struct Subject {
    ending: Ending,
    gate: Gate,
    output: Option<(bool, Count)>,
    _bomb: Bomb,
}

impl Future for Subject {
    type Output = Bomb;

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Bomb> {
        self.gate.pass();
        match self.ending {
            Ending::Aborted => Poll::Pending,
            Ending::Panics => resume_unwind(Box::new("poll")),
            Ending::Returns => {
                let (armed, drops) = self.output.take().unwrap();
                let _dropped = drops.token();
                Poll::Ready(Bomb { armed, _dropped })
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Joined,
    DroppedEarly,
    DroppedLate,
}

fn combine(rt: &Runtime, ending: Ending, bad_future: bool, bad_output: bool, fate: Fate) {
    let case = format!("{ending:?}, {bad_future}, {bad_output}, {fate:?}");
    let (gate, futures, outputs) = (Gate::default(), Count::default(), Count::default());
    let mut task = Some(rt.spawn(Subject {
        ending,
        gate: gate.clone(),
        output: Some((bad_output, outputs.clone())),
        _bomb: Bomb {
            armed: bad_future,
            _dropped: futures.token(),
        },
    }));
    let abort = task.as_ref().unwrap().abort_handle();
    gate.await_arrivals(1);
    task.take_if(|_| fate == Fate::DroppedEarly);
    gate.open();
    if ending == Ending::Aborted {
        abort.abort();
    }
    eventually(&case, || abort.is_finished());

    if let Some(task) = task.filter(|_| fate == Fate::Joined) {
        let got = match rt.block_on(task) {
            Ok(mut output) => {
                output.armed = false;
                "output"
            }
            Err(error) if error.is_cancelled() => "cancelled",
            Err(error) => *error.into_panic().downcast::<&str>().unwrap(),
        };
        let expected = match ending {
            Ending::Panics => "poll",
            _ if bad_future => "destructor",
            Ending::Aborted => "cancelled",
            Ending::Returns => "output",
        };
        assert_eq!(got, expected, "{case}");
    }
    assert_eq!(futures.get(), 1, "{case}");
    eventually(&case, || {
        outputs.get() == usize::from(ending == Ending::Returns)
    });
}

#[test]
fn every_mix_of_panic_abort_and_dropped_handle_drops_everything_once() {
    on_each_runtime(|rt| {
        for ending in [Ending::Returns, Ending::Panics, Ending::Aborted] {
            for fate in [Fate::Joined, Fate::DroppedEarly, Fate::DroppedLate] {
                for bad in 0..4 {
                    combine(&rt, ending, bad & 1 != 0, bad & 2 != 0, fate);
                }
            }
        }
    });
}

#[test]
fn a_panic_gives_its_message() {
    on_each_runtime(|rt| {
        let task = rt.spawn(async { resume_unwind(Box::new(String::from("two\nlines"))) });
        let id = task.id();
        let error = rt.block_on(task).unwrap_err();
        let expected = format!(r#"task {id} panicked with message "two\nlines""#);
        assert_eq!(error.to_string(), expected);
    });
}

#[test]
fn a_payload_or_a_joiners_waker_that_panics_harms_no_m() {
    struct BadWaker;

    impl Wake for BadWaker {
        fn wake(self: Arc<Self>) {
            resume_unwind(Box::new(PayloadBomb));
        }
    }

    on_each_runtime(|rt| {
        drop(rt.spawn(async { resume_unwind(Box::new(PayloadBomb)) }));
        let gate = Gate::default();
        let inside = gate.clone();
        let mut task = rt.spawn(async move { inside.pass() });
        let waker = Waker::from(Arc::new(BadWaker));
        assert!(
            task.poll_finished(&mut Context::from_waker(&waker))
                .is_pending()
        );
        gate.open();
        eventually("it finishes", || task.is_finished());
        assert_eq!(rt.block_on(rt.spawn(async { 7 })).unwrap(), 7);
    });
}

#[test]
fn a_panic_in_block_on_reaches_the_caller_and_leaves_the_runtime_whole() {
    on_each_runtime(|rt| {
        let panicked =
            std::panic::catch_unwind(|| rt.block_on(async { resume_unwind(Box::new(())) }));
        assert!(panicked.is_err());
        assert_eq!(rt.block_on(rt.spawn(async { 7 })).unwrap(), 7);
    });
}
