//! A job as its store describes it.
//!
//! ```text
//! scheduled --due--> queued --taken--> running --> succeeded
//!     ^                ^                  |
//!     |                +---- put back ----+------> failed      (no attempt left)
//!     +------- failed or interrupted -----+------> cancelled   (also from scheduled and queued)
//! ```
//!
//! No worker changes a final state. Only `Store::retry` queues a failed or cancelled job again.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use crate::Error;

/// A job's number: it counts up from 1, and a store never uses one twice.
pub type JobId = u64;

/// Where a job is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobState {
    /// Waiting for its delay or its back-off to pass.
    Scheduled,
    /// Waiting for a slot.
    Queued,
    /// Leased to a worker.
    Running,
    /// Done.
    Succeeded,
    /// Out of attempts. The job keeps its last error.
    Failed,
    /// Cancelled before it could succeed.
    Cancelled,
}

impl JobState {
    /// Every state, the final ones last.
    pub const ALL: [Self; 6] = [
        Self::Scheduled,
        Self::Queued,
        Self::Running,
        Self::Succeeded,
        Self::Failed,
        Self::Cancelled,
    ];

    /// Whether the job has ended.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }

    /// The state's name in lower case, as stores keep it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Scheduled => "scheduled",
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for JobState {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|state| state.as_str() == name).ok_or_else(|| {
            let states = Self::ALL.map(Self::as_str).join(", ");
            Error::Invalid(format!("{name:?} is not a state; the states are {states}"))
        })
    }
}

/// One job, as it was when the store was asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Its number.
    pub id: JobId,
    /// The name of its queue.
    pub queue: String,
    /// Where it is in its life.
    pub state: JobState,
    /// How many attempts have begun, however they ended.
    pub attempts: u32,
    /// The exit code of the last attempt that ended, if it was a child process that exited.
    pub exit_code: Option<i32>,
    /// Why the last attempt that ended did not succeed.
    pub error: Option<String>,
    /// The payload's JSON.
    pub payload: Vec<u8>,
    /// When the store accepted it.
    pub submitted_at: SystemTime,
    /// When its latest attempt began.
    pub started_at: Option<SystemTime>,
    /// When it reached its final state.
    pub ended_at: Option<SystemTime>,
}

/// The jobs of one queue that have not ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    /// Jobs waiting for their time.
    pub scheduled: usize,
    /// Jobs waiting for a slot.
    pub queued: usize,
    /// Jobs leased to workers, on any machine.
    pub running: usize,
    /// The mean time of the queue's last 20 successful attempts.
    pub mean_execution_time: Option<Duration>,
}

impl Backlog {
    /// How many jobs have not ended.
    pub fn len(&self) -> usize {
        self.scheduled + self.queued + self.running
    }

    /// Whether every job has ended.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The time until the job at `position` starts, if as many jobs run at once as do now.
    /// `None` without history, or while nothing runs.
    pub fn estimated_wait(&self, position: usize) -> Option<Duration> {
        let turns = (position as f64 + 1.0) / self.running as f64;
        Duration::try_from_secs_f64(self.mean_execution_time?.as_secs_f64() * turns).ok()
    }
}
