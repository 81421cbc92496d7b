//! The default back end: one SQLite file, shared by the processes of one machine.

mod exchange;
mod group_commit;
mod open;
mod read;
mod write;

use std::path::Path;
use std::sync::Mutex;
use std::time::SystemTime;

use rusqlite::Connection;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};

use crate::channel::{Channel, Exchange, Lease, Reply, Submission};
use crate::record::millis;
use crate::sync::lock;
use crate::{Backlog, Error, Job, JobId, JobState};
use group_commit::GroupCommit;

#[derive(Debug)]
pub(crate) struct Sqlite {
    /// A connection of their own lets reads answer while a write waits for the disk.
    reader: Mutex<Connection>,
    writer: GroupCommit,
    file: open::Identity,
}

impl Sqlite {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let (writer, reader) = open::open(path).map_err(|error| error.opening(path.display()))?;
        Ok(Self {
            reader: Mutex::new(reader),
            writer: GroupCommit::new(writer),
            file: open::Identity::of(path)?,
        })
    }

    fn write<T: Send + 'static>(
        &self,
        change: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        self.file.check()?;
        self.writer.write(change)
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        self.file.check()?;
        query(&lock(&self.reader)).map_err(Error::unavailable)
    }
}

impl Channel for Sqlite {
    fn submit(&self, jobs: Submission) -> Result<Vec<JobId>, Error> {
        self.write(move |db| write::submit(db, &jobs, now()))
    }

    fn exchange(&self, exchange: &Exchange) -> Result<Reply, Error> {
        // Most upkeep finds nothing to change, and so need not keep other processes waiting. The
        // reader fails at the first write, if there is one.
        if exchange.upkeep.is_some()
            && exchange.logs.is_empty()
            && exchange.reports.is_empty()
            && exchange.take == 0
            && let Ok(reply) = self.read(|db| exchange::exchange(db, exchange, now()))
        {
            return Ok(reply);
        }
        let exchange = exchange.clone();
        self.write(move |db| exchange::exchange(db, &exchange, now()))
    }

    fn cancel(&self, id: JobId) -> Result<Option<JobState>, Error> {
        self.write(move |db| write::cancel(db, key(id), now()))
    }

    fn retry(&self, id: JobId) -> Result<Option<JobState>, Error> {
        self.write(move |db| write::retry(db, key(id)))
    }

    fn jobs(&self, from: JobId, limit: usize) -> Result<Vec<Job>, Error> {
        self.read(|db| read::jobs(db, key(from), limit, now()))
    }

    fn position(&self, id: JobId) -> Result<Option<usize>, Error> {
        self.read(|db| read::position(db, key(id)))
    }

    fn backlog(&self, queue: &str) -> Result<Backlog, Error> {
        self.read(|db| read::backlog(db, queue))
    }

    fn log(&self, attempt: Lease, offset: usize) -> Result<Vec<u8>, Error> {
        self.read(|db| read::log(db, attempt, offset))
    }
}

/// The wall clock, which is the only one that processes share across a restart of the machine.
fn now() -> i64 {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// An id or a count as SQLite's signed integer.
fn key(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// A state in a column. The wrapper keeps SQLite's traits off the public type.
struct State(JobState);

impl FromSql for State {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str()?.parse().map(Self).map_err(FromSqlError::other)
    }
}
