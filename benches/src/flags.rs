//! Value parsers for flags: `#[arg(long, value_parser = flags::duration)]`.

use std::ops::RangeInclusive;
use std::time::Duration;

const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

/// A duration with its unit, such as `250ms` or `30s`: above zero and at most a day.
pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if duration.is_zero() || duration > LONGEST {
        return Err("must be above zero and at most 24h".into());
    }
    Ok(duration)
}

/// A whole number within `range`.
pub fn count(
    range: RangeInclusive<usize>,
) -> impl Fn(&str) -> Result<usize, String> + Clone + Send + Sync {
    move |text| {
        text.parse().ok().filter(|count| range.contains(count)).ok_or_else(|| {
            format!("must be a whole number from {} to {}", range.start(), range.end())
        })
    }
}
