//! Sending a job with options.

mod terms;

use std::borrow::Cow;
use std::marker::PhantomData;

use std::time::Duration;

pub(crate) use terms::Terms;

use crate::{
    Acquire, Execution, Fallible, Iss, Judge, Priority, Refusal, Rejected, Request, Unjudged,
    Verdict,
};

/// The options of one job, from [`Iss::job`]. It ends in `execute`, `submit`, `call` or `acquire`.
///
/// ```
/// use std::time::Duration;
/// use iss_core::{Config, Iss, Priority};
///
/// let iss = Iss::builder(Config::default()).build()?;
/// let job = iss.job().label("parse").priority(Priority::High).deadline(Duration::from_secs(2));
/// let number = job.fallible().call(|| "42".parse::<u32>())??;
/// assert_eq!(number, 42);
/// iss.shutdown(Duration::from_secs(5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "no job is sent until `execute`, `submit`, `call` or `acquire`"]
pub struct JobBuilder<'a, J = Unjudged, WhenFull = Refuses> {
    iss: &'a Iss,
    terms: Terms<'a>,
    judge: J,
    when_full: PhantomData<WhenFull>,
}

/// Marks a [`JobBuilder`] whose job is refused by a full queue.
#[derive(Clone, Copy, Debug)]
pub struct Refuses;

/// Marks a [`JobBuilder`] that may block its thread, and so has no `acquire`.
#[derive(Clone, Copy, Debug)]
pub struct Blocks;

impl<'a> JobBuilder<'a> {
    #[inline]
    pub(crate) fn new(iss: &'a Iss) -> Self {
        Self { iss, terms: Terms::default(), judge: Unjudged, when_full: PhantomData }
    }

    /// As [`Iss::acquire`]. A deadline counts from the first poll.
    #[inline]
    pub fn acquire(self) -> Acquire {
        Acquire::new(self.iss.lease(), self.terms.into_owned())
    }
}

impl<'a, WhenFull> JobBuilder<'a, Unjudged, WhenFull> {
    /// For a job that returns a `Result`: an `Err` is [`Verdict::Failed`], and adds no sample.
    #[inline]
    pub fn fallible(self) -> JobBuilder<'a, Fallible, WhenFull> {
        self.with(Fallible)
    }

    /// Gives the verdict on what the job returns.
    ///
    /// ```
    /// # use std::io::{self, ErrorKind};
    /// # use iss_core::Verdict;
    /// # let iss = iss_core::Iss::builder(iss_core::Config::default()).build()?;
    /// fn verdict(result: &io::Result<u32>) -> Verdict {
    ///     match result {
    ///         Ok(_) => Verdict::Success,
    ///         Err(error) if error.kind() == ErrorKind::TimedOut => Verdict::Overloaded,
    ///         Err(_) => Verdict::Failed,
    ///     }
    /// }
    ///
    /// let result = iss.job().judge(verdict).call(|| Err(ErrorKind::TimedOut.into()))?;
    /// assert!(result.is_err());
    /// assert_eq!(iss.status().totals.overloaded, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn judge<T, J: FnOnce(&T) -> Verdict>(self, judge: J) -> JobBuilder<'a, J, WhenFull> {
        self.with(judge)
    }

    #[inline]
    fn with<J>(self, judge: J) -> JobBuilder<'a, J, WhenFull> {
        JobBuilder { iss: self.iss, terms: self.terms, judge, when_full: PhantomData }
    }
}

impl<'a, J, WhenFull> JobBuilder<'a, J, WhenFull> {
    pub(crate) fn iss(&self) -> &'a Iss {
        self.iss
    }

    /// Names the job in [`Iss::in_flight`] and in a monitor's reports.
    #[inline]
    pub fn label(mut self, label: impl Into<Cow<'a, str>>) -> Self {
        self.terms.label = Some(label.into());
        self
    }

    /// Sets which waiting jobs it goes ahead of.
    #[inline]
    pub fn priority(mut self, priority: Priority) -> Self {
        self.terms.priority = priority;
        self
    }

    /// Expires the job if it has not started this long after it was sent. A job that has started
    /// is never interrupted. Zero means at once or not at all; `Duration::MAX` means never.
    #[inline]
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.terms.deadline = Some(deadline);
        self
    }

    /// Refuses the job at once, with [`Refusal::Expired`], if its estimated wait is longer than its
    /// [`deadline`](Self::deadline).
    #[inline]
    pub fn refuse_if_late(mut self) -> Self {
        self.terms.refuse_if_late = true;
        self
    }

    /// Exempts the job from the instance's limits on waiting: `maximum_wait`, and the limit that is
    /// learnt from callers who hang up. It is for background work that shares an instance with
    /// requests, usually at [`Priority::Low`]. Its own [`deadline`](Self::deadline) and a full
    /// queue still apply.
    #[inline]
    pub fn patient(mut self) -> Self {
        self.terms.is_patient = true;
        self
    }

    /// If the queue is full, blocks for up to `timeout` of real time before the job is refused.
    #[inline]
    pub fn wait_for_room(mut self, timeout: Duration) -> JobBuilder<'a, J, Blocks> {
        self.terms.wait_for_room = Some(timeout);
        JobBuilder { iss: self.iss, terms: self.terms, judge: self.judge, when_full: PhantomData }
    }

    /// As [`Iss::execute`].
    ///
    /// # Errors
    /// The job comes back if it is not accepted.
    #[inline]
    pub fn execute<F, T>(self, job: F) -> Result<Execution<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        J: Judge<T> + Send + 'static,
        T: Send + 'static,
    {
        self.terms.execute(self.iss.gate(), job, self.judge)
    }

    /// As [`Iss::submit`].
    ///
    /// # Errors
    /// The job comes back if it is not accepted.
    #[inline]
    pub fn submit<F, T>(self, job: F) -> Result<Request<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        J: Judge<T> + Send + 'static,
        T: Send + 'static,
    {
        self.terms.submit(self.iss.gate(), job, self.judge)
    }

    /// As [`Iss::call`].
    ///
    /// # Errors
    /// If the caller is given no slot.
    #[inline]
    pub fn call<T>(self, job: impl FnOnce() -> T) -> Result<T, Refusal>
    where
        J: Judge<T>,
    {
        self.terms.call(self.iss.gate(), job, self.judge)
    }
}
