//! Flags that scenarios share, and value parsers: `#[arg(long, value_parser = flags::duration)]`.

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

/// The flags of a scenario that measures a table of rows, each several times.
#[derive(clap::Args, Debug)]
pub struct Rows {
    /// Run only the rows whose name contains this
    #[arg(long, value_name = "SUBSTRING")]
    only: Option<String>,
    /// Times that each measurement is taken
    #[arg(long, default_value_t = 7, value_parser = count(1..=1_000))]
    pub rounds: usize,
}

impl Rows {
    /// The rows whose name contains `--only`'s text, in any case. That none does is an error.
    pub fn choose<'a, T>(&self, rows: &'a [T], name: fn(&T) -> &str) -> anyhow::Result<Vec<&'a T>> {
        let text = self.only.as_deref().unwrap_or_default().to_lowercase();
        let chosen: Vec<_> =
            rows.iter().filter(|row| name(row).to_lowercase().contains(&text)).collect();
        let names: Vec<_> = rows.iter().map(name).collect();
        anyhow::ensure!(
            !chosen.is_empty(),
            "--only {text:?} matches none of: {}",
            names.join("; ")
        );
        Ok(chosen)
    }
}
