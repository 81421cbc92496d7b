//! Every other public interface, at a usual size and at ten times that: no cost per operation may
//! grow with the size.

mod groups;
mod instances;
mod managers;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::report::{Cell, Report, Table};
use crate::summary::Summary;
use crate::{flags, progress};

/// The most that an operation may cost at ten times the size, as a multiple of its usual cost.
const MOST_GROWTH: f64 = 2.0;
/// The bytes that a small and a large closure capture.
const SMALL: usize = 8;
const LARGE: usize = 1_024;
/// A deadline or time-out that is never reached.
const HOUR: Duration = Duration::from_secs(3_600);

/// Gives the seconds that one operation takes at this size.
type Measure = fn(usize) -> Result<f64>;

struct Case {
    name: &'static str,
    usual: usize,
    /// What the size counts.
    unit: &'static str,
    /// With the bytes that its closure captures, if it has one.
    measures: &'static [(Option<usize>, Measure)],
}

macro_rules! case {
    ($name:literal, $usual:literal $unit:literal, $module:ident::$measure:ident) => {
        Case { name: $name, usual: $usual, unit: $unit, measures: &[(None, $module::$measure)] }
    };
    ($name:literal, $usual:literal $unit:literal, $module:ident::$measure:ident<_>) => {
        Case {
            name: $name,
            usual: $usual,
            unit: $unit,
            measures: &[
                (Some(SMALL), $module::$measure::<SMALL>),
                (Some(LARGE), $module::$measure::<LARGE>),
            ],
        }
    };
}

const CASES: &[Case] = &[
    case!("Manager::get", 100 "instances", managers::get),
    case!("load and make instances", 1_000 "instances", managers::load),
    case!("Manager::status, per instance", 100 "instances", managers::status),
    case!("tower layer", 10_000 "calls", managers::tower_layer<_>),
    case!("acquire, with a slot free", 10_000 "permits", instances::acquire),
    case!("acquire, in a queue", 10_000 "waiting", instances::acquire_in_turn),
    case!("execute, inline", 10_000 "jobs", instances::execute<_>),
    case!("execute, inline, with options", 10_000 "jobs", instances::execute_with_options<_>),
    case!("submit and wait", 10_000 "queued", instances::submit<_>),
    case!("submit and wait, with options", 10_000 "queued", instances::submit_with_options<_>),
    case!("cancel, oldest first", 10_000 "queued", instances::cancel<_>),
    case!("cancel, in random order", 10_000 "queued", instances::cancel_at_random<_>),
    case!("position, oldest first", 10_000 "queued", instances::position),
    case!("position, in random order", 10_000 "queued", instances::position_at_random),
    case!("estimated_wait, in random order", 10_000 "queued", instances::estimated_wait),
    case!("request_state, in random order", 10_000 "queued", instances::request_state),
    case!("status while busy", 10_000 "queued", instances::status),
    case!("tracker: track, get and wait", 10_000 "keys", instances::tracker<_>),
    case!("ordered map", 10_000 "items", instances::ordered_map<_>),
    case!("keyed jobs, one key", 10_000 "jobs", groups::one_key<_>),
    case!("keyed jobs, a key each", 10_000 "jobs", groups::a_key_each<_>),
    case!("timed jobs, set and run", 10_000 "jobs", groups::timed_and_run<_>),
    case!("timed jobs, set and cancelled", 10_000 "pending", groups::timed_and_cancelled<_>),
    case!("broadcast, per target", 100 "targets", groups::broadcast<_>),
];

#[derive(clap::Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    rows: flags::Rows,
    /// Divide every size by this, for a quick run
    #[arg(long, default_value_t = 1, value_parser = flags::count(1..=1_000))]
    shrink: usize,
}

pub(crate) fn run(flags: Flags) -> Result<Report> {
    let cases = flags.rows.choose(CASES, |case| case.name)?;
    let mut table = Table::new(
        "Cost per operation",
        ["Interface", "Closure bytes", "Usual size", "Cost", "At ten times", "Growth", "Result"],
    );
    let bar = progress::bar("interfaces", cases.len());
    for case in cases {
        bar.set_message(case.name);
        let size = case.usual.div_ceil(flags.shrink);
        for &(closure, measure) in case.measures {
            let rounds = (0..flags.rows.rounds).map(|_| Ok((measure(size)?, measure(10 * size)?)));
            let (usual, tenfold): (Vec<f64>, Vec<f64>) = rounds.collect::<Result<_>>()?;
            let [usual, tenfold] = [usual, tenfold].map(|costs| Summary::of(costs).median());
            table.row([
                case.name.into(),
                closure.into(),
                format!("{} {}", Cell::from(size), case.unit).into(),
                Cell::seconds(usual),
                Cell::seconds(tenfold),
                Cell::ratio(tenfold / usual),
                Cell::met(tenfold / usual <= MOST_GROWTH),
            ]);
        }
        bar.inc(1);
    }
    let mut report = Report::default();
    report.note(format!(
        "Medians of {} rounds, the two sizes in turns. The target is a growth of at most {MOST_GROWTH}x.",
        flags.rows.rounds
    ));
    report.table(table);
    Ok(report)
}

/// The seconds that `body` takes for each of its operations.
fn time_per(operations: usize, body: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    body()?;
    Ok(start.elapsed().as_secs_f64() / operations as f64)
}

/// The seconds that `operation` takes, over `0..times`.
fn time_each<T>(times: usize, mut operation: impl FnMut(usize) -> Result<T>) -> Result<f64> {
    time_per(times, || (0..times).try_for_each(|at| operation(at).map(black_box).map(drop)))
}

/// An empty job that captures this many bytes.
fn job<const BYTES: usize>() -> impl Fn() -> u8 + Copy + Send + Sync + 'static {
    let captured = black_box([1; BYTES]);
    move || black_box(&captured)[0]
}
