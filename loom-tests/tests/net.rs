//! Models of a socket's readiness, and of the Ms that share the network poller.
//!
//! A lost wake-up leaves a thread blocked for ever, which loom reports as a deadlock.

extern crate gmp_loom as gmp_scheduler;

#[allow(dead_code, reason = "the models use only the protocols")]
#[path = "../../runtime/src/net"]
mod net {
    pub mod ready;
    pub mod reactor {
        pub mod poller;
        pub mod readiness;
    }
}
mod support;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use gmp_scheduler::primitives::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use gmp_scheduler::primitives::{Condvar, Mutex};
use loom::future::block_on;
use loom::thread;
use net::reactor::poller::{Interrupt, Poller, Selector, Token};
use net::reactor::readiness::{Direction, Readiness};
use net::ready::{Interest, Ready};
use support::model;

/// An edge-triggered event queue: each event goes to one caller, once.
#[derive(Clone, Default)]
struct Kernel(Arc<(Mutex<Events>, Condvar)>);

/// The most events that one call takes.
const BATCH: usize = 5;

type Events = Vec<(Token, Ready)>;

impl Kernel {
    fn post(&self, token: Token) {
        self.0.0.lock().push((token, Ready::READABLE));
        self.0.1.notify_one();
    }
}

impl Selector for Kernel {
    fn select(&mut self, limit: Option<Duration>) -> impl Iterator<Item = (Token, Ready)> {
        let mut events = self.0.0.lock();
        while events.is_empty() && limit.is_none() {
            events = self.0.1.wait(events);
        }
        let taken = events.len().min(BATCH);
        Vec::from_iter(events.drain(..taken)).into_iter()
    }
}

#[derive(Clone)]
struct Network {
    kernel: Kernel,
    poller: Arc<Poller<Kernel>>,
}

impl Network {
    fn new() -> Self {
        let kernel = Kernel::default();
        let poller = Arc::new(Poller::new(kernel.clone()));
        Self { kernel, poller }
    }

    fn spawn<T: 'static>(&self, body: impl FnOnce(Self) -> T + 'static) -> thread::JoinHandle<T> {
        let network = self.clone();
        thread::spawn(move || body(network))
    }

    fn interrupt(&self) {
        if self.poller.interrupt() == Interrupt::PostEvent {
            self.kernel.post(Token::NONE);
        }
    }

    /// Adds a socket whose reader is waiting with `on_wake`.
    fn reader(&self, on_wake: impl Fn() + Send + Sync + 'static) -> Token {
        struct OnWake<F>(F);

        impl<F: Fn()> Wake for OnWake<F> {
            fn wake(self: Arc<Self>) {
                (self.0)();
            }
        }

        let socket = Arc::new(Readiness::new(Ready::EMPTY));
        let waker = Waker::from(Arc::new(OnWake(on_wake)));
        let found = socket.poll(&Context::from_waker(&waker), Direction::Read);
        assert!(found.is_pending());
        self.poller.insert(&socket).unwrap()
    }

    /// Adds a socket with a waiting reader, and returns how often that has been woken.
    fn counted_reader(&self) -> (Token, impl Fn() -> usize + use<>) {
        let wakes = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&wakes);
        let token = self.reader(move || _ = counted.fetch_add(1, Relaxed));
        (token, move || wakes.load(Relaxed))
    }
}

fn edge(socket: &Readiness, ready: Ready) {
    let mut woken = VecDeque::new();
    socket.set(ready, &mut woken);
    woken.into_iter().for_each(Waker::wake);
}

#[test]
fn an_edge_wakes_every_task_that_waits_for_it() {
    model(3, || {
        let socket = Arc::new(Readiness::new(Ready::EMPTY));
        let (polled, awaited) = (Arc::clone(&socket), Arc::clone(&socket));
        let tasks = [
            thread::spawn(move || block_on(poll_fn(|cx| polled.poll(cx, Direction::Read)))),
            thread::spawn(move || block_on(awaited.wait(Interest::READABLE))),
        ];
        edge(&socket, Ready::READABLE);
        for task in tasks {
            assert!(task.join().unwrap().unwrap().ready().is_readable());
        }
    });
}

#[test]
fn an_edge_that_races_a_blocked_read_is_kept() {
    model(4, || {
        let socket = Arc::new(Readiness::new(Ready::READABLE));
        let data = Arc::new(Mutex::new(false));
        let (arrived, edged) = (Arc::clone(&data), Arc::clone(&socket));
        let peer = thread::spawn(move || {
            *arrived.lock() = true;
            edge(&edged, Ready::READABLE);
        });
        loop {
            let seen = block_on(socket.wait(Interest::READABLE)).unwrap();
            if *data.lock() {
                break;
            }
            socket.clear(seen, Ready::READABLE);
        }
        peer.join().unwrap();
    });
}

#[test]
fn a_socket_that_races_shutdown_fails_instead_of_hanging() {
    model(4, || {
        let network = Network::new();
        let task = network.spawn(|network| {
            let socket = Arc::new(Readiness::new(Ready::EMPTY));
            network.poller.insert(&socket)?;
            block_on(socket.wait(Interest::READABLE))
        });
        network.poller.shutdown();
        assert!(task.join().unwrap().is_err());
    });
}

#[test]
fn shutdown_wakes_a_task_that_was_collected_but_not_dispatched() {
    model(4, || {
        let network = Network::new();
        let (token, wakes) = network.counted_reader();
        network.kernel.post(token);
        let idle = network.spawn(|network| network.poller.wait(None));
        network.poller.shutdown();
        idle.join().unwrap();
        assert_eq!(wakes(), 1);
    });
}

#[test]
fn an_interrupt_ends_a_wait_whoever_else_polls() {
    model(3, || {
        let network = Network::new();
        network.reader(|| ());
        let idle = network.spawn(|network| network.poller.wait(None));
        let busy = network.spawn(|network| network.poller.dispatch(1));
        network.interrupt();
        idle.join().unwrap();
        busy.join().unwrap();
    });
}

#[test]
fn a_wait_that_absorbs_an_interrupt_sees_its_cause() {
    model(4, || {
        let network = Network::new();
        let earlier_timer = Arc::new(AtomicBool::new(false));
        let armed = Arc::clone(&earlier_timer);
        // Only the first of two interrupts posts an event.
        let other = network.spawn(|network| network.interrupt());
        let task = network.spawn(move |network| {
            armed.store(true, Relaxed);
            network.interrupt();
        });
        while !earlier_timer.load(Relaxed) {
            network.poller.wait(None);
        }
        task.join().unwrap();
        other.join().unwrap();
    });
}

#[test]
fn no_m_sleeps_on_events_that_another_left_behind() {
    model(3, || {
        let network = Network::new();
        // One more than a dispatch takes.
        let readers = [(); 5].map(|()| network.counted_reader());
        for (token, _) in &readers {
            network.kernel.post(*token);
        }
        let busy = network.spawn(|network| network.poller.dispatch(0));
        network.poller.wait(None);
        network.poller.dispatch(5);
        busy.join().unwrap();
        assert!(readers.iter().all(|(_, wakes)| wakes() == 1));
    });
}

/// A paused clock jumps if there are no events and then no M is running.
#[test]
fn an_event_is_seen_in_the_poller_or_in_the_m_that_took_it() {
    model(3, || {
        let network = Network::new();
        let (token, _) = network.counted_reader();
        network.kernel.post(token);
        let roster = Arc::new(Mutex::new(false));
        let running = Arc::clone(&roster);
        let busy = network.spawn(move |network| {
            *running.lock() = true;
            network.poller.dispatch(1);
        });
        assert!(network.poller.has_events() || *roster.lock());
        busy.join().unwrap();
    });
}

#[test]
fn a_batch_that_wakes_nobody_does_not_hide_the_next() {
    model(3, || {
        let network = Network::new();
        let (token, wakes) = network.counted_reader();
        (0..BATCH).for_each(|_| network.kernel.post(Token::NONE));
        network.kernel.post(token);
        let busy = network.spawn(|network| network.poller.dispatch(1));
        let seen = network.poller.has_events();
        busy.join().unwrap();
        assert!(seen || wakes() == 1);
    });
}

#[test]
fn a_waker_that_blocks_holds_up_no_other_socket() {
    model(3, || {
        let network = Network::new();
        let gate = Kernel::default();
        let (stuck, opener) = (gate.clone(), gate);
        let first = network.reader(move || drop(stuck.clone().select(None)));
        let second = network.reader(move || opener.post(Token::NONE));
        network.kernel.post(first);
        network.kernel.post(second);
        network.poller.wait(None);
        let other = network.spawn(|network| network.poller.dispatch(2));
        network.poller.dispatch(2);
        other.join().unwrap();
    });
}

#[test]
fn a_late_event_never_reaches_the_next_socket_in_the_slot() {
    model(3, || {
        let network = Network::new();
        let closed = network.reader(|| ());
        network.kernel.post(closed);
        let busy = network.spawn(|network| network.poller.dispatch(1));
        network.poller.remove(closed);
        let (_, wakes) = network.counted_reader();
        busy.join().unwrap();
        assert_eq!(wakes(), 0);
    });
}
