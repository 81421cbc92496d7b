//! The tables and the figure of a real-work scenario.

use std::time::Duration;

use anyhow::Result;
use iss_manager::Iss;

use super::{Candidate, Kind, Times};
use crate::plot::{self, Panel, Plot, Scale, Series};
use crate::report::{Cell, Report, Table};
use crate::summary::Summary;

/// The share of the best fixed threshold's throughput that auto should reach.
const TARGET: f64 = 0.9;

impl Candidate {
    fn throughput(&self) -> f64 {
        self.times.len() as f64 / self.elapsed.as_secs_f64()
    }

    fn seconds(&self, read: fn(&Times) -> Duration) -> Summary {
        Summary::of(self.times.iter().map(|times| read(times).as_secs_f64()))
    }

    fn fixed_threshold(&self) -> Option<f64> {
        if let Kind::Fixed(threshold) = self.kind { Some(threshold as f64) } else { None }
    }
}

pub(super) fn add(report: &mut Report, name: &str, setting: &str, all: &[Candidate]) -> Result<()> {
    let fixed = || all.iter().filter(|candidate| candidate.fixed_threshold().is_some());
    let best = fixed().map(Candidate::throughput).fold(0.0, f64::max);
    let mut table = Table::new(
        "Candidates",
        [
            "Limit",
            "Last threshold",
            "Jobs/s",
            "Of best fixed",
            "Mean response",
            "p99 response",
            "Mean execution",
            "p99 execution",
        ],
    );
    let mut target = Table::new("Target", ["Limit", "Of best fixed", "At least", "Result"]);
    for candidate in all {
        let share = candidate.throughput() / best;
        let response = candidate.seconds(|times| times.response);
        let execution = candidate.seconds(|times| times.execution);
        table.row([
            candidate.kind.name().into(),
            candidate.iss.as_ref().map(Iss::threshold).into(),
            Cell::number(candidate.throughput()),
            Cell::percent(share),
            Cell::seconds(response.mean()),
            Cell::seconds(response.quantile(0.99)),
            Cell::seconds(execution.mean()),
            Cell::seconds(execution.quantile(0.99)),
        ]);
        if candidate.kind == Kind::Auto {
            let met = Cell::met(share >= TARGET);
            target.row(["auto".into(), Cell::percent(share), Cell::percent(TARGET), met]);
        }
    }
    report.table(table);
    report.table(target);

    let p99_ms =
        |candidate: &Candidate| candidate.seconds(|times| times.response).quantile(0.99) * 1e3;
    let figure = Plot::new(format!("Real work: {name}"), format!("{setting}."))
        .columns(2)
        .panel(panel("Jobs per second", all, Candidate::throughput))
        .panel(panel("p99 response time, queue included (ms)", all, p99_ms));
    report.plot(figure.save(name)?);
    Ok(())
}

/// The fixed thresholds as a curve, and each other candidate as a level across it.
fn panel(title: &str, all: &[Candidate], read: fn(&Candidate) -> f64) -> Panel {
    let sweep: Vec<_> =
        all.iter().filter_map(|one| Some((one.fixed_threshold()?, read(one)))).collect();
    let widest = sweep.last().map_or(1.0, |(threshold, _)| *threshold);
    let curve = Series::new("fixed", plot::GREY, sweep).marked();
    let mut panel = Panel::new(title, "Fixed threshold").x_scale(Scale::Doubling).series(curve);
    for candidate in all {
        let color = match candidate.kind {
            Kind::Fixed(_) => continue,
            Kind::NoLimit => plot::RED,
            Kind::Band => plot::PALETTE[1],
            Kind::Auto => plot::BLUE,
        };
        let level = read(candidate);
        panel = panel.series(Series::new(
            candidate.kind.name(),
            color,
            [(1.0, level), (widest, level)],
        ));
    }
    panel
}
