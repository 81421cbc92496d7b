//! The course of one run, for finding out why it went badly.

use crate::control::Policy;
use crate::report::{Cell, Report, Table};
use crate::storm::{Front, Storm, simulate};

pub(super) fn add(report: &mut Report, storm: &Storm) {
    let Storm { world, clients, first, scored, .. } = storm;
    let loads = Vec::from_iter(clients.stretches.iter().map(|stretch| stretch.rate / first.peak));
    report.note(format!(
        "A back end ({}) that {} abandoned work: {:.2?}, {:.2?}.\n\
         Its knee is {} at first and {} when scored. Loads are {loads:.1?} times the first peak.\n\
         The patience is {:.0} job times, give or take {:.0}%. Rates are shares of the scored peak.",
        storm.back_end(),
        if storm.drops_abandoned { "drops" } else { "finishes" },
        world.curve,
        world.sizes,
        first.knee,
        scored.knee,
        clients.patience / first.time_at_knee,
        100.0 * clients.spread,
    ));
    #[rustfmt::skip]
    let mut table = Table::new("Each patience", [
        "Time", "Answered", "Refused", "Hung up", "Inside", "Wait limit", "Threshold", "Last reason",
    ]);
    let rate = |count: usize| Cell::decimals(count as f64 / clients.patience / scored.peak, 2);
    for (at, reading) in simulate(storm, &Front::Iss(Policy::auto())).timeline.iter().enumerate() {
        let limit = reading.wait_limit.map(|limit| limit.as_secs_f64() / clients.patience);
        table.row([
            (at + 1).into(),
            rate(reading.answered),
            rate(reading.refused),
            rate(reading.hung_up),
            reading.inside.into(),
            limit.map(|limit| Cell::decimals(limit, 2)).into(),
            reading.threshold.into(),
            reading.reason.map(|reason| reason.to_string()).into(),
        ]);
    }
    report.table(table);
}
