//! Reading one setting's value as people type it, with errors that name its pool and key.

use std::fmt;
use std::time::Duration;

use super::raw::Value;
use crate::pool::engine::UNBOUNDED;
use crate::pool::{ConfigError, Kind};

/// One line of a pool's settings.
pub(super) struct Setting<'a> {
    pub pool: &'a str,
    /// Our name for the key, and the file's.
    pub key: &'static str,
    pub spelled: String,
    pub kinds: &'static [Kind],
    pub value: Value,
}

/// Whether these differ only in case and separators, as `caller_runs` and `CallerRuns` do.
pub(super) fn same_word(one: &str, other: &str) -> bool {
    let letters = |word: &str| word.to_lowercase().replace(['_', '-', ' '], "");
    letters(one) == letters(other.trim())
}

impl Setting<'_> {
    pub fn error(&self, problem: impl fmt::Display) -> ConfigError {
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

    pub fn text(&self) -> Result<String, ConfigError> {
        self.parse("text", |text| Some(text.to_owned()))
    }

    pub fn count(&self) -> Result<usize, ConfigError> {
        self.parse("a whole number, 0 or more", whole_number)
    }

    pub fn bytes(&self) -> Result<usize, ConfigError> {
        self.parse("a number of bytes, or a size such as `8MiB`", |text| {
            parse_size::parse_size(text).ok()?.try_into().ok()
        })
    }

    pub fn flag(&self) -> Result<bool, ConfigError> {
        self.one_of(&[
            ("true", true),
            ("false", false),
            ("yes", true),
            ("no", false),
            ("on", true),
            ("off", false),
        ])
    }

    pub fn capacity(&self) -> Result<usize, ConfigError> {
        self.parse("a whole number, or `unbounded`", |text| {
            let unbounded = text == "-1" || same_word("unbounded", text);
            unbounded.then_some(UNBOUNDED).or(whole_number(text))
        })
    }

    pub fn duration(&self) -> Result<Duration, ConfigError> {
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

    pub fn one_of<T: Clone>(&self, choices: &[(&str, T)]) -> Result<T, ConfigError> {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        self.parse(&format!("one of {}", names.join(", ")), |text| {
            let chosen = choices.iter().find(|choice| same_word(choice.0, text));
            chosen.map(|choice| choice.1.clone())
        })
    }
}

/// YAML's parsers disagree on `1_000`, and some pass it on as text.
fn whole_number(text: &str) -> Option<usize> {
    text.replace('_', "").parse().ok()
}
