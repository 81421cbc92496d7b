//! effectum, in two variants that both sync every commit.
//!
//! `shipped` is effectum as it comes. It asks for WAL with a misspelt pragma, and so gets a rollback
//! journal. `wal` gives it the journal that it wanted, with the `synchronous = FULL` of ISS.

#[path = "../../driver.rs"]
mod driver;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Arc;

use anyhow::{Result, ensure};
use effectum::{Job, JobRunner, Queue, RunningJob, Worker};
use rusqlite::{Connection, ffi};

#[tokio::main]
async fn main() -> Result<()> {
    let run = driver::Run::from_args()?;
    if run.variant == "wal" {
        use_wal_with_full_sync(&run.file)?;
    }
    let queue = Arc::new(Queue::new(run.file.as_ref()).await?);
    let producer = queue.clone();
    run.submit(move |job| {
        let queue = producer.clone();
        async move { Ok(Job::builder("bench").json_payload(&job)?.add_to(&queue).await.map(drop)?) }
    })
    .await?;

    let handler = |job: RunningJob, _: Arc<()>| async move { job.json_payload().map(driver::ran) };
    let _worker = Worker::builder(&queue, Arc::new(()))
        .max_concurrency(run.concurrency)
        .jobs([JobRunner::builder("bench", handler).build()])
        .build()
        .await?;
    run.drain(async || {
        Ok(queue.num_active_jobs().await.map(|jobs| jobs.pending + jobs.running == 0)?)
    })
    .await?;
    // effectum's writer thread panics if it outlives the runtime.
    std::process::exit(0)
}

/// effectum has no setting for either. The journal mode stays with the file; and each connection is
/// made to ignore effectum's `synchronous = NORMAL`, which leaves it at SQLite's default of FULL.
fn use_wal_with_full_sync(file: &str) -> Result<()> {
    type Text = *const c_char;
    unsafe extern "C" fn judge(
        _: *mut c_void,
        action: c_int,
        name: Text,
        value: Text,
        _: Text,
        _: Text,
    ) -> c_int {
        let sets_pragma = action == ffi::SQLITE_PRAGMA && !value.is_null();
        // SAFETY: for a pragma, SQLite passes its name as a C string.
        let ignored = sets_pragma && unsafe { CStr::from_ptr(name) } == c"synchronous";
        if ignored { ffi::SQLITE_IGNORE } else { ffi::SQLITE_OK }
    }
    unsafe extern "C" fn on_open(
        db: *mut ffi::sqlite3,
        _: *mut Text,
        _: *const ffi::sqlite3_api_routines,
    ) -> c_int {
        // SAFETY: SQLite passes an open connection.
        unsafe { ffi::sqlite3_set_authorizer(db, Some(judge), std::ptr::null_mut()) }
    }
    // SAFETY: `on_open` has the signature of an extension's entry point.
    unsafe { ffi::sqlite3_auto_extension(Some(on_open)) };

    let db = Connection::open(file)?;
    db.pragma_update_and_check(None, "journal_mode", "wal", |_| Ok(()))?;
    db.pragma_update(None, "synchronous", "normal")?;
    let level: u8 = db.pragma_query_value(None, "synchronous", |row| row.get(0))?;
    ensure!(level == 2, "synchronous is {level}, not FULL");
    Ok(())
}
