//! Clients who hang up and retry, through a spike, on real threads.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use iss_manager::Config;
use tokio::runtime::Builder;
use tower::{ServiceExt, service_fn};

use super::server::Server;
use super::{Flags, SIZE_SIGMA};
use crate::control::Policy;
use crate::plot::{self, Color, Panel, Plot, Series};
use crate::progress;
use crate::report::{Cell, Report, Table};
use crate::storm::live::{self, LiveRun};
use crate::storm::{Clients, Front, Service};

/// The clients' patience, in job times.
const PATIENCE: f64 = 25.0;
const USUAL_LOAD: f64 = 0.7;
const SPIKE: f64 = 3.0;
/// Before, during and after the spike: each a length for 600 `--jobs`, in patiences, and a load.
const STRETCHES: [(f64, f64); 3] = [(12.0, USUAL_LOAD), (16.0, SPIKE), (20.0, USUAL_LOAD)];
const NAMES: [&str; 3] = ["Before", "During", "After"];
/// How many points each line of the plot has.
const POINTS: usize = 48;

pub(super) fn add(report: &mut Report, flags: &Flags) -> Result<()> {
    let _bar = progress::bar("spike", 1);
    let patience = PATIENCE * flags.job_time.as_secs_f64();
    let peak = flags.capacity as f64 / flags.job_time.as_secs_f64();
    let scale = (flags.jobs as f64 / 600.0).min(1.0);
    let stretches = STRETCHES.map(|(length, load)| (length * scale * patience, load * peak));
    let clients =
        Clients { retries: 2, longest_pause: patience / 5.0, ..Clients::new(patience, stretches) };

    let queue = Config::fixed(flags.capacity).maximum_wait(Duration::MAX);
    let ways = [
        ("No limit", plot::RED, Front::NoLimit),
        ("The right limit, a long queue", plot::PALETTE[3], Front::Iss(Policy::new(queue))),
        ("ISS under auto", plot::BLUE, Front::Iss(Policy::auto())),
    ];
    // Each has a server of its own, and they mostly wait, so they run side by side.
    let runtime = Builder::new_multi_thread().enable_time().build()?;
    let started = ways.map(|(name, color, front)| {
        (name, color, runtime.spawn(send_through(&front, clients.clone(), flags)))
    });
    let runs =
        started.into_iter().map(|(name, color, run)| Ok((name, color, runtime.block_on(run)?)));
    let runs = runs.collect::<Result<Vec<_>>>()?;

    report.note(format!(
        "In the spike, requests arrive at random, at {USUAL_LOAD} times the server's best rate and for a while at {SPIKE} times.\n\
         A client hangs up after {:.0?} and retries twice. The server finishes abandoned jobs.",
        Duration::from_secs_f64(patience),
    ));
    let mut table = Table::new(
        "Answers/s around a spike",
        ["Way"].into_iter().chain(NAMES).chain(["Median response"]),
    );
    for (name, _, run) in &runs {
        let rates = clients.stretches.iter().zip(stretches).map(|(stretch, (length, _))| {
            Cell::number(run.goodput(stretch.until - length..stretch.until))
        });
        table.row(
            [(*name).into()]
                .into_iter()
                .chain(rates)
                .chain([Cell::seconds(run.tally.median_response())]),
        );
    }
    report.table(table);
    report.plot(figure(&runs, &clients, peak).save("overload-goodput")?);
    Ok(())
}

fn send_through(
    front: &Front,
    clients: Clients,
    flags: &Flags,
) -> impl Future<Output = LiveRun> + use<> {
    let server = Arc::new(Server::new(flags.capacity));
    let back_end = Service::new(service_fn(move |size| {
        let ended = server.start(size);
        async move { Ok(ended.await?) }
    }));
    let (service, job_time) = (front.before(back_end, None).0, flags.job_time);
    live::run(clients, flags.seed, move |random| {
        let answer = service.clone().oneshot(job_time.mul_f64(random.lognormal(SIZE_SIGMA)));
        async move { answer.await.is_ok() }
    })
}

fn figure(runs: &[(&str, Color, LiveRun)], clients: &Clients, peak: f64) -> Plot {
    let end = clients.scored.end;
    let mut began = 0.0;
    let possible = clients.stretches.iter().flat_map(|stretch| {
        let rate = stretch.rate.min(peak);
        [(std::mem::replace(&mut began, stretch.until), rate), (stretch.until, rate)]
    });
    let mut panel = Panel::new("Answers a second that reach a waiting client", "Seconds")
        .series(Series::new("Demand, up to capacity", plot::GREY, possible).dashed());
    let step = end / POINTS as f64;
    for (name, color, run) in runs {
        let starts = (0..POINTS).map(|point| point as f64 * step);
        let points = starts.map(|start| (start + step / 2.0, run.goodput(start..start + step)));
        panel = panel.series(Series::new(*name, *color, points));
    }
    let [from, to] = [0, 1].map(|stretch| clients.stretches[stretch].until);
    let patience = Duration::from_secs_f64(clients.patience);
    Plot::new(
        "Through a spike, when clients hang up and retry",
        format!("A modelled server, asked for {SPIKE} times its capacity from {from:.0} s to {to:.0} s. Clients wait {patience:.0?}."),
    )
    .panel(panel)
}
