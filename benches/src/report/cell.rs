//! One value in a table: rounded for people, exact for JSON.

use std::fmt;
use std::time::Duration;

use indicatif::HumanCount;
use serde_json::Value;

/// One value in a table. `.into()` makes one from text, a count, a `Duration` or an `Option`.
#[derive(Clone, Debug)]
pub struct Cell {
    text: String,
    value: Value,
}

impl Cell {
    /// `value` in JSON and `text` in print; a dash and `null` if it is not finite.
    pub fn shown_as(value: f64, text: String) -> Self {
        if value.is_finite() { Self { text, value: value.into() } } else { Self::empty() }
    }

    /// A dash, and `null` in JSON.
    pub fn empty() -> Self {
        Self { text: "-".into(), value: Value::Null }
    }

    /// A number to three significant digits, or whole if it is larger.
    pub fn number(value: f64) -> Self {
        Self::shown_as(value, rounded(value))
    }

    /// A number with this many decimals.
    pub fn decimals(value: f64, decimals: usize) -> Self {
        Self::shown_as(value, format!("{value:.decimals$}"))
    }

    /// A time, printed in the unit that suits it.
    pub fn seconds(seconds: f64) -> Self {
        let (scale, unit) = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")]
            .into_iter()
            .find(|&(scale, _)| seconds >= scale * 0.9995 || seconds == 0.0)
            .unwrap_or((1e-9, "ns"));
        Self::shown_as(seconds, format!("{} {unit}", rounded(seconds / scale)))
    }

    /// A share of 1, printed as a percentage.
    pub fn percent(share: f64) -> Self {
        Self::shown_as(share, format!("{:.1}%", share * 100.0))
    }

    /// A ratio, printed as `2.50x`.
    pub fn ratio(ratio: f64) -> Self {
        Self::shown_as(ratio, format!("{}x", rounded(ratio)))
    }

    /// Whether a target was reached: `met` or `MISSED` in print, a boolean in JSON.
    pub fn met(met: bool) -> Self {
        Self { text: if met { "met" } else { "MISSED" }.into(), value: met.into() }
    }

    pub(super) fn value(&self) -> &Value {
        &self.value
    }
}

fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        99.95.. if value > 0.0 => HumanCount(value.round() as u64).to_string(),
        size => {
            format!("{value:.*}", (2.0 - (size * 1.0005).log10().floor()).clamp(0.0, 9.0) as usize)
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { value: text.as_str().into(), text }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        Self { text: HumanCount(count).to_string(), value: count.into() }
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        (count as u64).into()
    }
}

impl From<Duration> for Cell {
    fn from(duration: Duration) -> Self {
        Self::seconds(duration.as_secs_f64())
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(Self::empty, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_keep_three_digits_in_a_fitting_unit() {
        let shown = [0.0, 2.34e-8, 0.000_999_9, 0.012_34, 1234.5, f64::NAN]
            .map(|seconds| Cell::seconds(seconds).to_string());
        assert_eq!(shown, ["0 s", "23.4 ns", "1.00 ms", "12.3 ms", "1,235 s", "-"]);
    }
}
