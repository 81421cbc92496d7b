//! A request that many callers can look at.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::{JobError, Outcome, Request, RequestState};

/// A request in a [`Tracker`](crate::Tracker). Clones share it, and it outlives the tracker's copy.
pub struct Tracked<T>(Arc<Progress<T>>);

struct Progress<T> {
    /// Unset for a job that runs on its caller's thread.
    request: OnceLock<Request<T>>,
    outcome: OnceLock<Outcome<T>>,
}

impl<T> Tracked<T> {
    pub(super) fn new() -> Self {
        Self(Arc::new(Progress { request: OnceLock::new(), outcome: OnceLock::new() }))
    }

    pub(super) fn follow(&self, request: Request<T>) {
        self.0.request.get_or_init(|| request);
    }

    pub(super) fn end(&self, outcome: Outcome<T>) {
        self.0.outcome.get_or_init(|| outcome);
    }

    pub(super) fn request(&self) -> Option<&Request<T>> {
        self.0.request.get()
    }

    /// Where it is in its life. Once that is a final state, there is an [`outcome`](Self::outcome).
    pub fn state(&self) -> RequestState {
        match (self.outcome(), self.request().map(Request::state)) {
            (Some(Err(JobError::Cancelled)), _) => RequestState::Cancelled,
            (Some(Err(JobError::Expired)), _) => RequestState::Expired,
            (Some(_), _) => RequestState::Finished,
            (None, None | Some(RequestState::Running | RequestState::Finished)) => {
                RequestState::Running
            }
            (None, Some(_)) => RequestState::Queued,
        }
    }

    /// As [`Request::position`].
    pub fn position(&self) -> Option<usize> {
        self.request()?.position()
    }

    /// As [`Request::estimated_wait`], and `None` for a job on its caller's thread.
    pub fn estimated_wait(&self) -> Option<Duration> {
        self.request()?.estimated_wait()
    }

    /// As [`Request::estimated_completion`], and `None` for a job on its caller's thread.
    pub fn estimated_completion(&self) -> Option<Duration> {
        self.request()?.estimated_completion()
    }

    /// As [`Request::cancel`], for everyone who has joined it.
    pub fn cancel(&self) -> bool {
        self.request().is_some_and(Request::cancel)
    }

    /// The outcome, if the job has ended.
    pub fn outcome(&self) -> Option<&Outcome<T>> {
        self.0.outcome.get()
    }

    /// Blocks until the job ends. As [`Request::wait`] does, it runs the calling job's own child.
    pub fn wait(&self) -> &Outcome<T> {
        self.request().map(Request::help);
        self.0.outcome.wait()
    }
}

impl<T> Clone for Tracked<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for Tracked<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tracked").field(&self.state()).finish()
    }
}
