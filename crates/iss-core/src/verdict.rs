//! How a job went, as far as the policy is concerned.

use crate::{JobError, Outcome, panics};

/// How a job went. Only a [`Success`](Verdict::Success) adds a sample to the window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// The job did its work, so its time says how loaded the back end is.
    Success,
    /// The job failed. Its time is left out: fast errors must not look like spare capacity.
    Failed,
    /// The back end timed out or pushed back. The policy lowers the threshold.
    Overloaded,
    /// The job says nothing about the back end, and the policy never hears of it.
    Ignored,
}

/// How a slot came to be freed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Judged(Verdict),
    /// A bare permit was dropped.
    Dropped,
    /// Its caller hung up: a future under a permit was dropped unfinished.
    Abandoned,
}

/// Turns what a job returned into a [`Verdict`]. Every `FnOnce(&T) -> Verdict` is one.
pub trait Judge<T> {
    /// The verdict on a job that returned `value`.
    fn verdict(self, value: &T) -> Verdict;
}

/// The default [`Judge`]: a job that returns is a success.
#[derive(Clone, Copy, Debug)]
pub struct Unjudged;

/// The [`Judge`] of [`fallible`](crate::JobBuilder::fallible) jobs: an `Err` is a failure.
#[derive(Clone, Copy, Debug)]
pub struct Fallible;

impl<T> Judge<T> for Unjudged {
    #[inline]
    fn verdict(self, _: &T) -> Verdict {
        Verdict::Success
    }
}

impl<T, E> Judge<Result<T, E>> for Fallible {
    #[inline]
    fn verdict(self, value: &Result<T, E>) -> Verdict {
        if value.is_ok() { Verdict::Success } else { Verdict::Failed }
    }
}

impl<T, F: FnOnce(&T) -> Verdict> Judge<T> for F {
    #[inline]
    fn verdict(self, value: &T) -> Verdict {
        self(value)
    }
}

/// Runs a job and judges it. A panic in either is a failure.
#[inline]
pub(crate) fn run_judged<T>(
    job: impl FnOnce() -> T,
    judge: impl Judge<T>,
) -> (Outcome<T>, Verdict) {
    let run = || {
        let value = job();
        (judge.verdict(&value), value)
    };
    match panics::catch(run) {
        Ok((verdict, value)) => (Ok(value), verdict),
        Err(message) => (Err(JobError::Panicked(message)), Verdict::Failed),
    }
}
