//! PostgreSQL as a back end: each request holds one of a few rows for a while.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use postgres::{Config, NoTls};
use tokio::sync::oneshot;
use tower::service_fn;

use crate::storm::Service;

pub(super) const ROWS: usize = 4;
pub(super) const HELD: Duration = Duration::from_millis(40);
pub(super) const CONNECTIONS: usize = 100;

/// Makes a table, and a pool of connections that serves requests for its rows until it is dropped.
///
/// As in any pool, a request whose caller has left gives up its wait for a connection, and a query
/// that has been sent runs to its end.
pub(super) fn pool(config: &Config, table: &str) -> Result<Service<usize>> {
    config.connect(NoTls)?.batch_execute(&format!(
        "CREATE UNLOGGED TABLE {table} (id int PRIMARY KEY, balance bigint NOT NULL);
         INSERT INTO {table} SELECT id, 0 FROM generate_series(0, {ROWS} - 1) AS id"
    ))?;
    let query = format!(
        "WITH held AS (UPDATE {table} SET balance = balance + 1 WHERE id = $1 RETURNING id)
         SELECT pg_sleep({}) FROM held",
        HELD.as_secs_f64()
    );
    let (sender, requests) = crossbeam_channel::unbounded::<(usize, oneshot::Sender<_>)>();
    for _ in 0..CONNECTIONS {
        let (mut client, requests) = (config.connect(NoTls)?, requests.clone());
        let update = client.prepare(&query)?;
        thread::Builder::new().spawn(move || {
            for (row, answer) in requests.iter().filter(|(_, answer)| !answer.is_closed()) {
                answer.send(client.execute(&update, &[&(row as i32)])).ok();
            }
        })?;
    }
    Ok(Service::new(service_fn(move |row| {
        let (answer, answered) = oneshot::channel();
        sender.send((row, answer)).ok();
        async move { Ok(answered.await?.map(drop)?) }
    })))
}
