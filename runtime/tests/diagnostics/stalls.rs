//! Warnings, and the worst spawn sites.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use gmp::runtime::{Builder, Runtime};
use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber, span};

use crate::support::{alone, eventually, watchdog};
use crate::{AWKWARD, block, runtime};

type Fields = HashMap<&'static str, String>;

struct Warnings(Sender<Fields>);

impl Subscriber for Warnings {
    fn enabled(&self, about: &Metadata<'_>) -> bool {
        about.target() == "gmp::stall" && *about.level() == Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        let mut fields = Fields::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            fields.insert(field.name(), format!("{value:?}"));
        });
        self.0.send(fields).unwrap();
        panic!("a subscriber's panic ends only its call");
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

fn subscribe() -> Receiver<Fields> {
    let (warnings, received) = mpsc::channel();
    tracing::subscriber::set_global_default(Warnings(warnings)).unwrap();
    received
}

/// One stall at the caller's line, which lasts until that line's `longest` is `at_least`.
#[track_caller]
fn stall(rt: &Runtime, name: &str, at_least: Duration) {
    let before = rt.handle().stats().stalls;
    let (gate, task) = block(rt, name);
    eventually("the stall is counted while it lasts", || {
        let stats = rt.handle().stats();
        let mut sites = stats.worst_sites.iter();
        stats.stalls > before
            && sites.any(|it| it.name.as_deref() == Some(name) && it.longest >= at_least)
    });
    gate.open();
    rt.block_on(task).unwrap();
}

#[test]
fn a_site_is_warned_of_once_and_then_with_a_count_of_the_rest() {
    alone(|| {
        let (warnings, rt) = (subscribe(), runtime(1));
        let line = line!() + 1;
        let noisy = |at_least| stall(&rt, AWKWARD, at_least);
        (0..4).for_each(|_| noisy(Duration::ZERO));
        let long = rt.handle().stats().worst_sites[0].longest * 3;
        noisy(long);
        stall(&rt, "elsewhere", Duration::ZERO);
        drop(rt);

        let (noisy, others): (Vec<_>, Vec<_>) =
            (warnings.try_iter()).partition(|it| it["task_name"] == format!("{AWKWARD:?}"));
        assert_eq!(others[0]["task_name"], "\"elsewhere\"");
        assert!(noisy[0]["spawned_at"].starts_with(&format!("{}:{line}:", file!())));
        let number = |warning: &Fields, field| warning[field].parse::<u128>().unwrap();
        let began = noisy.iter().filter(|it| it["message"] == "stall").count();
        let suppressed: u128 = noisy.iter().map(|it| number(it, "suppressed")).sum();
        assert_eq!((began, suppressed), (1, 4));
        assert!(number(noisy.last().unwrap(), "duration_ms") >= long.as_millis() * 9 / 10);
    });
}

#[test]
fn a_callback_takes_the_place_of_warnings() {
    alone(|| {
        let (warnings, (calls, called)) = (subscribe(), mpsc::channel());
        let rt = Builder::new()
            .on_stall(move |_| _ = calls.send(()))
            .build()
            .unwrap();
        stall(&rt, "slow", Duration::ZERO);
        drop(rt);
        assert_eq!(
            (called.try_iter().count(), warnings.try_iter().count()),
            (1, 0)
        );
    });
}

#[test]
fn the_site_with_the_most_time_in_stalls_comes_first() {
    watchdog(|| {
        let rt = runtime(2);
        (0..2).for_each(|_| stall(&rt, "often", Duration::ZERO));
        eventually("they end", || rt.handle().dump().sites.is_empty());
        stall(&rt, "long", rt.handle().stats().worst_sites[0].total * 3);
        let stats = rt.handle().stats();
        let sites = stats
            .worst_sites
            .iter()
            .map(|it| (it.name.as_deref().unwrap(), it.stalls));
        assert_eq!(Vec::from_iter(sites), [("long", 1), ("often", 2)]);
        assert_eq!(stats.stalls, 3);
    });
}
