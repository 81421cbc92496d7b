//! Every operation at once, from many threads, with panics and refused threads. Nothing may be
//! lost, and nothing left over.

mod books;
mod caller;
mod jobs;
mod round;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use crate::report::{Cell, Report, Table};
use crate::{flags, heap, progress, threads};
use books::{Books, Count};
use round::Round;

/// Jobs through each instance. Many short lives test building and ending too.
const ROUND_JOBS: usize = 10_000;
/// With no job sent or ended for this long, a wake-up has been lost.
const PATIENCE: Duration = Duration::from_secs(30);
/// Room for what the process sets up once, such as the timer's empty map.
const MEMORY_ALLOWANCE: usize = 4_096;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// How long to run
    #[arg(long, default_value = "20s", value_parser = flags::duration)]
    time: Duration,
    /// Run until this many jobs have been accepted, however long it takes
    #[arg(long, conflicts_with = "time", value_parser = flags::count(1..=10_000_000_000))]
    jobs: Option<usize>,
    /// Threads that send jobs
    #[arg(long, default_value_t = 8, value_parser = flags::count(1..=1_000))]
    threads: usize,
    /// Seed of the first round; each later round takes the next
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub(crate) fn run(flags: Flags) -> Result<Report> {
    let books = Arc::new(Books::default());
    let bar = progress::bar("stress", 1_000);
    let (start, threads_before) = (Instant::now(), threads::count());
    let done = || match flags.jobs {
        Some(jobs) => books.read(Count::Accepted) as f64 / jobs as f64,
        None => start.elapsed().div_duration_f64(flags.time),
    };

    let ((rounds, threads_left), memory) = heap::count(|| {
        let mut rounds = 0;
        let outcome = loop {
            let round = Round {
                seed: flags.seed.wrapping_add(rounds),
                callers: flags.threads,
                jobs: ROUND_JOBS,
            };
            if let Err(fault) = run_watched(round, &books) {
                break Err(fault.context(format!("in the round of --seed {}", round.seed)));
            }
            rounds += 1;
            bar.set_position((done() * 1e3) as u64);
            if done() >= 1.0 {
                break Ok(rounds);
            }
        };
        let threads_left = threads_before.filter(|_| outcome.is_ok()).map(threads_left_over);
        (outcome, threads_left)
    });

    let mut report = Report::default();
    let mut counts = Table::new("Counts", ["Count", "Total"]);
    for (count, name) in Count::SHOWN {
        counts.row([name.into(), books.read(count).into()]);
    }
    report.table(counts);
    match rounds {
        Ok(rounds) => {
            report.note(format!(
                "{rounds} instances in {:.1?}, with a heap of at most {}. In each, every job ended exactly once,\n\
                 the threshold held, the instance's totals matched these, and no slot was left taken.",
                start.elapsed(),
                indicatif::HumanBytes(memory.peak_bytes.unsigned_abs() as u64),
            ));
            add_leftovers(&mut report, threads_left, memory.bytes);
        }
        Err(fault) => report.fault(format!("{fault:#}")),
    }
    Ok(report)
}

/// Runs a round on a thread of its own, so that a hang can be reported.
fn run_watched(round: Round, books: &Arc<Books>) -> Result<()> {
    let (iss, group) = round.build(books)?;
    let (running, ended) = crossbeam_channel::bounded::<()>(0);
    let thread = thread::spawn({
        let (iss, books) = (iss.clone(), Arc::clone(books));
        move || {
            let _running = running;
            round.run(&iss, &group, &books)
        }
    });
    let mut activity = books.activity();
    while ended.recv_timeout(PATIENCE).is_err_and(|error| error.is_timeout()) {
        if std::mem::replace(&mut activity, books.activity()) == books.activity() {
            return Err(anyhow!("nothing has moved for {PATIENCE:?}: {:?}", iss.status()));
        }
    }
    thread.join().map_err(|_| anyhow!("a caller panicked"))?
}

/// Gives threads that are on their way out the time to go.
fn threads_left_over(before: usize) -> usize {
    let start = Instant::now();
    loop {
        let left = threads::count().unwrap_or(before).saturating_sub(before);
        if left == 0 || start.elapsed() > PATIENCE {
            return left;
        }
        thread::sleep(Duration::from_millis(10));
    }
}

fn add_leftovers(report: &mut Report, threads: Option<usize>, bytes: isize) {
    let mut table = Table::new("Left over", ["What", "Count", "At most", "Result"]);
    let bytes = Some(bytes.max(0).unsigned_abs());
    for (what, left, most) in [("threads", threads, 0), ("bytes", bytes, MEMORY_ALLOWANCE)] {
        table.row([
            what.into(),
            left.into(),
            most.into(),
            left.map(|left| Cell::met(left <= most)).into(),
        ]);
        if let Some(left) = left.filter(|&left| left > most) {
            report.fault(format!("{left} {what} are left over"));
        }
    }
    report.table(table);
}
