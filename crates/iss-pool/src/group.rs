//! A working group: a queue, and elastic threads to run it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use iss_core::executor::{JobQueue, Probe, Start, Worker};
use iss_core::{Events, Executor, Refusal, Rejected, Request, ShutdownReport};
use serde::Serialize;

use crate::GroupBuilder;
use crate::sync::{Mutex, lock};
use crate::threads::Threads;
use crate::timed::Timetable;

/// An elastic group of named threads with one bounded FIFO queue.
///
/// It grows to its maximum before any job waits, and shrinks to its minimum after `keep_alive`.
/// Clones share the group. Dropping the last one neither blocks nor cancels: repeating jobs stop,
/// accepted work drains, then the threads exit. As an [`Executor`], it can serve any number of
/// instances.
#[derive(Clone)]
pub struct WorkingGroup(pub(crate) Arc<Group>);

pub(crate) struct Group {
    pub(crate) queue: JobQueue,
    pub(crate) timetable: Timetable,
    pub(crate) threads: Threads,
    /// The maximum and the capacity that the queue should have.
    pub(crate) limits: Mutex<(usize, usize)>,
}

/// A working group at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GroupStatus {
    /// The group's name.
    pub name: String,
    /// Its threads, busy and idle.
    pub threads: usize,
    /// The threads that have a job.
    pub busy: usize,
    /// The threads that have none.
    pub idle: usize,
    /// The jobs that wait.
    pub queued: usize,
    /// The jobs that have run.
    pub completed: u64,
    /// The most threads that it has had.
    pub peak: usize,
}

impl WorkingGroup {
    /// Begins a group. Its threads are named `NAME-1`, `NAME-2` and so on.
    pub fn builder(name: impl Into<String>) -> GroupBuilder {
        GroupBuilder::new(name.into())
    }

    pub(crate) fn new(threads: Threads, max_threads: usize, capacity: usize) -> Self {
        let queue = JobQueue::new(&threads.setup().name, max_threads, capacity, threads.clone());
        let limits = Mutex::new((max_threads, capacity));
        Self(Arc::new(Group { queue, timetable: Timetable::default(), threads, limits }))
    }

    /// Sends a job that no one waits for. A panic in it is logged.
    ///
    /// # Errors
    /// The job comes back if the queue is full, the group is shut down, or no thread can be had.
    #[inline]
    pub fn spawn<F: FnOnce() + Send + 'static>(&self, job: F) -> Result<(), Rejected<F>> {
        self.0.queue.spawn(job)
    }

    /// Sends a job, and returns a request for its outcome. A group times nothing, so the request's
    /// estimates are `None`.
    ///
    /// # Errors
    /// As [`spawn`](Self::spawn).
    #[inline]
    pub fn submit<F, T>(&self, job: F) -> Result<Request<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.0.queue.submit(job)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.0.queue.name()
    }

    /// Its threads, busy and idle.
    pub fn threads(&self) -> usize {
        self.0.threads.count_and_peak().0
    }

    /// Its counts at this moment.
    pub fn status(&self) -> GroupStatus {
        let (load, (threads, peak)) = (self.0.queue.load(), self.0.threads.count_and_peak());
        let busy = load.running.min(threads);
        let (name, queued, completed) = (self.name().into(), load.queued, load.completed);
        GroupStatus { name, threads, busy, idle: threads - busy, queued, completed, peak }
    }

    /// A channel of its refusals, cancellations and shutdown, and of a [`Monitor`](crate::Monitor)'s
    /// reports. Events that find `capacity` others unread are dropped and counted.
    pub fn events(&self, capacity: usize) -> Events {
        self.0.queue.events(capacity)
    }

    /// For a long job to poll on its own thread: whether its request has been cancelled, or the
    /// group's shutdown has begun. Stopping early is up to the job.
    pub fn stop_requested(&self) -> bool {
        self.0.queue.stop_requested()
    }

    /// The first step of [`shutdown`](Self::shutdown), with no wait: for ending several at once.
    #[doc(hidden)]
    pub fn close(&self) {
        self.0.queue.close();
        self.0.timetable.stop_repeating();
    }

    /// Closes every clone of the group, waits for accepted work to drain and the threads to exit,
    /// and cancels what is still queued when `timeout` passes. It may be called again, and never
    /// waits for the calling job.
    ///
    /// Repeating jobs stop, and timed jobs that are due after the time-out are cancelled at once.
    pub fn shutdown(&self, timeout: Duration) -> ShutdownReport {
        self.0.queue.close();
        let due_too_late = self.0.timetable.close(timeout);
        let report = self.0.queue.shutdown(timeout);
        ShutdownReport { cancelled: report.cancelled + due_too_late, ..report }
    }
}

impl Group {
    /// Whether jobs wait, and take every place.
    pub(crate) fn is_full(&self) -> bool {
        let (_, capacity) = *lock(&self.limits);
        self.queue.load().queued >= capacity.max(1)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.timetable.abandon();
    }
}

impl Executor for WorkingGroup {
    fn start(&self, worker: Worker) -> Result<Start, Refusal> {
        self.0.queue.start(worker)
    }
}

impl From<&WorkingGroup> for Probe {
    fn from(group: &WorkingGroup) -> Self {
        group.0.queue.probe()
    }
}

impl fmt::Debug for WorkingGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WorkingGroup").field(&self.status()).finish()
    }
}
