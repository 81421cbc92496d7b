//! What can go wrong with a job.

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// What a job returned, or why it returned nothing.
pub type Outcome<T> = Result<T, JobError>;

/// Why an accepted job has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// The job panicked, with this message.
    #[error("the job panicked: {0}")]
    Panicked(String),
    /// The job was cancelled before it started, by its request or by a shutdown.
    #[error("the job was cancelled before it started")]
    Cancelled,
    /// The job's deadline, or the instance's `maximum_wait`, passed before it started.
    #[error("the job's deadline passed before it started")]
    Expired,
    /// A job waited for a later job of its own key, which cannot start first. That job still runs.
    #[error("a job cannot wait for a later job of its own key")]
    OwnKey,
    /// The request was awaited by reference, and has given its outcome already.
    #[error("the request has given its outcome already")]
    Taken,
}

/// Why a job was not accepted, or a caller was given no slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The queue is at its capacity.
    #[error("the queue is full")]
    QueueFull,
    /// The instance or working group has been shut down.
    #[error("shut down: no more jobs are accepted")]
    ShutDown,
    /// The deadline or `maximum_wait` passed before a slot came free, or the deadline would pass.
    #[error("no slot before the deadline")]
    Expired,
    /// The system refused a thread, and nothing is alive that could try again.
    #[error("the system refused a new thread")]
    NoThread,
    /// The wait would be longer than `maximum_wait`, or than callers have been found to stay.
    #[error("the wait would be longer than the limit")]
    WaitTooLong,
}

impl Refusal {
    pub(crate) fn is_for_load(self) -> bool {
        match self {
            Self::QueueFull | Self::Expired | Self::WaitTooLong => true,
            Self::ShutDown | Self::NoThread => false,
        }
    }
}

/// A job that was not accepted, handed back with the reason.
pub struct Rejected<F> {
    /// Never locked: the mutex only makes the error `Sync` when the job is not.
    job: Mutex<F>,
    reason: Refusal,
    retry_after: Option<Duration>,
}

impl<F> Rejected<F> {
    pub(crate) fn new(job: F, reason: Refusal, retry_after: Option<Duration>) -> Self {
        Self { job: Mutex::new(job), reason, retry_after }
    }

    /// Why the job was not accepted.
    pub fn reason(&self) -> Refusal {
        self.reason
    }

    /// When to try again: what [`Iss::retry_after`](crate::Iss::retry_after) gave as the job was
    /// refused.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// The job, which has not run.
    pub fn into_inner(self) -> F {
        self.job.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Converts the job, as when a wrapper hands back what it wrapped.
    pub fn map<G>(self, convert: impl FnOnce(F) -> G) -> Rejected<G> {
        let (reason, retry_after) = (self.reason, self.retry_after);
        Rejected::new(convert(self.into_inner()), reason, retry_after)
    }
}

impl<F> fmt::Debug for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rejected")
            .field("reason", &self.reason)
            .field("retry_after", &self.retry_after)
            .finish_non_exhaustive()
    }
}

impl<F> fmt::Display for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the job was rejected: {}", self.reason)
    }
}

impl<F> std::error::Error for Rejected<F> {}

/// A threshold that an instance cannot be pinned at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot pin the threshold at {asked}: it runs from 1 to {most}")]
pub struct PinError {
    pub(crate) asked: usize,
    pub(crate) most: usize,
}
