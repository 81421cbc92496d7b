//! An instance's queue and result slots, without its clock and policy.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Executor, Probe, Start, Worker};
use crate::gate::{Admission, Gate, Help, Limits, Shift};
use crate::instance::printable;
use crate::queue::{Detached, Entry, Options};
use crate::{Events, Refusal, Rejected, Request, ShutdownReport, Unjudged, request};

/// A bounded FIFO queue whose jobs run on at most so many threads of an [`Executor`].
///
/// It is the gate of an instance with a fixed threshold and no timing, so cancellation, nesting,
/// refused threads and shutdown all behave as they do there. Dropping it lets accepted work drain.
pub struct JobQueue {
    pub(super) gate: Arc<Gate>,
}

/// How busy a [`JobQueue`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Load {
    /// Jobs that have a thread, or one on the way.
    pub running: usize,
    /// Jobs that wait, held ones included.
    pub queued: usize,
    /// Jobs that have run.
    pub completed: u64,
}

impl JobQueue {
    /// A queue that runs up to `threads` jobs at once, and lets `capacity` more wait.
    pub fn new(name: &str, threads: usize, capacity: usize, executor: impl Executor) -> Self {
        Self {
            gate: Arc::new(Gate::untimed(
                &printable(name),
                limits(threads, capacity),
                Box::new(executor),
            )),
        }
    }

    /// Changes both limits. Lowering either one interrupts and drops nothing.
    pub fn set_limits(&self, threads: usize, capacity: usize) {
        self.gate.set_limits(limits(threads, capacity));
    }

    /// Sends a job that no one waits for. A panic in it is logged.
    ///
    /// # Errors
    /// The job comes back if the queue is full or shut down, or no thread can be had.
    #[inline]
    pub fn spawn<F: FnOnce() + Send + 'static>(&self, job: F) -> Result<(), Rejected<F>> {
        let entry = Entry::job(Detached(Some(job)), Options::inherited(None));
        match self.gate.admit(entry, Admission::Now, 0) {
            Ok(_) => Ok(()),
            Err(refused) => Err(self.gate.hand_back(refused)),
        }
    }

    /// Sends a job, and returns its request.
    ///
    /// # Errors
    /// As [`spawn`](Self::spawn).
    #[inline]
    pub fn submit<F, T>(&self, job: F) -> Result<Request<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let options = Options::inherited(self.gate.family());
        request::submit(&self.gate, job, Unjudged, options, Admission::Now, 0)
    }

    /// Counts a refusal that the caller has decided on, and wraps the job to hand it back.
    pub fn reject<F>(&self, job: F, refusal: Refusal) -> Rejected<F> {
        self.gate.reject(job, refusal)
    }

    /// Does what an untimed `wait` does first: if the request is for an unstarted child of the
    /// calling job, runs that child here. Returns whether it did.
    pub fn run_child<T>(request: &Request<T>) -> bool {
        request.help() == Help::Ran
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.gate.name
    }

    /// How busy it is.
    pub fn load(&self) -> Load {
        self.gate.load()
    }

    /// As [`Iss::events`](crate::Iss::events).
    pub fn events(&self, capacity: usize) -> Events {
        self.gate.listeners.subscribe(capacity)
    }

    /// As [`Iss::stop_requested`](crate::Iss::stop_requested).
    pub fn stop_requested(&self) -> bool {
        self.gate.stop_requested()
    }

    /// A monitor's view of it.
    pub fn probe(&self) -> Probe {
        Probe::attach(&self.gate)
    }

    /// Refuses new jobs from now on, and waits for nothing.
    pub fn close(&self) {
        self.gate.close();
    }

    /// Whether it has been closed or shut down.
    pub fn is_closed(&self) -> bool {
        self.gate.is_closed()
    }

    /// As [`Iss::shutdown`](crate::Iss::shutdown).
    pub fn shutdown(&self, timeout: Duration) -> ShutdownReport {
        self.gate.shutdown(timeout)
    }
}

/// One queue's workers run as jobs of another.
///
/// A worker goes to the back of the line whenever other work waits, so instances take turns.
impl Executor for JobQueue {
    fn start(&self, worker: Worker) -> Result<Start, Refusal> {
        let host = Arc::downgrade(&self.gate);
        let shift =
            move || worker.work(host.upgrade().map_or(Shift::WhileThereIsWork, Shift::Guest));
        let entry = Entry::job(Detached(Some(shift)), None);
        match self.gate.admit(entry, Admission::Now, 0) {
            Ok(accepted) if accepted.was_queued => Ok(Start::Later),
            Ok(_) => Ok(Start::Now),
            Err(refused) => Err(self.gate.refuse(refused.1)),
        }
    }
}

impl Drop for JobQueue {
    fn drop(&mut self) {
        self.gate.abandon();
    }
}

impl fmt::Debug for JobQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JobQueue").field(&self.name()).field(&self.load()).finish()
    }
}

fn limits(threads: usize, capacity: usize) -> Limits {
    Limits { threshold: threads.max(1), workers: threads.max(1), capacity }
}
