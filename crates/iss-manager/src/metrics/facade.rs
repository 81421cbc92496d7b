//! Metrics for whichever recorder of the `metrics` crate the program has installed.

use metrics::{Label, Unit};

use super::{Kind, families};
use crate::Manager;

impl Manager {
    /// Gives the `metrics` crate's recorder the present readings of every instance and working group.
    ///
    /// Call it before each scrape or at an interval. Jobs themselves pay nothing for metrics.
    pub fn record_metrics(&self) {
        for family in families(&self.status()) {
            let (name, help, kind) = (family.name, family.help, family.kind());
            match kind {
                Kind::Counter => metrics::describe_counter!(name, help),
                Kind::Gauge if name.ends_with("_seconds") => {
                    metrics::describe_gauge!(name, Unit::Seconds, help);
                }
                Kind::Gauge => metrics::describe_gauge!(name, help),
            }
            for series in family.series {
                let labels: Vec<Label> =
                    series.labels.into_iter().map(|(key, value)| Label::new(key, value)).collect();
                match kind {
                    Kind::Counter => metrics::counter!(name, labels).absolute(series.value as u64),
                    Kind::Gauge => metrics::gauge!(name, labels).set(series.value),
                }
            }
        }
    }
}
