//! How close a request's estimated wait comes to its actual wait, in virtual time.

mod simulation;

use std::time::Duration;

use anyhow::Result;

use crate::plot::{self, Panel, Plot, Scale, Series};
use crate::report::{Cell, Report, Table};
use crate::summary::Summary;
use crate::{flags, progress};
use simulation::{SIGMA, Shape, Simulation, Wait};

const MEDIAN_TARGET: f64 = 0.10;
const P90_TARGET: f64 = 0.25;

const USUAL: Shape = Shape { threshold: 8, workers: 8, ahead: 50, passed: 0 };
const STEADY: [(&str, Shape); 7] = [
    ("threshold 8, 50 ahead", USUAL),
    ("threshold 8, 200 ahead", Shape { ahead: 200, ..USUAL }),
    ("threshold 8, 1,000 ahead", Shape { ahead: 1_000, ..USUAL }),
    ("threshold 1, 50 ahead", Shape { threshold: 1, workers: 1, ..USUAL }),
    ("threshold 32, 50 ahead", Shape { threshold: 32, workers: 32, ..USUAL }),
    ("threshold 32 but 4 workers, 50 ahead", Shape { threshold: 32, workers: 4, ..USUAL }),
    ("threshold 8, 50 ahead, passing 500 of low priority", Shape { passed: 500, ..USUAL }),
];

/// Windows between two shifts of the job time.
const PHASE_WINDOWS: usize = 4;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Jobs to measure in each case
    #[arg(long, default_value_t = 20_000, value_parser = flags::count(2_000..=10_000_000))]
    jobs: usize,
    /// Seed of the job times
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub(crate) fn run(flags: Flags) -> Result<Report> {
    let bar = progress::bar("estimates", STEADY.len() + 1);
    let mut errors =
        Table::new("Error of the estimated wait", ["Case", "Jobs", "Median", "p90", "Result"]);
    for (case, shape) in STEADY {
        errors.row(error_row(case, steady(shape, &flags)?.iter()));
        bar.inc(1);
    }

    let (waits, window) = shifting(&flags)?;
    let phase = PHASE_WINDOWS * window;
    for (case, parity) in [("ten times slower", 1), ("ten times faster", 0)] {
        for (after, windows) in [("one window", 1), ("two windows", 2)] {
            let sent_then = waits.iter().filter(|wait| {
                let (shifts, since) = (wait.sent_after / phase, wait.sent_after % phase);
                shifts > 0 && shifts % 2 == parity && since / window == windows
            });
            errors.row(error_row(&format!("{after} after new jobs get {case}"), sent_then));
        }
    }

    let mut report = Report::default();
    report.note(format!(
        "Virtual time; job times are lognormal with sigma {SIGMA}. Each estimate is read as its job is sent.\n\
         The target is a median error of at most {}% and a 90th percentile of at most {}%.",
        MEDIAN_TARGET * 100.0,
        P90_TARGET * 100.0
    ));
    report.table(errors);
    report.table(stuck(&flags)?);
    report.plot(figure(&waits, window, 3 * phase).save("estimates")?);
    Ok(report)
}

/// The waits of the jobs sent once the window was full.
fn steady(shape: Shape, flags: &Flags) -> Result<Vec<Wait>> {
    let mut simulation = Simulation::new(shape, flags.seed)?;
    let mut waits = Vec::new();
    while waits.len() < flags.jobs {
        waits
            .extend(Some(simulation.step()?).filter(|wait| wait.sent_after >= simulation.window()));
    }
    Ok(waits)
}

/// The waits while the job time goes from 1 s to 10 s and back, and the size of the window.
fn shifting(flags: &Flags) -> Result<(Vec<Wait>, usize)> {
    let mut simulation = Simulation::new(USUAL, flags.seed)?;
    let window = simulation.window();
    let waits = (0..flags.jobs).map(|job| {
        simulation.job_time = Duration::from_secs([1, 10][job / (PHASE_WINDOWS * window) % 2]);
        simulation.step()
    });
    Ok((waits.collect::<Result<_>>()?, window))
}

fn stuck(flags: &Flags) -> Result<Table> {
    let mut simulation = Simulation::new(USUAL, flags.seed)?;
    for _ in 0..simulation.window() {
        simulation.step()?;
    }
    let mut table =
        Table::new("While every slot is stuck", ["Stuck for", "Estimated wait", "Grows"]);
    let (mut stuck_for, mut before) = (Duration::ZERO, None);
    for total in [0, 10, 100, 1_000].map(Duration::from_secs) {
        let estimate = simulation.stall(total - stuck_for);
        let grows = (!total.is_zero()).then(|| Cell::met(estimate > before));
        table.row([total.into(), estimate.into(), grows.into()]);
        (stuck_for, before) = (total, estimate);
    }
    Ok(table)
}

/// A missing estimate counts as one of zero: wholly wrong.
fn error_row<'a>(case: &str, waits: impl Iterator<Item = &'a Wait>) -> [Cell; 5] {
    let errors =
        Summary::of(waits.map(|wait| (wait.estimated.unwrap_or(0.0) / wait.actual - 1.0).abs()));
    let (median, p90) = (errors.median(), errors.quantile(0.9));
    let met = Cell::met(median <= MEDIAN_TARGET && p90 <= P90_TARGET);
    [case.into(), errors.count().into(), Cell::percent(median), Cell::percent(p90), met]
}

fn figure(waits: &[Wait], window: usize, jobs: usize) -> Plot {
    let shown = || waits[..jobs].iter().filter(|wait| wait.estimated.is_some());
    let actual = shown().map(|wait| (wait.sent_after as f64, wait.actual));
    let estimated = shown().filter_map(|wait| Some((wait.sent_after as f64, wait.estimated?)));
    let setting = format!(
        "{} jobs ahead, a threshold of {}, a window of {window}. Jobs get ten times slower, then recover.",
        USUAL.ahead, USUAL.threshold
    );
    Plot::new("Estimated and actual wait", setting).panel(
        Panel::new("Wait (s)", "Jobs, in the order sent")
            .y_scale(Scale::Log)
            .series(Series::new("Actual", plot::GREY, actual))
            .series(Series::new("Estimated when sent", plot::BLUE, estimated)),
    )
}
