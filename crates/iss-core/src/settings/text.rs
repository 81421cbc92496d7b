//! Reads values as people write them.

use std::num::IntErrorKind;
use std::time::Duration;

use super::{ConfigError, Policy};

/// A type that a setting can have.
pub trait FromText: Sized {
    /// Reads trimmed text that is not blank. The error completes "the value ...".
    fn from_text(text: &str) -> Result<Self, &'static str>;
}

/// Reads the value `written` for `key`; an error names the one and quotes the other.
pub fn parse<T: FromText>(key: &str, written: &str) -> Result<T, ConfigError> {
    match written.trim() {
        "" => Err(ConfigError::bad_value(key, "", "is blank; remove the key to get its default")),
        text => T::from_text(text).map_err(|cause| ConfigError::bad_value(key, text, cause)),
    }
}

/// The one of `known` that `written` was probably meant to be, case and punctuation aside.
pub fn nearest<S: AsRef<str>>(written: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    const ALIKE: f64 = 0.6;
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let written = letters(written);
    let likeness =
        |key: &S| strsim::normalized_damerau_levenshtein(&written, &letters(key.as_ref()));
    (known.into_iter().map(|key| (likeness(&key), key)))
        .filter(|(likeness, _)| *likeness >= ALIKE)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, key)| key)
}

impl FromText for usize {
    fn from_text(text: &str) -> Result<Self, &'static str> {
        text.parse::<usize>().map_err(|error| match error.kind() {
            IntErrorKind::PosOverflow => "is too large",
            _ if text.starts_with('-') => "must not be negative",
            _ => "is not a whole number; write digits only",
        })
    }
}

impl FromText for Duration {
    fn from_text(text: &str) -> Result<Self, &'static str> {
        if let Ok(milliseconds) = text.parse() {
            return Ok(Duration::from_millis(milliseconds));
        }
        if text.eq_ignore_ascii_case("never") {
            return Ok(Duration::MAX);
        }
        if text.starts_with('-') {
            return Err("must not be negative");
        }
        if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
            return Err("could be minutes or months; write \"min\" for minutes");
        }
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err("is too large");
        }
        humantime::parse_duration(&text.to_ascii_lowercase()).map_err(|error| match error {
            humantime::DurationError::NumberOverflow => "is too large or too fine",
            _ => {
                "is not a duration; write whole milliseconds with no separator (5000) \
                 or a number and its unit (250ms, 1.5s)"
            }
        })
    }
}

/// A duration outside a settings file, where nothing says that a bare number is milliseconds:
/// a drain of `30` would cancel the jobs that its user meant to wait for.
#[derive(Clone, Copy, Debug)]
pub struct WithUnit(pub Duration);

impl FromText for WithUnit {
    fn from_text(text: &str) -> Result<Self, &'static str> {
        let is_bare = text.parse::<f64>().is_ok_and(|number| number != 0.0);
        let time = Duration::from_text(text).ok().filter(|_| !is_bare);
        time.map(WithUnit).ok_or("is not a time with its unit, such as 500ms, 30s or 2min")
    }
}

impl FromText for bool {
    fn from_text(text: &str) -> Result<Self, &'static str> {
        text.to_ascii_lowercase().parse().map_err(|_| "is neither true nor false")
    }
}

impl FromText for Policy {
    fn from_text(text: &str) -> Result<Self, &'static str> {
        [Policy::Band, Policy::Auto, Policy::Fixed]
            .into_iter()
            .find(|policy| policy.to_string().eq_ignore_ascii_case(text))
            .ok_or("is not a policy; choose band, auto or fixed")
    }
}
