//! What a back end provides. Programs that only submit and run jobs need none of this.
//!
//! Every method is one atomic step, and a write that returned `Ok` survives a power cut. Times come
//! from the store's clock, so workers' clocks need not agree.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use crate::{Backlog, Error, Job, JobId, JobState};

/// How often a job runs again after [`Ending::Interrupted`]. The next interruption fails it.
pub const MAX_INTERRUPTIONS: u32 = 3;

/// A back-off stops doubling here.
pub const MAX_BACKOFF: Duration = Duration::from_secs(3600);

/// The error kept with a job whose lease lapsed.
pub const LAPSED: &str = "its worker died or lost touch with the store";

/// The way from producers to workers: a place that keeps jobs, their leases and their logs.
pub trait Channel: Debug + Send + Sync + 'static {
    /// Stores all the jobs or none, and returns their ids in order.
    fn submit(&self, jobs: Submission) -> Result<Vec<JobId>, Error>;

    /// Does all that a worker has to say and ask, in the order of [`Exchange`]'s fields.
    /// Repeating an exchange records no log or report twice.
    fn exchange(&self, exchange: &Exchange) -> Result<Reply, Error>;

    /// Cancels a waiting job, or marks a running one. Returns the state that it was found in.
    fn cancel(&self, id: JobId) -> Result<Option<JobState>, Error>;

    /// Queues a failed or cancelled job with all its retries restored, and leaves any other
    /// alone. Returns the state that it was found in.
    fn retry(&self, id: JobId) -> Result<Option<JobState>, Error>;

    /// Up to `limit` jobs with an id of `from` or more, in order of id.
    fn jobs(&self, from: JobId, limit: usize) -> Result<Vec<Job>, Error>;

    /// How many queued jobs are ahead of this one; `None` unless it is in line itself.
    fn position(&self, id: JobId) -> Result<Option<usize>, Error>;

    /// Counts a queue's jobs that have not ended.
    fn backlog(&self, queue: &str) -> Result<Backlog, Error>;

    /// An attempt's log from `offset` on; empty if there is none.
    fn log(&self, attempt: Lease, offset: usize) -> Result<Vec<u8>, Error>;
}

/// New jobs for one queue.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    /// The queue's name.
    pub queue: String,
    /// One job for each.
    pub payloads: Vec<Vec<u8>>,
    /// How long they stay scheduled.
    pub delay: Duration,
    /// How often each runs again after [`Ending::Failed`].
    pub retries: u32,
    /// The first wait between attempts. It doubles each time, and jitter adds up to half.
    pub backoff: Duration,
}

/// One attempt at one job. It is good while the job is running and no later attempt has begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lease {
    /// The job.
    pub job: JobId,
    /// The attempt's number, from 1.
    pub attempt: u32,
}

/// One round trip of a worker. Results and the next jobs share it, and so one write to disk.
#[derive(Clone, Debug, Default)]
pub struct Exchange {
    /// The worker's queue.
    pub queue: String,
    /// How long a lease lasts from when it is given or renewed.
    pub lease: Duration,
    /// Output to keep. That of a lease no longer good is dropped.
    pub logs: Vec<LogChunk>,
    /// Attempts that have ended.
    pub reports: Vec<Report>,
    /// The work that is due a few times a second.
    pub upkeep: Option<Upkeep>,
    /// How many queued jobs to lease, lowest id first. Each counts as an attempt from here on.
    pub take: usize,
}

/// A piece of an attempt's log.
#[derive(Clone, Debug)]
pub struct LogChunk {
    /// Whose it is.
    pub lease: Lease,
    /// How many bytes came before it.
    pub offset: usize,
    /// The piece.
    pub bytes: Arc<[u8]>,
}

/// The result of an attempt.
#[derive(Clone, Debug)]
pub struct Report {
    /// Which attempt.
    pub lease: Lease,
    /// What becomes of the job.
    pub ending: Ending,
    /// Kept as [`Job::exit_code`].
    pub exit_code: Option<i32>,
    /// Kept as [`Job::error`].
    pub error: Option<String>,
}

/// How an attempt ended. A job marked by [`Channel::cancel`] is cancelled by all but the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The job is done.
    Succeeded,
    /// It runs again after a back-off, if it has a retry left.
    Failed,
    /// It fails, whatever retries it has left.
    FailedForGood,
    /// It runs again after a back-off, up to [`MAX_INTERRUPTIONS`] times.
    Interrupted,
    /// It goes back to its place in the queue, with nothing held against it.
    PutBack,
}

/// Renews `held`; then, within the queue, treats lapsed leases as [`Ending::Interrupted`], queues
/// the jobs that are due and prunes old ones. A back end may spread a great many over several calls.
#[derive(Clone, Debug, Default)]
pub struct Upkeep {
    /// The worker's leases. One with more than five sixths left needs no write.
    pub held: Vec<Lease>,
    /// How long an ended job and its logs are kept.
    pub retention: Duration,
}

/// The answer to an [`Exchange`].
#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// Reports that were not recorded, because their lease was no longer good.
    pub refused: Vec<Lease>,
    /// One for each of [`Upkeep::held`], in order.
    pub standings: Vec<Standing>,
    /// The jobs leased, each with its payload.
    pub taken: Vec<(Lease, Vec<u8>)>,
    /// How many jobs are still queued. A back end may stop counting at a few hundred.
    pub queued: usize,
}

/// What has become of a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is good for this long.
    Held(Duration),
    /// It is good for this long, but the job is to be stopped.
    Cancelled(Duration),
    /// It is no longer good.
    Lost,
}
