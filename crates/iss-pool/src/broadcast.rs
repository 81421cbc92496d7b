//! One job per target, in parallel, with every outcome gathered.

use std::sync::Arc;
use std::time::{Duration, Instant};

use iss_core::executor::JobQueue;
use iss_core::{JobError, Refusal, Request, RequestState};

use crate::WorkingGroup;

/// Why one target of a [broadcast](WorkingGroup::broadcast) has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// The group did not accept its job.
    #[error(transparent)]
    Refused(Refusal),
    /// Its job panicked, or was cancelled by a shutdown.
    #[error(transparent)]
    Job(JobError),
    /// Its job had not started by the time-out, and never will.
    #[error("the job had not started by the time-out")]
    NotStarted,
    /// Its job had not ended by the time-out. It runs on, and sees
    /// [`stop_requested`](WorkingGroup::stop_requested).
    #[error("the job was still running at the time-out")]
    StillRunning,
}

impl WorkingGroup {
    /// Runs `job` once for each target, in parallel, and blocks for at most `timeout` to gather the
    /// outcomes, in the order of the targets.
    ///
    /// Called inside one of this group's jobs, it runs the targets that have no thread itself, and
    /// checks the time-out between them.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let group = iss_pool::WorkingGroup::builder("replicate").build()?;
    /// let replicas = ["north", "east"];
    /// let outcomes = group.broadcast(replicas, Duration::from_secs(60), |replica| replica.len());
    /// assert_eq!(outcomes, [Ok(5), Ok(4)]);
    /// group.shutdown(Duration::from_secs(5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use = "any target may have failed"]
    pub fn broadcast<Target, T>(
        &self,
        targets: impl IntoIterator<Item = Target>,
        timeout: Duration,
        job: impl Fn(Target) -> T + Send + Sync + 'static,
    ) -> Vec<Result<T, TargetError>>
    where
        Target: Send + 'static,
        T: Send + 'static,
    {
        let end = Instant::now().checked_add(timeout);
        let left =
            || end.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
        let job = Arc::new(job);
        let send = |target| {
            let job = Arc::clone(&job);
            self.submit(move || job(target)).map_err(|rejected| rejected.reason())
        };
        let requests: Vec<_> = targets.into_iter().map(send).collect();

        // A target with a thread on the way is left to it: one run here cannot be timed out.
        for request in requests.iter().flatten().take_while(|_| !left().is_zero()) {
            if request.state() == RequestState::Queued {
                JobQueue::run_child(request);
            }
        }
        let wait = |sent: Result<Request<T>, Refusal>| match sent {
            Ok(request) => {
                request.wait_timeout(left()).map(|ended| ended.map_err(TargetError::Job))
            }
            Err(refusal) => Ok(Err(TargetError::Refused(refusal))),
        };
        let waited: Vec<_> = requests.into_iter().map(wait).collect();
        // From the back, so that a target that stops when asked does not let a later one start.
        let mut outcomes: Vec<_> =
            waited.into_iter().rev().map(|ended| ended.unwrap_or_else(give_up)).collect();
        outcomes.reverse();
        outcomes
    }
}

fn give_up<T>(request: Request<T>) -> Result<T, TargetError> {
    if request.cancel() {
        return Err(TargetError::NotStarted);
    }
    request.try_take().map_err(|_| TargetError::StillRunning)?.map_err(TargetError::Job)
}
