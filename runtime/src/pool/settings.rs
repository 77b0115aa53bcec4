//! Pools described in a configuration file.
//!
//! Values are first read as they come and only then interpreted. A derived `Deserialize` would fail
//! in the format's words, which name neither the pool nor the key, and would refuse the `"4"` that
//! an environment variable gives.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::engine::UNBOUNDED;
use super::{AutoQueue, Builder, ConfigError, Kind, Pools, WhenFull};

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
/// | `core_timeout` | | `true` or `false` |
/// | `when_full` | | `reject`, `caller_runs`, `discard` or `discard_oldest` |
/// | `thread_name`, `thread_stack_size` | | As in [`Builder`] |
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

/// One line of a pool's settings.
struct Setting<'a> {
    pool: &'a str,
    /// Our name for the key, and the file's.
    key: &'static str,
    spelled: String,
    kinds: &'static [Kind],
    value: Value,
}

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
            "thread_stack_size" => builder = builder.thread_stack_size(it.count()?),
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

/// Whether these differ only in case and separators, as `caller_runs` and `CallerRuns` do.
fn same_word(one: &str, other: &str) -> bool {
    let letters = |word: &str| word.to_lowercase().replace(['_', '-', ' '], "");
    letters(one) == letters(other.trim())
}

impl Setting<'_> {
    fn error(&self, problem: impl fmt::Display) -> ConfigError {
        ConfigError::new(self.pool, &self.spelled, problem)
    }

    /// What `parse` makes of the value, which is `expected` to be something.
    fn parse<T>(
        &self,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T, ConfigError> {
        let text = match &self.value {
            Value::Flag(flag) => flag.to_string(),
            Value::Signed(number) => number.to_string(),
            Value::Unsigned(number) => number.to_string(),
            Value::Fraction(number) => number.to_string(),
            Value::Text(text) => text.trim().to_owned(),
            Value::Other(_) => return Err(self.error(format_args!("must be {expected}"))),
        };
        parse(&text).ok_or_else(|| self.error(format_args!("must be {expected}, not {text:?}")))
    }

    fn text(&self) -> Result<String, ConfigError> {
        self.parse("text", |text| Some(text.to_owned()))
    }

    fn count(&self) -> Result<usize, ConfigError> {
        self.parse("a whole number, 0 or more", |text| text.parse().ok())
    }

    fn flag(&self) -> Result<bool, ConfigError> {
        self.one_of(&[("true", true), ("false", false)])
    }

    fn capacity(&self) -> Result<usize, ConfigError> {
        self.parse("a whole number, or `unbounded`", |text| {
            let unbounded = text == "-1" || same_word("unbounded", text);
            unbounded.then_some(UNBOUNDED).or(text.parse().ok())
        })
    }

    fn duration(&self) -> Result<Duration, ConfigError> {
        // In lower case, `5M` is five minutes as its writer meant, and not five months.
        let read = |text: &str| humantime::parse_duration(&text.to_lowercase());
        let expected = "a duration with its unit, such as `30s`";
        let fits = self.parse(expected, |text| match read(text) {
            Err(humantime::DurationError::NumberOverflow) => Some(None),
            parsed => parsed.ok().map(Some),
        })?;
        // A fraction that does not come out even, as in `0.333h`, is also reported as an overflow.
        let huge = |text: &str| (!text.contains('.')).then_some(Duration::MAX);
        fits.map_or_else(|| self.parse("in whole units, such as `20m`", huge), Ok)
    }

    fn one_of<T: Clone>(&self, choices: &[(&str, T)]) -> Result<T, ConfigError> {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        self.parse(&format!("one of {}", names.join(", ")), |text| {
            let chosen = choices.iter().find(|choice| same_word(choice.0, text));
            chosen.map(|choice| choice.1.clone())
        })
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Section {
    Keys(Pairs<Value>),
    Other(IgnoredAny),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Value {
    Flag(bool),
    Signed(i64),
    Unsigned(u64),
    Fraction(f64),
    Text(String),
    Other(IgnoredAny),
}

/// A map's entries in the order written, repeated keys included.
struct Pairs<V>(Vec<(String, V)>);

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Pairs<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(PairsVisitor(PhantomData))
    }
}

struct PairsVisitor<V>(PhantomData<V>);

impl<'de, V: Deserialize<'de>> Visitor<'de> for PairsVisitor<V> {
    type Value = Pairs<V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of pool names to their settings")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Pairs<V>, A::Error> {
        let pairs = std::iter::from_fn(|| map.next_entry().transpose());
        pairs.collect::<Result<_, _>>().map(Pairs)
    }
}
