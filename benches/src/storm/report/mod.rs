//! `cargo xtask bench storm`: sweeps seeds in virtual time, then loads a real server.

mod comparison;
mod database;
mod own;
mod peers;
mod sockets;
mod trace;

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{FAMILIES, Family, Front, LOOKALIKES, Storm, simulate};
use crate::flags;
use crate::report::Report;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Seeds for each family; 0 leaves virtual time out. Every 14 cover each back end both ways
    #[arg(long, default_value_t = 140, value_parser = flags::count(0..=100_000))]
    seeds: usize,
    /// The first of them. The constants were chosen on seeds under 1,000,000
    #[arg(long, default_value_t = 7_000_000)]
    first_seed: u32,
    /// How many of them each peer runs; 0 leaves the peers out of virtual time
    #[arg(long, default_value_t = 14, value_parser = flags::count(0..=100_000))]
    peer_seeds: usize,
    /// How many of those choose a peer's best setting
    #[arg(long, default_value_t = 7, value_parser = flags::count(1..=100_000))]
    tuning_seeds: usize,
    /// How long each load on PostgreSQL is measured for
    #[arg(long, default_value = "30s", value_parser = flags::duration)]
    time: Duration,
    /// In virtual time, run only the families whose name contains this
    #[arg(long, value_name = "SUBSTRING", default_value = "")]
    only: String,
    /// Leave PostgreSQL out
    #[arg(long)]
    no_sockets: bool,
    /// Print only the course of one run under auto: this family's, at --first-seed
    #[arg(long, value_name = "FAMILY")]
    trace: Option<String>,
}

pub(crate) fn run(flags: Flags) -> Result<Report> {
    let first = u64::from(flags.first_seed);
    let seeds = |count: usize| -> Range<u64> { first..first + count as u64 };
    let mut report = Report::default();
    let names = || Vec::from_iter(FAMILIES.iter().chain(LOOKALIKES).map(|all| all.name)).join("; ");
    if let Some(name) = &flags.trace {
        let family = Family::named(name)
            .with_context(|| format!("no family {name:?}; choose from: {}", names()))?;
        trace::add(&mut report, &family.draw(first));
        return Ok(report);
    }
    if flags.seeds > 0 {
        report.note(
            "Virtual time. Goodput is the answers that reach a waiting client, over the back end's peak.\n\
             Response is the median time of a success, and refusal the mean time of one, over the patience.",
        );
        let chosen = |family: &&Family| family.name.contains(&flags.only);
        let families = Vec::from_iter(FAMILIES.iter().chain(LOOKALIKES).filter(chosen));
        ensure!(!families.is_empty(), "--only {:?} matches none of: {}", flags.only, names());
        own::add(&mut report, &families, seeds(flags.seeds));
        if flags.peer_seeds > 0 {
            comparison::add(&mut report, seeds(flags.peer_seeds), flags.tuning_seeds);
        }
    }
    if !flags.no_sockets {
        sockets::add(&mut report, flags.time, first)?;
    }
    Ok(report)
}

/// A run's results, free of its scale.
#[derive(Clone, Copy)]
struct Figures {
    goodput: f64,
    succeeded: f64,
    /// The goodput under overload, and otherwise the share that succeeded.
    delivered: f64,
    refused: f64,
    response: f64,
    refusal: f64,
}

impl Figures {
    fn of(storm: &Storm, front: &Front) -> Self {
        let (tally, patience) = (simulate(storm, front).tally, storm.clients.patience);
        let goodput = tally.goodput() / storm.scored.peak;
        Self {
            goodput,
            delivered: if storm.is_overload() { goodput } else { tally.succeeded() },
            succeeded: tally.succeeded(),
            refused: tally.refused(),
            response: tally.median_response() / patience,
            refusal: tally.mean_refusal() / patience,
        }
    }
}

/// The mean of the values that there are: a run with no success has no response time.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    crate::summary::Summary::of(values.filter(|value| value.is_finite())).mean()
}
