//! One way to feed an instance or a working group.

use std::sync::Arc;
use std::time::Duration;

use super::JobQueue;
use crate::gate::{Admission, Gate, Route};
use crate::queue::{Entry, Options, Submitted, WaitLimits};
use crate::result_slot::ResultSlot;
use crate::{Iss, Priority, Refusal, Rejected, Unjudged};

/// Sends jobs that no one waits for to an instance or a [`JobQueue`]. It is not one of their handles.
#[derive(Debug)]
pub struct Inlet(Arc<Gate>);

impl Inlet {
    /// The name of what it feeds.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Sends a job, and blocks for up to `patience` if the queue is full. A panic in it is logged.
    ///
    /// # Errors
    /// Why the job was not accepted. It has been dropped. The sender may try again, so this counts
    /// as no refusal until it calls [`reject`](Self::reject).
    pub fn offer(
        &self,
        job: impl FnOnce() + Send + 'static,
        patience: Duration,
    ) -> Result<(), Refusal> {
        if self.0.would_wait_too_long(WaitLimits::Set, Priority::Normal, Route::Worker) {
            return Err(Refusal::WaitTooLong);
        }
        let sent = self.0.clock.now();
        let work = Submitted::<_, _, ()> { slot: ResultSlot::new((job, Unjudged)), sent };
        // With no deadline: its sender would never hear that it had expired.
        let entry = Entry::job(work, Options::inherited(None));
        let accepted = self.0.admit(entry, Admission::Within(patience), sent);
        accepted.map(drop).map_err(|refused| refused.1)
    }

    /// As [`JobQueue::reject`].
    pub fn reject<T>(&self, request: T, refusal: Refusal) -> Rejected<T> {
        self.0.reject(request, refusal)
    }
}

impl From<&Iss> for Inlet {
    fn from(iss: &Iss) -> Self {
        Self(Arc::clone(iss.gate()))
    }
}

impl From<&JobQueue> for Inlet {
    fn from(queue: &JobQueue) -> Self {
        Self(Arc::clone(&queue.gate))
    }
}
