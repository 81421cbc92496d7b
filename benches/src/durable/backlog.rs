//! What it costs to take a job and record its result, from a short backlog and from a long one.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use iss_jobs::channel::{Ending, Exchange, Report, Upkeep};
use iss_jobs::{Queue, Store};
use tempfile::TempDir;

use super::Flags;
use crate::progress;
use crate::report::{Cell, Table};
use crate::summary::Summary;

const WRITES: usize = 200;

/// One job to a write is mostly the disk's time, which could hide a slow search; many is not.
const JOBS_PER_WRITE: [usize; 2] = [1, 64];

pub(super) fn run(flags: &Flags) -> Result<Table> {
    let sizes = [flags.backlog / 100, flags.backlog];
    let bar = progress::bar("durable, backlog", 1 + JOBS_PER_WRITE.len());
    let backlogs = [Backlog::of(sizes[0], flags)?, Backlog::of(sizes[1], flags)?];
    let [short, long] = sizes.map(|size| format!("From {size}"));
    let mut table =
        Table::new("Cost of a take", ["Jobs per write", &short, &long, "Ratio", "Within twice"]);
    for take in JOBS_PER_WRITE {
        bar.inc(1);
        let mut costs = [Vec::new(), Vec::new()];
        for _ in 0..WRITES {
            for (backlog, costs) in backlogs.iter().zip(&mut costs) {
                costs.push(backlog.cost_per_job(take)?);
            }
        }
        let [short, long] = costs.map(|costs| Summary::of(costs).median());
        let ratio = long / short;
        table.row([
            take.into(),
            Cell::seconds(short),
            Cell::seconds(long),
            Cell::ratio(ratio),
            Cell::met(ratio <= 2.0),
        ]);
    }
    Ok(table)
}

struct Backlog {
    store: Store,
    queue: Queue<usize>,
    _folder: TempDir,
}

impl Backlog {
    fn of(size: usize, flags: &Flags) -> Result<Self> {
        let folder = flags.new_folder()?;
        let store = Store::open(folder.path().join("jobs.db"))?;
        let queue = store.queue("bench")?;
        for first in (0..size).step_by(10_000) {
            queue.job().submit_all(&(first..size).take(10_000).collect::<Vec<_>>())?;
        }
        Ok(Self { store, queue, _folder: folder })
    }

    /// Times a take with all of a worker's upkeep, and the report. The backlog keeps its length.
    fn cost_per_job(&self, take: usize) -> Result<f64> {
        self.queue.job().submit_all(&vec![0; take])?;
        let idle = Exchange {
            queue: self.queue.name().into(),
            lease: Duration::MAX,
            ..Exchange::default()
        };
        let upkeep = Some(Upkeep { held: Vec::new(), retention: Duration::MAX });
        let began = Instant::now();
        let taken =
            self.store.channel().exchange(&Exchange { take, upkeep, ..idle.clone() })?.taken;
        let done =
            |(lease, _)| Report { lease, ending: Ending::Succeeded, exit_code: None, error: None };
        let reports: Vec<_> = taken.into_iter().map(done).collect();
        ensure!(reports.len() == take, "a take came up short");
        self.store.channel().exchange(&Exchange { reports, ..idle })?;
        Ok(began.elapsed().as_secs_f64() / take as f64)
    }
}
