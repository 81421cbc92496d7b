//! ISS beside its peers, in virtual time.

use std::ops::Range;
use std::time::Duration;

use rayon::prelude::*;

use super::peers::{self, Known, Setting};
use super::{Figures, mean};
use crate::progress;
use crate::report::{Cell, Report, Table};
use crate::storm::{FAMILIES, Family, Front, Storm};

/// The fixed limits that tower is tried at, as multiples of the knee.
const KNEES: [f64; 7] = [0.75, 1.0, 1.25, 1.5, 2.0, 3.0, 6.0];
/// How much the capacity has changed, either way, since a stale limit was chosen.
const CHANGE: f64 = 4.0;
/// A run in real time is slowed until requests come at most this often, which a core keeps up with,
const REAL_RATE: f64 = 200_000.0;
/// and a job takes at least this many seconds.
const REAL_JOB_TIME: f64 = 0.0005;

/// For each family of overload, for each seed.
type Sweep = Vec<Vec<Figures>>;

fn families() -> impl Iterator<Item = &'static Family> {
    FAMILIES.iter().filter(|family| family.name != "usual load")
}

fn sweep(seeds: &[u64], measure: impl Fn(Storm, u64) -> Figures + Sync) -> Sweep {
    let runs =
        |family: &Family| seeds.par_iter().map(|&seed| measure(family.draw(seed), seed)).collect();
    families().map(runs).collect()
}

fn known(storm: &Storm) -> Known {
    let knee = storm.first.knee as f64 / storm.replicas as f64;
    Known { knee, patience: Duration::from_secs_f64(storm.clients.patience) }
}

fn sweep_setting(seeds: &[u64], (_, front): &Setting) -> Sweep {
    sweep(seeds, |mut storm, _| {
        if front(known(&storm)).needs_real_time() {
            let rate =
                storm.clients.stretches.iter().map(|stretch| stretch.rate).fold(0.0, f64::max);
            storm.stretch_time(
                (rate / REAL_RATE).max(REAL_JOB_TIME / storm.world.phases[0].job_time),
            );
        }
        Figures::of(&storm, &front(known(&storm)))
    })
}

/// The best fixed limit for this very run, and its results.
fn best_limit(storm: &Storm) -> (usize, Figures) {
    let knee = storm.scored.knee as f64 / storm.replicas as f64;
    let mut limits = KNEES.map(|knees| (knees * knee).round().max(1.0) as usize).to_vec();
    limits.dedup();
    let runs = limits.into_iter().map(|limit| (limit, Figures::of(storm, &Front::Tower(limit))));
    runs.max_by(|a, b| a.1.delivered.total_cmp(&b.1.delivered)).expect("there are limits to try")
}

/// A limit chosen for four times the capacity, or on odd seeds for a quarter of it.
fn stale_limit(storm: &Storm, seed: u64) -> Figures {
    let has_fallen = seed.is_multiple_of(2) || storm.scored.peak < storm.first.peak;
    let limit = best_limit(storm).0 as f64 * if has_fallen { CHANGE } else { 1.0 / CHANGE };
    Figures::of(storm, &Front::Tower(limit.ceil() as usize))
}

pub(super) fn add(report: &mut Report, seeds: Range<u64>, tuning_seeds: usize) {
    // Every other seed, so that seven cover each back end, and both ways with abandoned work.
    let tuning = Vec::from_iter(seeds.clone().step_by(2).take(tuning_seeds));
    let (peers, seeds) = (peers::all(), Vec::from_iter(seeds));
    let bar = progress::bar("peers", peers.len());
    let mut rows = Vec::new();
    for peer in &peers {
        let merit = |setting| {
            mean(sweep_setting(&tuning, setting).concat().iter().map(|run| run.delivered))
        };
        let has_choice = peer.settings.len() > 1;
        let scored = peer
            .settings
            .iter()
            .map(|setting| (if has_choice { merit(setting) } else { 0.0 }, setting));
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0)).expect("a peer has a setting").1;
        rows.push((peer.name, best.0.as_str(), sweep_setting(&seeds, best)));
        bar.inc(1);
    }
    rows.insert(3, ("tower", "best in hindsight", sweep(&seeds, |storm, _| best_limit(&storm).1)));
    rows.insert(
        4,
        ("tower", "that, x 4 or / 4", sweep(&seeds, |storm, seed| stale_limit(&storm, seed))),
    );

    let headings = ["Front", "Setting"].into_iter().chain(families().map(|family| family.name));
    let last = ["Worst run", "Auto in its worst family", "Response", "Refusal"];
    let mut table = Table::new("Goodput beside the peers", headings.chain(last));
    let goodputs = |sweep: &Sweep| -> Vec<f64> {
        sweep.iter().map(|runs| mean(runs.iter().map(|run| run.delivered))).collect()
    };
    let ours = goodputs(&rows[0].2);
    for (name, setting, sweep) in &rows {
        let (theirs, runs) = (goodputs(sweep), sweep.concat());
        let worst = theirs.iter().zip(&ours).min_by(|a, b| a.0.total_cmp(b.0));
        let last = [
            Cell::decimals(runs.iter().map(|run| run.delivered).fold(f64::NAN, f64::min), 3),
            worst.map(|(theirs, ours)| Cell::ratio(ours / theirs)).into(),
            Cell::decimals(mean(runs.iter().map(|run| run.response)), 2),
            Cell::decimals(mean(runs.iter().map(|run| run.refusal)), 3),
        ];
        let by_family = theirs.iter().map(|&goodput| Cell::decimals(goodput, 3));
        table.row([(*name).into(), (*setting).into()].into_iter().chain(by_family).chain(last));
    }
    report.note("After a spike demand is under the peak, so there the figure is the share of requests that succeed.");
    report.table(table);
}
