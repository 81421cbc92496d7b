//! apalis-sqlite, with WAL and `synchronous = FULL`. The variant is how many jobs it fetches at a
//! time, or as many as it runs at once if that is more.

#[path = "../../driver.rs"]
mod driver;

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use apalis::prelude::*;
use apalis_sqlite::{Config, SqliteStorage};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

#[tokio::main]
async fn main() -> Result<()> {
    let run = driver::Run::from_args()?;
    let options = SqliteConnectOptions::new()
        .filename(&run.file)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full);
    // One connection is apalis's fastest: more only sleep on SQLite's write lock.
    let pool = SqlitePoolOptions::new().max_connections(1).test_before_acquire(false);
    let pool = pool.connect_with(options).await?;
    SqliteStorage::setup(&pool).await?;
    // `setup` has turned syncing off.
    sqlx::query("PRAGMA synchronous = FULL").execute(&pool).await?;

    let batch = run.variant.parse::<usize>()?.max(run.concurrency.into());
    let config = Config::default().queue("bench").batch_size(batch).lock_tasks(false);
    let storage = SqliteStorage::<u64>::new(&pool).with_config(config);
    let producer = storage.clone();
    run.submit(move |job| {
        let mut storage = producer.clone();
        async move { Ok(storage.push(job).await?) }
    })
    .await?;

    let worker = WorkerBuilder::new("bench")
        .backend(storage.poll_with_interval(Duration::from_millis(1)))
        .concurrency(run.concurrency.into())
        .build(async |job: u64| driver::ran(job));
    let all_recorded = async || {
        let unfinished = sqlx::query("SELECT 1 FROM Jobs WHERE status != 'Done' LIMIT 1");
        Ok(unfinished.fetch_optional(&pool).await?.is_none())
    };
    tokio::select! {
        ended = worker.run() => bail!("the worker ended early: {ended:?}"),
        drained = run.drain(all_recorded) => drained?,
    }
    let level: u8 = sqlx::query_scalar("PRAGMA synchronous").fetch_one(&pool).await?;
    ensure!(level == 2, "synchronous is {level}, not FULL");
    Ok(())
}
