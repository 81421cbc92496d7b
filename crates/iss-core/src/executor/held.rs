//! Jobs that wait for something other than a thread: their time, or their key.

use std::fmt;
use std::sync::Arc;

use super::JobQueue;
use crate::gate::{Admission, Gate};
use crate::queue::Options;
use crate::{Rejected, Request, Verdict, request};

impl JobQueue {
    /// As [`submit`](Self::submit), with a key and a guard.
    ///
    /// A job that waits for a held job with its own `key` gets
    /// [`JobError::OwnKey`](crate::JobError::OwnKey). Keeping to the order of a key is up to the
    /// caller.
    ///
    /// `guard` is dropped, under no lock, as soon as the job has returned or panicked, or has been
    /// cancelled or refused.
    ///
    /// # Errors
    /// As [`spawn`](Self::spawn).
    pub fn submit_guarded<F, T>(
        &self,
        job: F,
        key: Option<u64>,
        guard: impl Send + 'static,
    ) -> Result<Request<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.admit_guarded(job, key, guard, Admission::Now)
    }

    /// As [`submit_guarded`](Self::submit_guarded), for a job that may not start yet. Meanwhile it
    /// counts against the capacity and can be cancelled.
    ///
    /// # Errors
    /// As [`spawn`](Self::spawn).
    pub fn hold<F, T>(
        &self,
        job: F,
        key: Option<u64>,
        guard: impl Send + 'static,
    ) -> Result<(Request<T>, Held), Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let request = self.admit_guarded(job, key, guard, Admission::Held)?;
        let held = Held { gate: Some(Arc::clone(&self.gate)), id: request.id() };
        Ok((request, held))
    }

    fn admit_guarded<F, T>(
        &self,
        job: F,
        key: Option<u64>,
        guard: impl Send + 'static,
        admission: Admission,
    ) -> Result<Request<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let options = Options { key, ..Options::inherited(self.gate.family()).unwrap_or_default() };
        // A judge shares its job's fate, and unlike a wrapper it lets the job be handed back.
        let judge = move |_: &T| {
            drop(guard);
            Verdict::Success
        };
        request::submit(&self.gate, job, judge, Some(options), admission, 0)
    }
}

/// The right to start a job from [`JobQueue::hold`]. Dropping it cancels the job.
#[must_use = "dropping it cancels the job"]
pub struct Held {
    /// `None` once released or cancelled.
    gate: Option<Arc<Gate>>,
    id: u64,
}

impl Held {
    /// Puts the job at the back of the queue, unless it has been cancelled.
    pub fn release(mut self) {
        if let Some(gate) = self.gate.take() {
            gate.release_held(self.id);
        }
    }

    /// Cancels the job. Returns `false` if it was cancelled already.
    pub fn cancel(mut self) -> bool {
        self.gate.take().is_some_and(|gate| gate.cancel(self.id))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(gate) = self.gate.take() {
            gate.cancel(self.id);
        }
    }
}

impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Held").field(&self.id).finish()
    }
}
