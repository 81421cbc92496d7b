//! The handle to a job that runs on a worker.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use serde::Serialize;

use crate::gate::{Admission, Gate, Help};
use crate::queue::{Caller, Entry, Options, Submitted, WaitLimits};
use crate::result_slot::{self, Receive, ResultSlot};
use crate::sync::Timeout;
use crate::{JobError, Judge, Outcome, Permit, Refusal, Rejected};

/// Where a request is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestState {
    /// It waits for a slot.
    Queued,
    /// It has a slot.
    Running,
    /// It has run, or has panicked.
    Finished,
    /// It was cancelled before it started.
    Cancelled,
    /// Its deadline passed before it started.
    Expired,
}

/// What [`Iss::execute`](crate::Iss::execute) did with a job.
#[derive(Debug)]
#[must_use = "it holds the job's outcome, or its request"]
pub enum Execution<T> {
    /// There was room, and the job ran on the caller's thread.
    Finished(Outcome<T>),
    /// The job will run on a worker.
    Queued(Request<T>),
}

impl<T> Execution<T> {
    /// The outcome, whichever way the job ran.
    ///
    /// # Errors
    /// As [`Request::wait`].
    #[inline]
    pub fn wait(self) -> Outcome<T> {
        match self {
            Self::Finished(outcome) => outcome,
            Self::Queued(request) => request.wait(),
        }
    }
}

impl<T> From<Request<T>> for Execution<T> {
    fn from(request: Request<T>) -> Self {
        Self::Queued(request)
    }
}

const WAS_QUEUED: u64 = 1 << 63;

/// A job that was accepted to run on a worker. Wait for it, poll it, `.await` it on any runtime,
/// or cancel it. Dropping the request leaves the job to run.
///
/// ```
/// use iss_core::{Config, Iss, RequestState};
///
/// let iss = Iss::builder(Config::fixed(1)).build()?;
/// let busy = iss.try_acquire();
/// let request = iss.submit(|| "done")?;
/// assert_eq!((request.state(), request.position()), (RequestState::Queued, Some(0)));
/// drop(busy);
/// assert_eq!(request.wait()?, "done");
/// iss.shutdown(std::time::Duration::from_secs(5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the job runs anyway, but its outcome is lost"]
pub struct Request<T> {
    slot: Arc<dyn Receive<T>>,
    gate: Arc<Gate>,
    /// The id, and `WAS_QUEUED`.
    bits: u64,
}

#[inline]
pub(crate) fn submit<F, J, T>(
    gate: &Arc<Gate>,
    job: F,
    judge: J,
    options: Option<Options>,
    admission: Admission,
    sent: u64,
) -> Result<Request<T>, Rejected<F>>
where
    F: FnOnce() -> T + Send + 'static,
    J: Judge<T> + Send + 'static,
    T: Send + 'static,
{
    let slot = ResultSlot::new((job, judge));
    let entry = Entry::job(Submitted { slot: Arc::clone(&slot), sent }, options);
    match gate.admit(entry, admission, sent) {
        Ok(accepted) => {
            let bits = accepted.id | if accepted.was_queued { WAS_QUEUED } else { 0 };
            Ok(Request { slot, gate: Arc::clone(gate), bits })
        }
        Err(refused) => Err(gate.hand_back(refused)),
    }
}

/// Joins the queue for a slot that the caller will use itself.
pub(crate) fn ask_for_slot(
    gate: &Arc<Gate>,
    options: Option<Options>,
    admission: Admission,
    limits: WaitLimits,
    sent: u64,
) -> Result<Request<Result<Permit, Refusal>>, Refusal> {
    let slot = ResultSlot::new(());
    let entry = Entry::caller(Caller { slot: Arc::clone(&slot), sent }, options, limits);
    match gate.admit(entry, admission, sent) {
        Ok(accepted) => Ok(Request { slot, gate: Arc::clone(gate), bits: accepted.id }),
        Err(refused) => Err(gate.refuse(refused.1)),
    }
}

impl<T> Request<T> {
    /// A number that no other request of this instance has. Later requests have higher ones.
    pub fn id(&self) -> u64 {
        self.bits & !WAS_QUEUED
    }

    /// Whether the job had to wait for a slot.
    pub fn was_queued(&self) -> bool {
        self.bits & WAS_QUEUED != 0
    }

    /// Where it is in its life.
    pub fn state(&self) -> RequestState {
        match self.slot.state() {
            RequestState::Queued if self.gate.has_slot(self.id()) => RequestState::Running,
            // It may have run and freed its slot between the two questions.
            RequestState::Queued => self.slot.state(),
            later => later,
        }
    }

    /// How many will start before it, so 0 is next. `None` unless it is in the queue.
    pub fn position(&self) -> Option<usize> {
        self.gate.position(self.id())
    }

    /// The time until the job starts, and zero once it has left the queue. `None` without history,
    /// or while it waits in a paused instance.
    pub fn estimated_wait(&self) -> Option<Duration> {
        self.gate.estimate(self.id()).map(|estimate| estimate.wait)
    }

    /// The time until the job ends. `None` when [`estimated_wait`](Self::estimated_wait) is.
    pub fn estimated_completion(&self) -> Option<Duration> {
        self.gate.estimate(self.id()).map(|estimate| estimate.completion)
    }

    /// Takes the job out of the queue and drops it. Returns `true` if this call did so, and then
    /// the job will never start.
    ///
    /// A job that has its slot runs on, and sees [`Iss::stop_requested`](crate::Iss::stop_requested).
    ///
    /// ```
    /// # let iss = iss_core::Iss::builder(iss_core::Config::default()).build()?;
    /// iss.pause();
    /// let request = iss.submit(|| "never")?;
    /// assert!(request.cancel());
    /// assert_eq!(request.wait(), Err(iss_core::JobError::Cancelled));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cancel(&self) -> bool {
        self.gate.cancel(self.id())
    }

    /// Blocks until the job ends.
    ///
    /// Called inside the job that sent it, this runs the job here if it has not started. Neither
    /// [`wait_timeout`](Self::wait_timeout) nor `.await` does that.
    ///
    /// # Errors
    /// If the job panicked, was cancelled or expired.
    #[inline]
    pub fn wait(self) -> Outcome<T> {
        self.slot.poll(None).unwrap_or_else(|| self.help_or_block())
    }

    fn help_or_block(&self) -> Outcome<T> {
        let outcome = match self.help() {
            Help::OwnKey => return Err(JobError::OwnKey),
            Help::Ran => self.slot.poll(None),
            Help::NotNeeded => result_slot::block_on(&*self.slot, Timeout::NEVER),
        };
        outcome.expect("a job that has run, or was waited for without end, has an outcome")
    }

    /// Blocks until the job ends, for at most `timeout` of real time.
    ///
    /// # Errors
    /// The request comes back if the job has not ended by then.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let iss = iss_core::Iss::builder(iss_core::Config::default()).build()?;
    /// iss.pause();
    /// let request = iss.submit(|| 1)?.wait_timeout(Duration::from_millis(1)).unwrap_err();
    /// iss.resume();
    /// assert_eq!(request.wait_timeout(Duration::from_secs(60)).ok(), Some(Ok(1)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn wait_timeout(self, timeout: Duration) -> Result<Outcome<T>, Self> {
        if timeout == Duration::MAX {
            return Ok(self.wait());
        }
        self.try_take().or_else(|request| {
            result_slot::block_on(&*request.slot, Timeout::after(timeout)).ok_or(request)
        })
    }

    /// Takes the outcome if the job has ended.
    ///
    /// # Errors
    /// The request comes back if it has not.
    ///
    /// ```
    /// # let iss = iss_core::Iss::builder(iss_core::Config::default()).build()?;
    /// let request = iss.submit(|| 1)?;
    /// iss.wait_idle(std::time::Duration::MAX);
    /// assert_eq!(request.try_take().ok(), Some(Ok(1)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_take(self) -> Result<Outcome<T>, Self> {
        self.slot.poll(None).ok_or(self)
    }

    /// A future's `poll`, through a shared reference.
    pub(crate) fn poll_with(&self, waker: &Waker) -> Option<Outcome<T>> {
        self.slot.poll(None).or_else(|| self.slot.poll(Some(waker)))
    }

    pub(crate) fn help(&self) -> Help {
        self.gate.help(self.id())
    }
}

impl<T> Future for Request<T> {
    type Output = Outcome<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Outcome<T>> {
        self.poll_with(context.waker()).map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> fmt::Debug for Request<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("id", &self.id()).field("state", &self.state()).finish()
    }
}
