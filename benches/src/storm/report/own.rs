//! The tables of ISS under auto, with nothing set.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;

use super::{Figures, mean};
use crate::control::Policy;
use crate::progress;
use crate::report::{Cell, Report, Table};
use crate::storm::{Family, Front};

const WORST_SHOWN: usize = 4;

struct Measured {
    seed: u64,
    back_end: &'static str,
    figures: Figures,
}

pub(super) fn add(report: &mut Report, families: &[&Family], seeds: Range<u64>) {
    let bar = progress::bar("auto", families.len());
    let sweep = |family: &&Family| {
        let measure = |seed| {
            let storm = family.draw(seed);
            let figures = Figures::of(&storm, &Front::Iss(Policy::auto()));
            Measured { seed, back_end: storm.back_end(), figures }
        };
        bar.inc(1);
        (family.name, seeds.clone().into_par_iter().map(measure).collect())
    };
    let mut sweeps: Vec<(&str, Vec<Measured>)> = families.iter().map(sweep).collect();
    report.table(by_family(&sweeps));
    report.table(by_back_end(&sweeps));
    report.table(worst_runs(&mut sweeps));
}

fn by_family(sweeps: &[(&str, Vec<Measured>)]) -> Table {
    #[rustfmt::skip]
    let mut table = Table::new("Auto by family", [
        "Family", "Goodput", "Least", "Succeeded", "Fewest", "Refused", "Most", "Response",
        "Slowest", "Refusal",
    ]);
    for (name, runs) in sweeps {
        let all = |read: fn(&Figures) -> f64| runs.iter().map(move |run| read(&run.figures));
        table.row([
            (*name).into(),
            Cell::decimals(mean(all(|run| run.goodput)), 3),
            Cell::decimals(all(|run| run.goodput).fold(f64::NAN, f64::min), 3),
            Cell::percent(mean(all(|run| run.succeeded))),
            Cell::percent(all(|run| run.succeeded).fold(f64::NAN, f64::min)),
            Cell::percent(mean(all(|run| run.refused))),
            Cell::percent(all(|run| run.refused).fold(f64::NAN, f64::max)),
            Cell::decimals(mean(all(|run| run.response)), 2),
            Cell::decimals(all(|run| run.response).fold(f64::NAN, f64::max), 2),
            Cell::decimals(mean(all(|run| run.refusal)), 3),
        ]);
    }
    table
}

fn by_back_end(sweeps: &[(&str, Vec<Measured>)]) -> Table {
    let names = sweeps.iter().map(|(name, _)| *name);
    let mut table = Table::new("Goodput by back end", ["Back end"].into_iter().chain(names));
    for back_end in BTreeSet::from_iter(sweeps[0].1.iter().map(|run| run.back_end)) {
        let goodputs = sweeps.iter().map(|(_, runs)| {
            let alike = runs.iter().filter(|run| run.back_end == back_end);
            Cell::decimals(mean(alike.map(|run| run.figures.goodput)), 3)
        });
        table.row([back_end.into()].into_iter().chain(goodputs));
    }
    table
}

fn worst_runs(sweeps: &mut [(&str, Vec<Measured>)]) -> Table {
    let headings = ["Family", "Seed", "Back end", "Goodput", "Succeeded", "Refused"];
    let mut table = Table::new("Worst runs", headings);
    for (name, runs) in sweeps {
        runs.sort_by(|a, b| a.figures.delivered.total_cmp(&b.figures.delivered));
        for Measured { seed, back_end, figures } in runs.iter().take(WORST_SHOWN) {
            table.row([
                (*name).into(),
                seed.to_string().into(),
                (*back_end).into(),
                Cell::decimals(figures.goodput, 3),
                Cell::percent(figures.succeeded),
                Cell::percent(figures.refused),
            ]);
        }
    }
    table
}
