//! Auto on a shared back end, a short batch and a light load.

use std::ops::Range;

use rayon::prelude::*;

use crate::control::world::STARTING_THRESHOLD;
use crate::control::{Policy, geometric_mean, targets};
use crate::report::{Cell, Table};
use crate::summary::Summary;

/// Long enough for thresholds that creep to show it.
const SHARED_PHASES: usize = 10;
/// A mean number running this far under the starting threshold almost never queues.
const SELDOM_QUEUES: f64 = STARTING_THRESHOLD as f64 / 3.0;

pub(super) fn table(seeds: Range<u64>) -> Table {
    let auto = &Policy::auto();
    let seeds = || seeds.clone().into_par_iter();
    let mut table = Table::new("Other targets", ["Measure", "Mean", "Lowest", "Highest"]);
    let mut row = |measure: &str, values: Vec<f64>| {
        let mean = geometric_mean(values.iter().copied());
        let values = Summary::of(values);
        let cells = [mean, values.quantile(0.0), values.quantile(1.0)];
        table.row([measure.into()].into_iter().chain(cells.map(|ratio| Cell::decimals(ratio, 2))));
    };

    let shared: Vec<_> = seeds().map(|seed| targets::shared(auto, seed, SHARED_PHASES)).collect();
    row("four instances: throughput / best", shared.iter().map(|run| run.throughput).collect());
    row(
        "four instances: finally running / knee",
        shared.iter().map(|run| run.thresholds).collect(),
    );
    row("four instances: least share / equal", shared.iter().map(|run| run.least_share).collect());
    for jobs in [100, 200, 500] {
        let times = seeds().map(|seed| targets::batch(auto, seed, jobs)).collect();
        row(&format!("batch of {jobs}: time / under a fixed 20"), times);
    }
    let light: Vec<_> = seeds().map(|seed| targets::light(auto, seed, 3.0)).collect();
    row("light load: response / at the knee", light.iter().map(|run| run.response).collect());
    let unqueued = light.iter().filter(|run| run.running < SELDOM_QUEUES);
    row(
        "light load, no queue: highest threshold",
        unqueued.map(|run| run.highest as f64).collect(),
    );
    table
}
