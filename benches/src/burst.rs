//! A working group's threads as its load bursts and ebbs.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use iss_manager::WorkingGroup;

use crate::plot::{self, Panel, Plot, Series};
use crate::random::Random;
use crate::report::{Cell, Report, Table};
use crate::summary::Summary;
use crate::{flags, progress, threads};

const JOB_TIME: Duration = Duration::from_millis(20);

/// Each phase's load, as a share of what the most threads can do, and its length in keep-alives.
/// A trickle keeps less than one thread busy, yet would touch every thread if they took turns.
const PHASES: [(&str, Option<f64>, f64); 5] = [
    ("trickle", None, 1.0),
    ("burst", Some(1.25), 1.5),
    ("trickle after the burst", None, 3.0),
    ("a third of capacity", Some(1.0 / 3.0), 2.0),
    ("trickle again", None, 2.5),
];
const TRICKLE_BUSY_THREADS: f64 = 0.9;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The fewest threads that the group keeps
    #[arg(long, default_value_t = 4, value_parser = flags::count(0..=1_000))]
    min_threads: usize,
    /// The most threads that the group starts
    #[arg(long, default_value_t = 64, value_parser = flags::count(1..=1_000))]
    max_threads: usize,
    /// How long a thread may idle; the run takes ten times this
    #[arg(long, default_value = "2s", value_parser = flags::duration)]
    keep_alive: Duration,
    /// Seed of the job sizes
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

struct Phase {
    name: &'static str,
    /// The threads that the load would keep busy.
    load: f64,
    /// In seconds since the run began.
    span: std::ops::Range<f64>,
    waits: Summary,
}

#[derive(Clone, Copy)]
struct Reading {
    threads: usize,
    queued: usize,
}

pub(crate) fn run(flags: Flags) -> Result<Report> {
    let group = WorkingGroup::builder("burst")
        .min_threads(flags.min_threads)
        .max_threads(flags.max_threads)
        .keep_alive(flags.keep_alive)
        .build()?;
    let read = || {
        let status = group.status();
        Reading { threads: status.threads, queued: status.queued }
    };
    let (phases, readings) =
        threads::watching(flags.keep_alive / 100, read, || send(&group, &flags));
    group.shutdown(Duration::MAX);
    let phases = phases?;

    let setting = format!(
        "{} to {} threads with a keep-alive of {:?}; jobs sleep about {JOB_TIME:?}.",
        flags.min_threads, flags.max_threads, flags.keep_alive
    );
    let mut report = Report::default();
    report.note(format!("{setting} Load is the threads that the arriving jobs would keep busy."));
    report.table(table(&phases, &readings, flags.min_threads));
    report.plot(figure(setting, &phases, &readings).save("burst")?);
    Ok(report)
}

fn send(group: &WorkingGroup, flags: &Flags) -> Result<Vec<Phase>> {
    let total = flags.keep_alive.mul_f64(PHASES.iter().map(|(.., length)| length).sum());
    let bar = progress::timed_bar("burst", total);
    let mut random = Random::new(flags.seed);
    let (start, mut due, mut end) = (Instant::now(), Duration::ZERO, Duration::ZERO);
    let mut sent = Vec::new();
    for (name, share, length) in PHASES {
        let load = share.map_or(TRICKLE_BUSY_THREADS, |share| share * flags.max_threads as f64);
        let begin = end;
        end += flags.keep_alive.mul_f64(length);
        let mut requests = Vec::new();
        while due < end {
            thread::sleep(due.saturating_sub(start.elapsed()));
            let (sent_at, size) = (Instant::now(), JOB_TIME.mul_f64(random.lognormal(0.2)));
            requests.push(group.submit(move || {
                let wait = sent_at.elapsed();
                thread::sleep(size);
                wait.as_secs_f64()
            })?);
            bar.set_position(due.as_millis() as u64);
            due += JOB_TIME.div_f64(load);
        }
        sent.push((name, load, begin.as_secs_f64()..end.as_secs_f64(), requests));
    }
    sent.into_iter()
        .map(|(name, load, span, requests)| {
            let waits = requests
                .into_iter()
                .map(|request| request.wait())
                .collect::<Result<Vec<_>, _>>()?;
            Ok(Phase { name, load, span, waits: Summary::of(waits) })
        })
        .collect()
}

fn table(phases: &[Phase], readings: &[(f64, Reading)], min_threads: usize) -> Table {
    let mut table = Table::new(
        "Phases",
        [
            "Phase",
            "Load",
            "Jobs",
            "p99 wait",
            "Most threads",
            "Threads at the end",
            "At the minimum after",
        ],
    );
    for phase in phases {
        let during = || readings.iter().filter(|(at, _)| phase.span.contains(at));
        let shrunk = during()
            .skip_while(|(_, now)| now.threads <= min_threads)
            .find(|(_, now)| now.threads <= min_threads);
        table.row([
            phase.name.into(),
            Cell::number(phase.load),
            phase.waits.count().into(),
            Cell::seconds(phase.waits.quantile(0.99)),
            during().map(|(_, now)| now.threads).max().into(),
            during().next_back().map(|(_, now)| now.threads).into(),
            shrunk.map(|(at, _)| Cell::seconds(at - phase.span.start)).into(),
        ]);
    }
    table
}

fn figure(setting: String, phases: &[Phase], readings: &[(f64, Reading)]) -> Plot {
    let load = phases
        .iter()
        .flat_map(|phase| [(phase.span.start, phase.load), (phase.span.end, phase.load)]);
    let line =
        |read: fn(Reading) -> usize| readings.iter().map(move |&(at, now)| (at, read(now) as f64));
    Plot::new("A working group follows its load", setting)
        .panel(
            Panel::new("Threads", "")
                .series(Series::new("Load, in busy threads", plot::GREY, load).filled())
                .series(Series::new("Threads", plot::BLUE, line(|now| now.threads)).stepped()),
        )
        .panel(
            Panel::new("Jobs in the queue", "Seconds")
                .series(Series::new("", plot::BLUE, line(|now| now.queued)).filled()),
        )
}
