//! What the two back ends store alike: times as milliseconds, and one `due` time for each job.
//!
//! | State | `due` |
//! |---|---|
//! | scheduled | when it may start |
//! | queued | 0, so that they line up by id |
//! | running | when its lease lapses |
//! | final | when it ended |
//!
//! So one ordering by queue, state and `due` finds every kind of work without a scan.

use std::time::{Duration, SystemTime};

use crate::{Error, Job, JobId, JobState};

/// The version of the stores' layout.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// The most jobs that one upkeep moves out of a state, so that it never holds the store for long.
pub(crate) const UPKEEP_BATCH: u32 = 250;

/// How many recent successes make a queue's mean execution time.
pub(crate) const HISTORY: u32 = 20;

/// Three centuries, which stand for never: safe to add to any clock, and exact in Lua's floats.
const NEVER_MS: u128 = 10_000_000_000_000;

pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_millis().min(NEVER_MS) as i64
}

pub(crate) fn duration(millis: i64) -> Duration {
    Duration::from_millis(millis.max(0) as u64)
}

pub(crate) fn check_version(found: u32) -> Result<(), Error> {
    if found > FORMAT_VERSION {
        return Err(Error::NewerFormat { found, known: FORMAT_VERSION });
    }
    Ok(())
}

/// A job's stored fields.
pub(crate) struct Record {
    pub id: JobId,
    pub queue: String,
    pub state: JobState,
    pub due: i64,
    pub attempts: u32,
    pub exit_code: Option<i32>,
    pub error: Option<String>,
    pub submitted: i64,
    pub started: Option<i64>,
    pub payload: Vec<u8>,
}

impl Record {
    pub(crate) fn into_job(self, now: i64) -> Job {
        let time = |millis| SystemTime::UNIX_EPOCH + duration(millis);
        // Only a worker moves a job that is due, and there may be none.
        let is_due = self.state == JobState::Scheduled && self.due <= now;
        Job {
            id: self.id,
            queue: self.queue,
            state: if is_due { JobState::Queued } else { self.state },
            attempts: self.attempts,
            exit_code: self.exit_code,
            error: self.error,
            payload: self.payload,
            submitted_at: time(self.submitted),
            started_at: self.started.map(time),
            ended_at: self.state.is_final().then(|| time(self.due)),
        }
    }
}
