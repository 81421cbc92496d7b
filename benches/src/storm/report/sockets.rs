//! The storm on real sockets: HTTP clients, an axum service for each front, and PostgreSQL.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::runtime::Runtime;
use tower::ServiceExt;

use super::database::{self, CONNECTIONS, HELD, ROWS};
use super::peers::{self, Known};
use crate::progress;
use crate::report::{Cell, Report, Table};
use crate::storm::{Clients, Front, Service, Tally, live};
use crate::work::postgres::PrivateServer;

const PATIENCE: Duration = Duration::from_secs(1);
/// Requests a second: a little under what the rows would allow with no time between two holders.
const CAPACITY: f64 = 95.0;
const KNEE: usize = 16;
const TOWER_LIMITS: [usize; 5] = [KNEE / 4, KNEE, 2 * KNEE, 3 * KNEE, 4 * KNEE];
/// Fronts that run side by side, each before a table of its own. They mostly wait.
const SIDE_BY_SIDE: usize = 5;

fn loads(time: Duration) -> [(&'static str, Clients); 4] {
    let (time, patience) = (time.as_secs_f64(), PATIENCE.as_secs_f64());
    let steady = |load| Clients::new(patience, [(time, load * CAPACITY)]);
    let (before, spike) = (time / 3.0, time / 6.0);
    let stretches = [(before, 0.7), (spike, 5.0), (time, 0.7)];
    let after_spike = Clients {
        scored: before + spike..before + spike + time,
        retries: 2,
        longest_pause: 0.2 * patience,
        ..Clients::new(patience, stretches.map(|(length, load)| (length, load * CAPACITY)))
    };
    [
        ("0.7x", steady(0.7)),
        ("2x", steady(2.0)),
        ("5x", steady(5.0)),
        ("After a spike", after_spike),
    ]
}

pub(super) fn add(report: &mut Report, time: Duration, seed: u64) -> Result<()> {
    let known = Known { knee: KNEE as f64, patience: PATIENCE };
    let mut fronts = Vec::from_iter(peers::all().iter().map(|peer| {
        let (setting, front) = &peer.settings[0];
        (format!("{}, {setting}", peer.name), front(known))
    }));
    fronts.splice(2..2, TOWER_LIMITS.map(|limit| (format!("tower, {limit}"), Front::Tower(limit))));
    let loads = loads(time);
    let bar = progress::bar("PostgreSQL", loads.len() * fronts.len());
    let mut tallies = vec![Vec::new(); fronts.len()];
    for (group, tallies) in fronts.chunks(SIDE_BY_SIDE).zip(tallies.chunks_mut(SIDE_BY_SIDE)) {
        for (_, clients) in &loads {
            let measured = measure(group.iter().map(|(_, front)| front), clients, seed)?;
            tallies.iter_mut().zip(measured).for_each(|(tallies, tally)| tallies.push(tally));
            bar.inc(group.len() as u64);
        }
    }

    report.note(format!(
        "Real sockets. Each request holds one of {ROWS} rows of PostgreSQL for {HELD:?}, which allows about {CAPACITY} a second.\n\
         Clients hang up after {PATIENCE:?}. The spike is 5x, with two retries. Every run starts cold."
    ));
    let names = || loads.iter().map(|(name, _)| *name);
    let last = ["Refused at 0.7x", "Succeeded after it", "Response at 2x", "Refusal at 2x"];
    let mut table = Table::new("Answers/s", ["Front"].into_iter().chain(names()).chain(last));
    for ((name, _), tallies) in fronts.iter().zip(&tallies) {
        let last = [
            Cell::percent(tallies[0].refused()),
            Cell::percent(tallies[3].succeeded()),
            Cell::seconds(tallies[1].median_response()),
            Cell::seconds(tallies[1].mean_refusal()),
        ];
        let rates = tallies.iter().map(|tally| Cell::decimals(tally.goodput(), 1));
        table.row([name.as_str().into()].into_iter().chain(rates).chain(last));
    }
    report.table(table);

    let mut table =
        Table::new("Auto against the best tower limit", ["Load", "Share", "Target of 90%"]);
    for (load, name) in names().enumerate().skip(1) {
        let towers = tallies[2..2 + TOWER_LIMITS.len()].iter().map(|tower| tower[load].goodput());
        let share = tallies[0][load].goodput() / towers.fold(f64::NAN, f64::max);
        table.row([name.into(), Cell::percent(share), Cell::met(share >= 0.9)]);
    }
    report.table(table);
    Ok(())
}

/// Sends the same requests to each front at once. The servers end with the runtime.
fn measure<'a>(
    fronts: impl ExactSizeIterator<Item = &'a Front>,
    clients: &Clients,
    seed: u64,
) -> Result<Vec<Tally>> {
    let server = PrivateServer::start(fronts.len() * CONNECTIONS)?;
    let pool = |(index, front): (usize, &Front)| {
        Ok(front.before(database::pool(&server.config(), &format!("rows_{index}"))?, None).0)
    };
    let services = fronts.enumerate().map(pool).collect::<Result<Vec<_>>>()?;
    Runtime::new()?.block_on(async {
        let mut runs = Vec::new();
        // Clones, so that each front is dropped outside this runtime: some own another.
        for service in services.iter().cloned() {
            let address = serve(service)?;
            runs.push(tokio::spawn(live::run(clients.clone(), seed, move |random| {
                let row = random.below(ROWS);
                async move { fetch(address, row).await.unwrap_or(false) }
            })));
        }
        let mut tallies = Vec::new();
        for run in runs {
            tallies.push(run.await?.tally);
        }
        Ok(tallies)
    })
}

fn serve(service: Service<usize>) -> Result<SocketAddr> {
    let handler = |Path(row)| async move {
        service.oneshot(row).await.map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::OK)
    };
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let listener = socket.listen(4096)?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, Router::new().route("/{row}", get(handler))).into_future());
    Ok(address)
}

/// One request on a connection of its own, which dropping the future closes.
async fn fetch(address: SocketAddr, row: usize) -> std::io::Result<bool> {
    let mut stream = TcpStream::connect(address).await?;
    let request = format!("GET /{row} HTTP/1.1\r\nHost: storm\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).await?;
    let mut response = Vec::new();
    stream.read_to_end(&mut response).await?;
    Ok(response.starts_with(b"HTTP/1.1 200"))
}
