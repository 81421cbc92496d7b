//! Questions that change nothing.

use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use super::{State, key};
use crate::channel::Lease;
use crate::record::{HISTORY, Record, duration};
use crate::{Backlog, Job, JobId};

pub(super) fn jobs(db: &Connection, from: i64, limit: usize, now: i64) -> Result<Vec<Job>> {
    let job = |row: &Row| {
        let record = Record {
            id: row.get::<_, i64>(0)? as JobId,
            queue: row.get(1)?,
            state: row.get::<_, State>(2)?.0,
            due: row.get(3)?,
            attempts: row.get(4)?,
            exit_code: row.get(5)?,
            error: row.get(6)?,
            submitted: row.get(7)?,
            started: row.get(8)?,
            payload: row.get(9)?,
        };
        Ok(record.into_job(now))
    };
    db.prepare_cached(
        "SELECT id, queue, state, due, attempts, exit_code, error, submitted, started, json
         FROM jobs JOIN payloads USING (id) WHERE id >= ? ORDER BY id LIMIT ?",
    )?
    .query_map([from, key(limit)], job)?
    .collect()
}

pub(super) fn position(db: &Connection, id: i64) -> Result<Option<usize>> {
    db.prepare_cached(
        "SELECT (SELECT count(*) FROM jobs
                 WHERE queue = job.queue AND state = 'queued' AND due = 0 AND id < job.id)
         FROM jobs AS job WHERE id = ? AND state = 'queued'",
    )?
    .query_row([id], |row| count(row, 0))
    .optional()
}

pub(super) fn backlog(db: &Connection, queue: &str) -> Result<Backlog> {
    db.prepare_cached(
        "SELECT (SELECT count(*) FROM jobs WHERE queue = ?1 AND state = 'scheduled'),
                (SELECT count(*) FROM jobs WHERE queue = ?1 AND state = 'queued'),
                (SELECT count(*) FROM jobs WHERE queue = ?1 AND state = 'running'),
                (SELECT sum(took) / count(*) FROM (
                    SELECT due - started AS took FROM jobs
                    WHERE queue = ?1 AND state = 'succeeded' ORDER BY due DESC LIMIT ?2))",
    )?
    .query_row(params![queue, HISTORY], |row| {
        Ok(Backlog {
            scheduled: count(row, 0)?,
            queued: count(row, 1)?,
            running: count(row, 2)?,
            mean_execution_time: row.get::<_, Option<i64>>(3)?.map(duration),
        })
    })
}

pub(super) fn log(db: &Connection, attempt: Lease, offset: usize) -> Result<Vec<u8>> {
    let mut chunks = db.prepare_cached(
        "SELECT start, bytes FROM logs
         WHERE job = ? AND attempt = ? AND start + length(bytes) > ? ORDER BY start",
    )?;
    let mut chunks = chunks.query(params![key(attempt.job), attempt.attempt, key(offset)])?;
    let mut log = Vec::new();
    while let Some(chunk) = chunks.next()? {
        let seen = offset.saturating_sub(count(chunk, 0)?);
        log.extend_from_slice(&chunk.get_ref(1)?.as_blob()?[seen..]);
    }
    Ok(log)
}

fn count(row: &Row, column: usize) -> Result<usize> {
    row.get::<_, i64>(column).map(|count| count as usize)
}
