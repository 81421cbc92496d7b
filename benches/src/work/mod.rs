//! Real work on real threads: no limit, a sweep of fixed thresholds, band and auto.

pub(crate) mod local;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
mod results;

use std::time::{Duration, Instant};

use anyhow::Result;
use iss_manager::{Config, Iss, Manager};

use crate::random::Random;
use crate::report::Report;
use crate::summary::Summary;
use crate::{flags, progress, threads};

/// Every candidate gets one slice of time in each round, so that drift falls on all alike.
const ROUNDS: usize = 4;
/// Rounds at the start that are run but not counted.
const WARM_UP_ROUNDS: usize = 1;
/// The band, as multiples of a job's time when it runs alone.
const BAND: (f64, f64) = (1.5, 3.0);

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// About how long to run, shared among the candidates
    #[arg(long, default_value = "30s", value_parser = flags::duration)]
    time: Duration,
    /// Threads that each send one job after another [default: the scenario's own]
    #[arg(long, value_parser = flags::count(2..=2_000))]
    callers: Option<usize>,
    /// Seed of the jobs
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// One caller's way to do a job, with whatever it keeps between jobs.
type Job<'a> = Box<dyn FnMut(&mut Random) -> Result<()> + Send + 'a>;

struct Caller<'a> {
    job: Job<'a>,
    random: Random,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    NoLimit,
    Fixed(usize),
    Band,
    Auto,
}

struct Candidate {
    kind: Kind,
    iss: Option<Iss>,
    times: Vec<Times>,
    elapsed: Duration,
}

struct Times {
    /// From sending the job until its result, the queue included.
    response: Duration,
    /// The job's own code, from its first line to its last.
    execution: Duration,
}

/// Runs every candidate on `jobs`, one for each caller.
fn compare(name: &str, about: &str, flags: &Flags, jobs: Vec<Job>) -> Result<Report> {
    let mut seeds = Random::new(flags.seed);
    let mut callers: Vec<_> =
        jobs.into_iter().map(|job| Caller { job, random: seeds.fork() }).collect();
    let alone = callers[0].time_alone(flags.time / 100)?;
    let band = (alone.mul_f64(BAND.0), alone.mul_f64(BAND.1));
    let mut candidates = candidates(callers.len(), band)?;

    let slices = ROUNDS * candidates.len();
    let bar = progress::bar(name, slices);
    for round in 0..ROUNDS {
        let mut order: Vec<_> = candidates.iter_mut().collect();
        if round % 2 == 1 {
            order.reverse();
        }
        for candidate in order {
            let end = Instant::now() + flags.time / slices as u32;
            let iss = candidate.iss.as_ref();
            let (times, elapsed) =
                threads::together(&mut callers, |caller| caller.send_until(end, iss))?;
            let times = times.into_iter().collect::<Result<Vec<_>>>()?;
            if round >= WARM_UP_ROUNDS {
                candidate.times.extend(times.into_iter().flatten());
                candidate.elapsed += elapsed;
            }
            bar.inc(1);
        }
    }
    for iss in candidates.iter().filter_map(|candidate| candidate.iss.as_ref()) {
        iss.shutdown(Duration::MAX);
    }

    let setting = format!("{about}; {} callers on {} cores", callers.len(), threads::cores());
    let mut report = Report::default();
    report.note(format!(
        "{setting}.\nAlone, a job takes {alone:.2?}; the band is {:.2?} to {:.2?}. Auto has its defaults.",
        band.0, band.1
    ));
    results::add(&mut report, name, &setting, &candidates)?;
    Ok(report)
}

fn candidates(callers: usize, (fast, slow): (Duration, Duration)) -> Result<Vec<Candidate>> {
    let manager = Manager::new();
    let sweep = (0..).map(|power| 1 << power).take_while(|&threshold| threshold <= callers);
    let kinds =
        [Kind::NoLimit].into_iter().chain(sweep.map(Kind::Fixed)).chain([Kind::Band, Kind::Auto]);
    kinds
        .map(|kind| {
            let config = match kind {
                Kind::NoLimit => None,
                Kind::Fixed(threshold) => Some(Config::fixed(threshold)),
                Kind::Band => Some(
                    Config::default()
                        .minimum_threshold(1)
                        .maximum_threshold(callers)
                        .minimum_execution_time(fast)
                        .maximum_execution_time(slow),
                ),
                Kind::Auto => Some(Config::auto()),
            };
            let iss = config.map(|config| manager.get_with(&kind.name(), config)).transpose()?;
            Ok(Candidate { kind, iss, times: Vec::new(), elapsed: Duration::ZERO })
        })
        .collect()
}

impl Kind {
    fn name(self) -> String {
        match self {
            Self::NoLimit => "no limit".into(),
            Self::Fixed(threshold) => format!("fixed {threshold}"),
            Self::Band => "band".into(),
            Self::Auto => "auto".into(),
        }
    }
}

impl Caller<'_> {
    fn time_alone(&mut self, time: Duration) -> Result<Duration> {
        let times = self.send_until(Instant::now() + time, None)?;
        let summary = Summary::of(times.iter().map(|times| times.execution.as_secs_f64()));
        Ok(Duration::from_secs_f64(summary.median()))
    }

    /// Sends one job after another, at least one.
    fn send_until(&mut self, end: Instant, iss: Option<&Iss>) -> Result<Vec<Times>> {
        let mut times = Vec::new();
        while times.is_empty() || Instant::now() < end {
            let sent = Instant::now();
            let mut job = || {
                let started = Instant::now();
                (self.job)(&mut self.random).map(|()| started.elapsed())
            };
            let execution = match iss {
                Some(iss) => iss.job().fallible().call(job)??,
                None => job()?,
            };
            times.push(Times { response: sent.elapsed(), execution });
        }
        Ok(times)
    }
}
