//! A server that thrashes: the same jobs sent sequentially, all at once and through ISS, and then a
//! spike of clients who hang up.

mod plots;
mod server;
mod spike;
mod ways;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use iss_manager::{Config, Iss, Manager, Status};

use crate::plot::{self, Color};
use crate::random::Random;
use crate::report::{Cell, Report, Table};
use crate::{flags, progress, threads};
use server::Server;
use ways::{Run, Way};

/// How much job sizes vary: the standard deviation of their logarithm.
const SIZE_SIGMA: f64 = 0.25;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Run each instance of this .toml or .properties file in place of the built-in settings (repeatable)
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Jobs in the burst, each sent by a thread of its own
    #[arg(long, default_value_t = 600, value_parser = flags::count(1..=10_000))]
    jobs: usize,
    /// Jobs that the server can hold before it slows down
    #[arg(long, default_value_t = 8, value_parser = flags::count(1..=256))]
    capacity: usize,
    /// A job's mean time on an idle server
    #[arg(long, default_value = "10ms", value_parser = flags::duration)]
    job_time: Duration,
    /// Seed of the job sizes
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// Everything measured of one way.
struct Measured {
    name: String,
    color: Color,
    burst: Run,
    /// The instance's status through the burst; empty for the ways without one.
    timeline: Vec<(f64, Status)>,
    /// A run for each number of callers.
    steady: Vec<(usize, Run)>,
}

pub(crate) fn run(flags: Flags) -> Result<Report> {
    let server = Arc::new(Server::new(flags.capacity));
    let mut ways = vec![
        ("Sequential".to_owned(), plot::GREY, Way::sequential(Arc::clone(&server))),
        ("All at once".to_owned(), plot::RED, Way::AllAtOnce(Arc::clone(&server))),
    ];
    for ((name, iss), color) in instances(&flags)?.into_iter().zip(plot::PALETTE.iter().cycle()) {
        ways.push((name, *color, Way::Through(iss, Arc::clone(&server))));
    }

    let jobs_each = flags.jobs + flags.loads().iter().map(|(_, jobs)| jobs).sum::<usize>();
    let bar = progress::bar("overload", ways.len() * jobs_each);
    let measured = ways
        .into_iter()
        .map(|(name, color, way)| measure(name, color, &way, &flags, &bar))
        .collect::<Result<Vec<_>>>()?;

    let mut report = Report::default();
    report.note(format!(
        "The threads are real; the server is modelled. It runs up to {} jobs at full speed, {:?} each.\n\
         Past that its throughput falls with the square of the crowd, down to {}% of its best.\n\
         In the burst, {} jobs arrive at once. A caller waits until it has a result or a request.",
        flags.capacity,
        flags.job_time,
        server::FLOOR * 100.0,
        flags.jobs,
    ));
    report.table(burst_table(&measured));
    report.table(speed_up_table(&measured));
    report.table(steady_table(&measured));
    spike::add(&mut report, &flags)?;
    report.plot(plots::load(&measured, &flags).save("overload-load")?);
    report.plot(plots::timeline(&measured, &flags).save("overload-timeline")?);
    Ok(report)
}

impl Flags {
    /// Callers and jobs of each steady load, from eight times the capacity down to one caller.
    fn loads(&self) -> Vec<(usize, usize)> {
        let most = (8 * self.capacity).min(self.jobs);
        std::iter::successors(Some(most), |&callers| (callers > 1).then_some(callers / 2))
            .map(|callers| (callers, callers * (self.jobs / 10).div_ceil(callers).max(3)))
            .collect()
    }

    fn sizes(&self, jobs: usize) -> Vec<Duration> {
        let mut random = Random::new(self.seed);
        (0..jobs).map(|_| self.job_time.mul_f64(random.lognormal(SIZE_SIGMA))).collect()
    }

    /// A band that suits the server, and a threshold that starts four times too high.
    fn built_in_config(&self) -> Config {
        Config::default()
            .asynchronicity_threshold(4 * self.capacity)
            .minimum_threshold(1)
            .minimum_execution_time(self.job_time.mul_f64(1.1))
            .maximum_execution_time(self.job_time.mul_f64(1.7))
            .number_of_groups(2)
            .elements_per_group(6)
    }
}

fn instances(flags: &Flags) -> Result<Vec<(String, Iss)>> {
    if flags.config.is_empty() {
        return Ok(vec![(
            "ISS".into(),
            Manager::new().get_with("overload", flags.built_in_config())?,
        )]);
    }
    let of_each_file = flags.config.iter().map(|file| instances_of(file));
    Ok(of_each_file.collect::<Result<Vec<_>>>()?.concat())
}

fn instances_of(file: &Path) -> Result<Vec<(String, Iss)>> {
    let manager = Manager::from_file(file)?;
    let mut names = manager.defined_instances();
    if names.is_empty() {
        names.push("defaults".into());
    }
    names
        .iter()
        .map(|name| Ok((format!("{}: {name}", file.display()), manager.get(name)?)))
        .collect()
}

fn measure(
    name: String,
    color: Color,
    way: &Way,
    flags: &Flags,
    bar: &ProgressBar,
) -> Result<Measured> {
    bar.set_message(name.clone());
    let send_burst = || way.run(&flags.sizes(flags.jobs), flags.jobs, bar);
    let interval = (flags.job_time / 2).max(Duration::from_millis(1));
    let (burst, timeline) = match way.iss() {
        Some(iss) => threads::watching(interval, || iss.status(), send_burst),
        None => (send_burst(), Vec::new()),
    };
    let burst = burst?;
    // The heaviest load comes first, so each starts from a threshold that has settled.
    let mut steady = Vec::new();
    for (callers, jobs) in flags.loads() {
        steady.insert(0, (callers, way.run(&flags.sizes(jobs), callers, bar)?));
    }
    if let Some(iss) = way.iss() {
        iss.shutdown(Duration::MAX);
    }
    Ok(Measured { name, color, burst, timeline, steady })
}

fn burst_table(measured: &[Measured]) -> Table {
    let mut table = Table::new(
        "Burst",
        [
            "Way",
            "Total time",
            "Jobs/s",
            "Mean response",
            "p99 response",
            "Median caller wait",
            "Mean caller wait",
            "Refused",
        ],
    );
    for Measured { name, burst, .. } in measured {
        table.row([
            name.as_str().into(),
            burst.total.into(),
            Cell::number(burst.throughput()),
            Cell::seconds(burst.response.mean()),
            Cell::seconds(burst.response.quantile(0.99)),
            Cell::seconds(burst.caller_wait.median()),
            Cell::seconds(burst.caller_wait.mean()),
            burst.refused.into(),
        ]);
    }
    table
}

fn speed_up_table(measured: &[Measured]) -> Table {
    let mut table = Table::new(
        "ISS in the burst",
        ["Way", "First threshold", "Last threshold", "Against sequential", "Against all at once"],
    );
    let (alternatives, instances) = measured.split_at(2);
    for ours in instances {
        let thresholds = [ours.timeline.first(), ours.timeline.last()]
            .map(|reading| reading.map(|(_, status)| status.threshold).into());
        let speed_ups = alternatives
            .iter()
            .map(|other| Cell::ratio(ours.burst.throughput() / other.burst.throughput()));
        table.row([ours.name.as_str().into()].into_iter().chain(thresholds).chain(speed_ups));
    }
    table
}

fn steady_table(measured: &[Measured]) -> Table {
    let names = measured.iter().map(|way| way.name.as_str());
    let mut table = Table::new("Jobs/s under steady load", ["Callers"].into_iter().chain(names));
    for (at, (callers, _)) in measured[0].steady.iter().enumerate() {
        let rates = measured.iter().map(|way| Cell::number(way.steady[at].1.throughput()));
        table.row([Cell::from(*callers)].into_iter().chain(rates));
    }
    table
}
