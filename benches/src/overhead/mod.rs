//! What ISS costs per job, against its peers, measured in turns in one run.

mod fixed_pools;
mod gates;
mod pool_races;
mod pools;
mod race;
mod statistics;

use std::time::Duration;

use anyhow::Result;

use crate::report::{Cell, Report, Table};
use crate::summary::Summary;
use crate::{flags, progress, threads};
use pool_races::Sending;
use race::{Contender, Race};

/// A race is built only when its turn comes, so no other's threads are alive beside it.
type Row = (&'static str, fn() -> Result<Race>);

const ROWS: &[Row] = &[
    ("inline, 1 thread", || gates::inline(1)),
    ("inline, 2 threads", || gates::inline(2)),
    ("inline, 8 threads", || gates::inline(8)),
    ("inline, allocations", gates::inline_allocations),
    ("record, 1 thread", || statistics::record(1)),
    ("record, 4 threads", || statistics::record(4)),
    ("mean", statistics::mean),
    ("snapshot and p99", statistics::p99),
    ("group spawn, 1 producer", || pool_races::throughput(Sending::Spawn, 1)),
    ("group spawn, 4 producers", || pool_races::throughput(Sending::Spawn, 4)),
    ("group submit and wait, 1 producer", || pool_races::throughput(Sending::SubmitMany, 1)),
    ("group submit and wait, 4 producers", || pool_races::throughput(Sending::SubmitMany, 4)),
    ("one job there and back", || pool_races::throughput(Sending::SubmitOne, 1)),
    ("instance with a backlog", pool_races::backlog),
    ("call, 8 threads at a threshold of 2", gates::crowded_call),
    ("memory per queued job", pool_races::memory),
    ("CPU under a trickle", pool_races::trickle),
];

#[derive(clap::Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    rows: flags::Rows,
    /// About how long one measurement takes
    #[arg(long, default_value = "70ms", value_parser = flags::duration)]
    slice: Duration,
}

pub(crate) fn run(flags: Flags) -> Result<Report> {
    let rows = flags.rows.choose(ROWS, |row| row.0)?;
    let mut costs = Table::new("Costs", ["Path", "Contender", "Median", "Least", "Greatest"]);
    let mut limits = Table::new("Limits", ["Path", "ISS", "Cost", "At most", "Result"]);
    let mut ratios = Table::new(
        "Ratios",
        ["Path", "ISS", "Best peer", "Ratio", "Least", "Greatest", "Target", "Result"],
    );
    let bar = progress::bar("overhead", rows.len() * flags.rows.rounds);
    for (path, build) in rows {
        bar.set_message(*path);
        let mut race = build()?;
        for round in 0..flags.rows.rounds {
            race.run_round(round, flags.slice)?;
            bar.inc(1);
        }
        add_costs(&mut costs, path, &race);
        add_ratios(&mut ratios, path, &race);
        add_limits(&mut limits, path, &race);
    }

    let mut report = Report::default();
    report.note(format!(
        "{} rounds on {} cores. A time is the elapsed time over the jobs of all threads together.\n\
         A ratio is the peer's cost over ISS's in the same round, so more is better; the median is judged.",
        flags.rows.rounds,
        threads::cores()
    ));
    [costs, ratios, limits].into_iter().for_each(|table| report.table(table));
    Ok(report)
}

fn add_costs(table: &mut Table, path: &str, race: &Race) {
    let ours = race.ours.iter().map(|ours| (format!("ISS {}", ours.name), ours));
    let peers =
        race.rivals.iter().flat_map(|rivals| &rivals.peers).map(|peer| (peer.name.clone(), peer));
    for (name, contender) in ours.chain(peers) {
        let costs = spread(&contender.summary()).map(|cost| race.unit.cell(cost));
        table.row([path.into(), name.into()].into_iter().chain(costs));
    }
}

fn add_ratios(table: &mut Table, path: &str, race: &Race) {
    for rivals in &race.rivals {
        let by_cost =
            |a: &&Contender, b: &&Contender| a.summary().median().total_cmp(&b.summary().median());
        let Some(best) = rivals.peers.iter().min_by(by_cost) else { continue };
        for ours in &race.ours {
            let ratios =
                Summary::of(best.costs.iter().zip(&ours.costs).map(|(peer, ours)| peer / ours));
            let names = [path, &ours.name, &best.name].map(Cell::from);
            let met = rivals.target.map(|target| Cell::met(ratios.median() >= target));
            let verdict = [rivals.target.map(Cell::ratio).into(), met.into()];
            table.row(names.into_iter().chain(spread(&ratios).map(Cell::ratio)).chain(verdict));
        }
    }
}

fn add_limits(table: &mut Table, path: &str, race: &Race) {
    let Some(limit) = race.limit else { return };
    for ours in &race.ours {
        let cost = ours.summary().median();
        let (name, met) = (ours.name.as_str(), Cell::met(cost <= limit));
        table.row([path.into(), name.into(), race.unit.cell(cost), race.unit.cell(limit), met]);
    }
}

fn spread(summary: &Summary) -> [f64; 3] {
    [0.5, 0.0, 1.0].map(|q| summary.quantile(q))
}

/// Times `threads` threads that each call `share` with their part of the jobs.
fn shared_among(
    threads: usize,
    name: &str,
    share: impl Fn(usize) -> Result<()> + Sync + 'static,
) -> Contender {
    Contender::timed(name, move |jobs| {
        let (results, time) = threads::together(0..threads, |_| share(jobs / threads))?;
        results.into_iter().collect::<Result<()>>().map(|()| time)
    })
}
