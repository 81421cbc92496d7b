//! The two figures of the overload scenario.

use iss_manager::Status;

use super::ways::Run;
use super::{Flags, Measured};
use crate::plot::{GREY, Panel, Plot, Scale, Series};

fn server(flags: &Flags) -> String {
    let (capacity, millis) = (flags.capacity, flags.job_time.as_micros() as f64 / 1e3);
    format!(
        "A modelled server: a job takes {millis} ms, and more than {capacity} at once slow it down"
    )
}

pub(super) fn load(measured: &[Measured], flags: &Flags) -> Plot {
    let panel = |title: &str, read: fn(&Run) -> f64| {
        let empty = Panel::new(title, "Concurrent callers").x_scale(Scale::Doubling);
        measured.iter().fold(empty, |panel, way| {
            let points = way.steady.iter().map(|(callers, run)| (*callers as f64, read(run)));
            panel.series(Series::new(&way.name, way.color, points).marked())
        })
    };
    Plot::new(
        "As load grows",
        format!("{}. Steady load; the threshold has settled.", server(flags)),
    )
    .columns(2)
    .panel(panel("Jobs per second", Run::throughput))
    .panel(
        panel("Mean response time, queue included (ms)", |run| run.response.mean() * 1e3)
            .y_scale(Scale::Log),
    )
}

pub(super) fn timeline(measured: &[Measured], flags: &Flags) -> Plot {
    let instances = || measured.iter().filter(|way| !way.timeline.is_empty());
    let end =
        instances().filter_map(|way| way.timeline.last()).map(|(at, _)| *at).fold(0.0, f64::max);
    let level = |name: &str, y: f64| Series::new(name, GREY, [(0.0, y), (end, y)]).dashed();
    let lines = |panel: Panel, read: fn(&Status) -> f64, style: fn(Series) -> Series| {
        instances().fold(panel, |panel, way| {
            let points = way.timeline.iter().map(|(at, status)| (*at, read(status)));
            panel.series(style(Series::new(&way.name, way.color, points)))
        })
    };
    let ideal = "The server's capacity, and its job time when not overloaded";
    let threshold = Panel::new("Threshold", "").series(level(ideal, flags.capacity as f64));
    let execution = Panel::new("Mean execution time (ms)", "Seconds since the burst")
        .y_scale(Scale::Log)
        .series(level(ideal, flags.job_time.as_secs_f64() * 1e3));
    Plot::new(
        "Finding the server's capacity",
        format!("{}. {} jobs arrive at once.", server(flags), flags.jobs),
    )
    .panel(lines(threshold, |status| status.threshold as f64, Series::stepped))
    .panel(lines(
        Panel::new("Jobs in the queue", ""),
        |status| status.queued as f64,
        Series::filled,
    ))
    .panel(lines(execution, mean_execution_ms, Series::stepped))
}

fn mean_execution_ms(status: &Status) -> f64 {
    status.execution.mean.map_or(f64::NAN, |mean| mean.as_secs_f64() * 1e3)
}
