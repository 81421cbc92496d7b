//! The one list of metrics, named by Prometheus convention, and its two outlets.

#[cfg(feature = "metrics")]
mod facade;
#[cfg(feature = "control")]
pub(crate) mod prometheus;

use std::time::Duration;

use iss_core::{Latency, Status};
use iss_pool::GroupStatus;

use crate::ManagerStatus;

#[derive(Clone, Copy)]
enum Kind {
    Counter,
    Gauge,
}

struct Family {
    name: &'static str,
    help: &'static str,
    series: Vec<Series>,
}

struct Series {
    labels: Vec<(&'static str, String)>,
    /// NaN where there is no reading, so that a recorder does not keep a stale one.
    value: f64,
}

impl Family {
    fn kind(&self) -> Kind {
        if self.name.ends_with("_total") { Kind::Counter } else { Kind::Gauge }
    }
}

type Metric<S> = (&'static str, &'static str, fn(&S) -> f64);

#[rustfmt::skip]
const INSTANCE: &[Metric<Status>] = &[
    ("iss_threshold", "How many jobs may run at once.", |s| s.threshold as f64),
    ("iss_running_jobs", "Slots taken by inline jobs, workers and permits.", |s| s.running as f64),
    ("iss_queued_jobs", "Jobs and callers that wait.", |s| s.queued as f64),
    ("iss_active_workers", "Slots taken by jobs on workers.", |s| s.workers as f64),
    ("iss_pinned", "1 while the threshold is pinned.", |s| s.pinned.into()),
    ("iss_paused", "1 while the instance is paused.", |s| s.paused.into()),
    ("iss_inline_ratio", "Share of jobs that ran at once on their caller.", |s| s.inline_share.unwrap_or(f64::NAN)),
    ("iss_oldest_queued_seconds", "Age of the oldest waiting job.", |s| s.oldest_queued.unwrap_or_default().as_secs_f64()),
    ("iss_oldest_running_seconds", "Age of the oldest running job.", |s| s.oldest_running.unwrap_or_default().as_secs_f64()),
];

#[rustfmt::skip]
const GROUP: &[Metric<GroupStatus>] = &[
    ("iss_group_threads", "Threads alive.", |s| s.threads as f64),
    ("iss_group_busy_threads", "Threads that run a job.", |s| s.busy as f64),
    ("iss_group_peak_threads", "The most threads ever alive at once.", |s| s.peak as f64),
    ("iss_group_queued_jobs", "Jobs that wait.", |s| s.queued as f64),
    ("iss_group_jobs_total", "Jobs completed.", |s| s.completed as f64),
];

fn outcomes(status: &Status) -> Vec<(&'static str, f64)> {
    let totals = status.totals;
    let counts = [
        ("succeeded", totals.succeeded),
        ("failed", totals.failed),
        ("overloaded", totals.overloaded),
        ("ignored", totals.ignored),
        ("abandoned", totals.abandoned),
        ("cancelled", totals.cancelled),
        ("expired", totals.expired),
        ("refused", totals.refused),
    ];
    counts.map(|(outcome, count)| (outcome, count as f64)).into()
}

fn statistics(latency: Latency) -> Vec<(&'static str, f64)> {
    let seconds = |time: Option<Duration>| time.map_or(f64::NAN, |time| time.as_secs_f64());
    vec![
        ("mean", seconds(latency.mean)),
        ("p50", seconds(latency.p50)),
        ("p99", seconds(latency.p99)),
    ]
}

/// The instance's label is not `instance`, which Prometheus keeps for the scraped address.
fn families(status: &ManagerStatus) -> Vec<Family> {
    let split = |name, help, label, parts: fn(&Status) -> Vec<(&'static str, f64)>| {
        let series = status.instances.iter().flat_map(|instance| {
            parts(instance).into_iter().map(move |(part, value)| Series {
                labels: vec![("name", instance.name.clone()), (label, part.to_owned())],
                value,
            })
        });
        Family { name, help, series: series.collect() }
    };
    let split = [
        split("iss_jobs_total", "Jobs by how they ended.", "outcome", outcomes),
        split("iss_wait_seconds", "Time in the queue, over the window.", "statistic", |s| {
            statistics(s.wait)
        }),
        split("iss_execution_seconds", "Time holding a slot, over the window.", "statistic", |s| {
            statistics(s.execution)
        }),
    ];
    (plain(INSTANCE, &status.instances, |s| &s.name).chain(split))
        .chain(plain(GROUP, &status.groups, |s| &s.name))
        .filter(|family| !family.series.is_empty())
        .collect()
}

fn plain<S>(
    metrics: &[Metric<S>],
    statuses: &[S],
    name_of: fn(&S) -> &str,
) -> impl Iterator<Item = Family> {
    metrics.iter().map(move |&(name, help, read)| {
        let series = |status| Series {
            labels: vec![("name", name_of(status).to_owned())],
            value: read(status),
        };
        Family { name, help, series: statuses.iter().map(series).collect() }
    })
}
