//! A worker's round trip, inside one transaction. `redis/exchange.lua` is its twin.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Result, params};

use super::key;
use crate::channel::{
    Ending, Exchange, LAPSED, Lease, MAX_BACKOFF, MAX_INTERRUPTIONS, Reply, Report, Standing,
};
use crate::record::{UPKEEP_BATCH, duration, millis};
use crate::{JobId, JobState};

/// Counting a whole backlog would make every exchange as slow as it is long.
const MOST_COUNTED: usize = 256;

pub(super) fn exchange(db: &Connection, exchange: &Exchange, now: i64) -> Result<Reply> {
    let step = Step { db, queue: &exchange.queue, lease: millis(exchange.lease), now };
    let mut reply = Reply::default();
    for chunk in &exchange.logs {
        if step.running(chunk.lease)?.is_some() {
            let Lease { job, attempt } = chunk.lease;
            db.prepare_cached("INSERT OR IGNORE INTO logs VALUES (?, ?, ?, ?)")?
                .execute(params![key(job), attempt, key(chunk.offset), &*chunk.bytes])?;
        }
    }
    for report in &exchange.reports {
        if !step.settle(report)? {
            reply.refused.push(report.lease);
        }
    }
    if let Some(upkeep) = &exchange.upkeep {
        reply.standings =
            upkeep.held.iter().map(|&held| step.renew(held)).collect::<Result<_>>()?;
        step.reclaim()?;
        step.queue_due()?;
        step.prune(upkeep.retention)?;
    }
    let mut next =
        step.due(JobState::Queued, 0, key(exchange.take.saturating_add(MOST_COUNTED)))?;
    reply.queued = next.len().saturating_sub(exchange.take);
    next.truncate(exchange.take);
    reply.taken = next.into_iter().map(|id| step.take(id)).collect::<Result<_>>()?;
    Ok(reply)
}

struct Step<'a> {
    db: &'a Connection,
    queue: &'a str,
    lease: i64,
    now: i64,
}

/// What decides the fate of a running job.
struct Running {
    lapses: i64,
    cancelling: bool,
    failures: u32,
    interruptions: u32,
    retries: u32,
    backoff: i64,
}

impl Step<'_> {
    /// The job, if the lease is still good.
    fn running(&self, lease: Lease) -> Result<Option<Running>> {
        self.db
            .prepare_cached(
                "SELECT due, cancelling, failures, interruptions, retries, backoff FROM jobs
                 WHERE id = ? AND attempts = ? AND state = 'running'",
            )?
            .query_row(params![key(lease.job), lease.attempt], |row| {
                let (lapses, cancelling, failures, interruptions, retries, backoff) =
                    row.try_into()?;
                Ok(Running { lapses, cancelling, failures, interruptions, retries, backoff })
            })
            .optional()
    }

    /// The first jobs in `state` that are due by `time`. Reads the index alone.
    fn due(&self, state: JobState, time: i64, limit: i64) -> Result<Vec<i64>> {
        self.db
            .prepare_cached(
                "SELECT id FROM jobs WHERE queue = ? AND state = ? AND due <= ?
                 ORDER BY due, id LIMIT ?",
            )?
            .query_map(params![self.queue, state.as_str(), time, limit], |row| row.get(0))?
            .collect()
    }

    fn latest_lease(&self, id: i64) -> Result<Lease> {
        self.db
            .prepare_cached("SELECT attempts FROM jobs WHERE id = ?")?
            .query_row([id], |row| Ok(Lease { job: id as JobId, attempt: row.get(0)? }))
    }

    /// Records a report, and says whether its lease was still good.
    fn settle(&self, report: &Report) -> Result<bool> {
        let Some(mut job) = self.running(report.lease)? else { return Ok(false) };
        job.failures += u32::from(report.ending == Ending::Failed);
        job.interruptions += u32::from(report.ending == Ending::Interrupted);
        let again = |nth| (JobState::Scheduled, self.now + backoff(job.backoff, nth));
        let (state, due) = match report.ending {
            Ending::Succeeded => (JobState::Succeeded, self.now),
            _ if job.cancelling => (JobState::Cancelled, self.now),
            Ending::PutBack => (JobState::Queued, 0),
            Ending::Failed if job.failures <= job.retries => again(job.failures),
            Ending::Interrupted if job.interruptions <= MAX_INTERRUPTIONS => {
                again(job.interruptions)
            }
            _ => (JobState::Failed, self.now),
        };
        let mut update = self.db.prepare_cached(
            "UPDATE jobs SET state = ?, due = ?, failures = ?, interruptions = ?, exit_code = ?,
             error = ? WHERE id = ?",
        )?;
        let Report { lease, exit_code, error, .. } = report;
        let id = key(lease.job);
        update.execute((
            state.as_str(),
            due,
            job.failures,
            job.interruptions,
            exit_code,
            error,
            id,
        ))?;
        Ok(true)
    }

    fn renew(&self, lease: Lease) -> Result<Standing> {
        let Some(job) = self.running(lease)? else { return Ok(Standing::Lost) };
        let mut left = job.lapses - self.now;
        if left * 6 <= self.lease * 5 {
            left = self.lease;
            self.db
                .prepare_cached("UPDATE jobs SET due = ? WHERE id = ?")?
                .execute([self.now + left, key(lease.job)])?;
        }
        let left = duration(left);
        Ok(if job.cancelling { Standing::Cancelled(left) } else { Standing::Held(left) })
    }

    fn reclaim(&self) -> Result<()> {
        for id in self.due(JobState::Running, self.now, UPKEEP_BATCH.into())? {
            let (lease, error) = (self.latest_lease(id)?, Some(LAPSED.to_owned()));
            self.settle(&Report { lease, ending: Ending::Interrupted, exit_code: None, error })?;
        }
        Ok(())
    }

    fn queue_due(&self) -> Result<()> {
        for id in self.due(JobState::Scheduled, self.now, UPKEEP_BATCH.into())? {
            self.db
                .prepare_cached("UPDATE jobs SET state = 'queued', due = 0 WHERE id = ?")?
                .execute([id])?;
        }
        Ok(())
    }

    fn prune(&self, retention: Duration) -> Result<()> {
        for state in JobState::ALL.into_iter().filter(|state| state.is_final()) {
            for id in self.due(state, self.now - millis(retention), UPKEEP_BATCH.into())? {
                self.db.prepare_cached("DELETE FROM logs WHERE job = ?")?.execute([id])?;
                self.db.prepare_cached("DELETE FROM payloads WHERE id = ?")?.execute([id])?;
                self.db.prepare_cached("DELETE FROM jobs WHERE id = ?")?.execute([id])?;
            }
        }
        Ok(())
    }

    fn take(&self, id: i64) -> Result<(Lease, Vec<u8>)> {
        self.db
            .prepare_cached(
                "UPDATE jobs SET state = 'running', due = ?, started = ?, attempts = attempts + 1
                 WHERE id = ?",
            )?
            .execute([self.now + self.lease, self.now, id])?;
        // A payload that someone has deleted reads as empty, and so fails its own job alone.
        let (attempt, payload) = self
            .db
            .prepare_cached(
                "SELECT attempts, ifnull(json, x'') FROM jobs LEFT JOIN payloads USING (id)
                 WHERE id = ?",
            )?
            .query_row([id], |row| row.try_into())?;
        Ok((Lease { job: id as JobId, attempt }, payload))
    }
}

/// The wait before the `nth` repeat, from 1.
fn backoff(first: i64, nth: u32) -> i64 {
    let doubled = first.saturating_mul(1 << (nth - 1).min(32));
    let wait = doubled.min(millis(MAX_BACKOFF)).max(first);
    wait + fastrand::i64(0..=wait / 2)
}

#[cfg(test)]
mod tests {
    use super::backoff;

    #[test]
    fn the_backoff_doubles_to_an_hour_and_jitter_adds_up_to_half() {
        for (nth, least) in
            [(1, 1000), (2, 2000), (5, 16_000), (13, 3_600_000), (u32::MAX, 3_600_000)]
        {
            let waits: Vec<_> = (0..100).map(|_| backoff(1000, nth)).collect();
            assert!(waits.iter().all(|wait| (least..=least * 3 / 2).contains(wait)), "{waits:?}");
            assert!(waits.iter().any(|wait| *wait != waits[0]));
        }
    }
}
