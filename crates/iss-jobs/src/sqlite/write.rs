//! What producers and operators change.

use rusqlite::{Connection, OptionalExtension, Result, params};

use super::State;
use crate::channel::Submission;
use crate::record::millis;
use crate::{JobId, JobState};

pub(super) fn submit(db: &Connection, jobs: &Submission, now: i64) -> Result<Vec<JobId>> {
    let (state, due) = match millis(jobs.delay) {
        0 => (JobState::Queued, 0),
        delay => (JobState::Scheduled, now + delay),
    };
    let mut add_job = db.prepare_cached(
        "INSERT INTO jobs (queue, state, due, retries, backoff, submitted) VALUES (?, ?, ?, ?, ?, ?)",
    )?;
    let mut add_payload = db.prepare_cached("INSERT INTO payloads (id, json) VALUES (?, ?)")?;
    let fields = params![jobs.queue, state.as_str(), due, jobs.retries, millis(jobs.backoff), now];
    let add = |payload| {
        let id = add_job.insert(fields)?;
        add_payload.execute(params![id, payload])?;
        Ok(id as JobId)
    };
    jobs.payloads.iter().map(add).collect()
}

pub(super) fn cancel(db: &Connection, id: i64, now: i64) -> Result<Option<JobState>> {
    let found = state(db, id)?;
    match found {
        Some(JobState::Scheduled | JobState::Queued) => {
            db.execute("UPDATE jobs SET state = 'cancelled', due = ? WHERE id = ?", [now, id])?
        }
        Some(JobState::Running) => {
            db.execute("UPDATE jobs SET cancelling = 1 WHERE id = ?", [id])?
        }
        _ => 0,
    };
    Ok(found)
}

pub(super) fn retry(db: &Connection, id: i64) -> Result<Option<JobState>> {
    let found = state(db, id)?;
    db.execute(
        "UPDATE jobs SET state = 'queued', due = 0, failures = 0, interruptions = 0, cancelling = 0
         WHERE id = ? AND state IN ('failed', 'cancelled')",
        [id],
    )?;
    Ok(found)
}

fn state(db: &Connection, id: i64) -> Result<Option<JobState>> {
    db.query_row("SELECT state FROM jobs WHERE id = ?", [id], |row| Ok(row.get::<_, State>(0)?.0))
        .optional()
}
