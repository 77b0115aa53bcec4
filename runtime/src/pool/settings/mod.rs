//! Pools described in a configuration file: which keys there are, and what each does to a builder.

mod raw;
mod setting;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::{AutoQueue, Builder, ConfigError, Kind, Pools, WhenFull};
use raw::{Pairs, Section, Value};
use setting::{Setting, same_word};

/// The settings of a service's pools, read by serde from a map of names to maps of keys.
///
/// ```toml
/// [write]
/// kind = "fixed"
/// threads = 4
/// queue_capacity = 200
///
/// [generic]
/// kind = "scaling"
/// core_threads = 1
/// max_threads = 64
/// keep_alive = "30s"
/// ```
///
/// | Key | Also spelled | Value |
/// |---|---|---|
/// | `kind` | `type` | `standard` (the default), `fixed`, `scaling`, `auto_queue` or `direct` |
/// | `threads` | `size` | Both the core and the maximum |
/// | `core_threads`, `max_threads` | `core`, `max` | For standard and scaling pools |
/// | `queue_capacity` | `queue_size` | A number, or `unbounded` or -1 |
/// | `keep_alive` | | A duration, such as `30s` or `1m 30s` |
/// | `core_timeout` | | `true` or `false`; `yes`, `no`, `on` and `off` also do |
/// | `when_full` | | `reject`, `caller_runs`, `discard` or `discard_oldest` |
/// | `thread_name` | | As in [`Builder`] |
/// | `thread_stack_size` | | Bytes, or a size such as `8MiB` |
/// | `min_queue_capacity`, `max_queue_capacity` | `min_queue_size`, `max_queue_size` | See [`AutoQueue`] |
/// | `frame`, `target_response_time` | `auto_queue_frame_size` | See [`AutoQueue`] |
///
/// A key that is left out has [`Builder`]'s default, except that a scaling pool has an unbounded
/// queue. Deserialising fails on a key that is unknown, repeated, impossible or of no use to the
/// pool's kind, with a message that names the pool and the key.
///
/// Iterating gives each pool's [`Builder`], to which hooks can be added.
#[derive(Clone, Debug, Default)]
pub struct Settings(Vec<Builder>);

impl Settings {
    /// Makes every pool.
    pub fn build(self) -> Result<Pools, ConfigError> {
        let pools: Result<Vec<_>, _> = self.into_iter().map(Builder::build).collect();
        Ok(Pools::from_pools(pools?).expect("deserialising refuses a repeated name"))
    }
}

impl IntoIterator for Settings {
    type Item = Builder;
    type IntoIter = std::vec::IntoIter<Builder>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut builders: Vec<Builder> = Vec::new();
        for (name, section) in Pairs::<Section>::deserialize(deserializer)?.0 {
            let name = name.trim();
            let Section::Keys(Pairs(keys)) = section else {
                return Err(Error::custom(format!(
                    "pool {name:?} must be a map of settings"
                )));
            };
            if builders.iter().any(|other| other.name() == name) {
                return Err(Error::custom(format!("pool {name:?} is described twice")));
            }
            builders.push(interpret(name, keys).map_err(Error::custom)?);
        }
        Ok(Self(builders))
    }
}

/// Each key's spellings, ours and then Elasticsearch's, and the kinds of pool that can use it.
const KEYS: [(&[&str], &[Kind]); 14] = {
    use Kind::{AutoQueue, Direct, Fixed, Scaling, Standard};
    const THREADED: &[Kind] = &[Standard, Fixed, Scaling, AutoQueue];
    [
        (
            &["kind", "type"],
            &[Standard, Fixed, Scaling, AutoQueue, Direct],
        ),
        (&["threads", "size"], THREADED),
        (&["core_threads", "core"], &[Standard, Scaling]),
        (&["max_threads", "max"], &[Standard, Scaling]),
        (&["queue_capacity", "queue_size"], THREADED),
        (&["keep_alive"], THREADED),
        (&["core_timeout"], THREADED),
        (&["when_full"], THREADED),
        (&["thread_name"], THREADED),
        (&["thread_stack_size"], THREADED),
        (&["min_queue_capacity", "min_queue_size"], &[AutoQueue]),
        (&["max_queue_capacity", "max_queue_size"], &[AutoQueue]),
        (&["frame", "auto_queue_frame_size"], &[AutoQueue]),
        (&["target_response_time"], &[AutoQueue]),
    ]
};

const KINDS: [(&str, Kind); 6] = [
    ("standard", Kind::Standard),
    ("fixed", Kind::Fixed),
    ("scaling", Kind::Scaling),
    ("auto_queue", Kind::AutoQueue),
    ("fixed_auto_queue_size", Kind::AutoQueue),
    ("direct", Kind::Direct),
];

const POLICIES: [(&str, WhenFull); 4] = [
    ("reject", WhenFull::Reject),
    ("caller_runs", WhenFull::CallerRuns),
    ("discard", WhenFull::Discard),
    ("discard_oldest", WhenFull::DiscardOldest),
];

fn interpret(pool: &str, keys: Vec<(String, Value)>) -> Result<Builder, ConfigError> {
    let settings = identify(pool, keys)?;
    let given = |key| settings.iter().find(|setting| setting.key == key);
    let kind = given("kind").map_or(Ok(Kind::Standard), |it| it.one_of(&KINDS))?;
    if let Some(useless) = settings.iter().find(|it| !it.kinds.contains(&kind)) {
        return Err(useless.error(format_args!("does not apply to a pool of kind {kind:?}")));
    }
    let half = given("core_threads").or(given("max_threads"));
    if let (Some(both), Some(half)) = (given("threads"), half) {
        return Err(half.error(format_args!("is already set by `{}`", both.spelled)));
    }

    let mut builder = match kind {
        Kind::Direct => Builder::direct(pool),
        Kind::Scaling => Builder::new(pool).grow_before_queueing().unbounded_queue(),
        _ => Builder::new(pool),
    };
    let mut queue = AutoQueue::default();
    for it in &settings {
        match it.key {
            "threads" => builder = builder.threads(it.count()?),
            "core_threads" => builder = builder.core_threads(it.count()?),
            "max_threads" => builder = builder.max_threads(it.count()?),
            "queue_capacity" if kind == Kind::AutoQueue => queue.initial = it.count()?,
            "queue_capacity" => builder = builder.queue_capacity(it.capacity()?),
            "keep_alive" => builder = builder.keep_alive(it.duration()?),
            "core_timeout" => builder = builder.core_timeout(it.flag()?),
            "when_full" => builder = builder.when_full(it.one_of(&POLICIES)?),
            "thread_name" => builder = builder.thread_name(it.text()?),
            "thread_stack_size" => builder = builder.thread_stack_size(it.bytes()?),
            "min_queue_capacity" => queue.min = it.count()?,
            "max_queue_capacity" => queue.max = it.count()?,
            "frame" => queue.frame = it.count()?,
            "target_response_time" => queue.target_response_time = it.duration()?,
            _ => {}
        }
    }
    if kind == Kind::AutoQueue {
        if given("queue_capacity").is_none() {
            queue.initial = queue.initial.max(queue.min).min(queue.max);
        }
        builder = builder.auto_queue(queue);
    }

    let config = builder.clone().into_config();
    config.check(config.limits).map_err(|error| {
        let key = match error.setting() {
            "max_threads" if given("threads").is_some() => "threads",
            "auto_queue.initial" => "queue_capacity",
            "auto_queue.min" => "min_queue_capacity",
            other => other.trim_start_matches("auto_queue."),
        };
        let spelled = settings.iter().find(|it| it.key == key);
        ConfigError::new(pool, spelled.map_or(key, |it| &it.spelled), error.problem())
    })?;
    Ok(builder)
}

/// Looks each key up, and refuses one that is unknown or repeated.
fn identify(pool: &str, keys: Vec<(String, Value)>) -> Result<Vec<Setting<'_>>, ConfigError> {
    let mut settings: Vec<Setting<'_>> = Vec::new();
    for (spelled, value) in keys {
        let names_it = |spellings: &[&str]| spellings.iter().any(|it| same_word(it, &spelled));
        let Some(&(spellings, kinds)) = KEYS.iter().find(|key| names_it(key.0)) else {
            let known = KEYS.map(|(spellings, _)| spellings[0]).join(", ");
            let problem = format!("is not a setting; the settings are {known}");
            return Err(ConfigError::new(pool, &spelled, problem));
        };
        let setting = Setting {
            pool,
            key: spellings[0],
            spelled,
            kinds,
            value,
        };
        if let Some(first) = settings.iter().find(|first| first.key == setting.key) {
            return Err(setting.error(format_args!("is already set by `{}`", first.spelled)));
        }
        settings.push(setting);
    }
    Ok(settings)
}
