//! The settings of a working group.

use std::sync::Arc;
use std::time::Duration;

use iss_core::Executor;

use crate::setup::{Hook, Setup};
use crate::threads::{Size, Threads};
use crate::{GroupError, ThreadPriority, WorkingGroup};

const MIN_THREADS: usize = 4;
const MAX_THREADS: usize = 64;
const QUEUE_CAPACITY: usize = 1 << 20;

/// The settings of a working group, from [`WorkingGroup::builder`].
///
/// A number of threads that is left unset gives way to the one that is set.
#[derive(Clone, Debug)]
#[must_use]
pub struct GroupBuilder {
    pub(crate) setup: Setup,
    min_threads: Option<usize>,
    max_threads: Option<usize>,
    keep_alive: Duration,
    queue_capacity: Option<usize>,
}

impl GroupBuilder {
    pub(crate) fn new(name: String) -> Self {
        Self {
            setup: Setup { name, ..Setup::default() },
            min_threads: None,
            max_threads: None,
            keep_alive: Duration::from_secs(60),
            queue_capacity: None,
        }
    }

    /// The threads that it starts with and keeps when idle. The default is 4.
    pub fn min_threads(self, threads: usize) -> Self {
        Self { min_threads: Some(threads), ..self }
    }

    /// The threads that it grows to before any job waits. The default is 64.
    pub fn max_threads(self, threads: usize) -> Self {
        Self { max_threads: Some(threads), ..self }
    }

    /// How long a thread above the minimum stays idle before it exits. The default is 60 s.
    pub fn keep_alive(self, keep_alive: Duration) -> Self {
        Self { keep_alive, ..self }
    }

    /// How many jobs may wait. The default is 1,048,576.
    pub fn queue_capacity(self, queue_capacity: usize) -> Self {
        Self { queue_capacity: Some(queue_capacity), ..self }
    }

    /// How the system ranks its threads against others. The default is `Normal`.
    pub fn priority(mut self, priority: ThreadPriority) -> Self {
        self.setup.priority = priority;
        self
    }

    /// The size of each thread's stack, in bytes. The default is that of [`std::thread`].
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.setup.stack_size = Some(bytes);
        self
    }

    /// Runs on each new thread before its first job, so it must not wait for one of the group's
    /// jobs. A panic in it is logged, and the thread carries on.
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.setup.on_start = Some(Hook(Arc::new(hook)));
        self
    }

    /// Runs on each thread as it exits. A panic in it is logged.
    pub fn on_thread_stop(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.setup.on_stop = Some(Hook(Arc::new(hook)));
        self
    }

    /// Finds out whether these settings can be had, without making a group.
    ///
    /// # Errors
    /// If the numbers of threads make no sense, or the system refuses the priority.
    pub fn check(&self) -> Result<(), GroupError> {
        self.size()?;
        self.setup.priority.try_out(&self.setup.name)
    }

    /// Makes the group and starts its minimum of threads.
    ///
    /// # Errors
    /// As [`check`](Self::check), or if the system refuses a thread.
    pub fn build(self) -> Result<WorkingGroup, GroupError> {
        let (size, capacity) = (self.size()?, self.capacity());
        let threads = Threads::start(self.setup, size)?;
        Ok(WorkingGroup::new(threads, size.max, capacity))
    }

    /// Makes elastic threads for one instance alone, to give to
    /// [`IssBuilder::executor`](iss_core::IssBuilder::executor). The instance brings the queue and
    /// the maximum: its `queue_capacity` and `maximum_active_workers`. Setting either here logs a
    /// warning.
    ///
    /// # Errors
    /// As [`build`](Self::build).
    pub fn build_executor(self) -> Result<impl Executor, GroupError> {
        if self.max_threads.is_some() || self.queue_capacity.is_some() {
            log::warn!(
                "{}: max_threads and queue_capacity have no effect on an instance's own threads; \
                 set the instance's maximum_active_workers and queue_capacity",
                self.setup.name
            );
        }
        let size = self.size()?;
        Threads::start(self.setup, size)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.queue_capacity.unwrap_or(QUEUE_CAPACITY)
    }

    pub(crate) fn size(&self) -> Result<Size, GroupError> {
        let group = self.setup.name.clone();
        let max = self.max_threads.unwrap_or(MAX_THREADS.max(self.min_threads.unwrap_or(0)));
        match self.min_threads.unwrap_or(MIN_THREADS.min(max)) {
            _ if max == 0 => Err(GroupError::NoThreads { group }),
            min if min > max => Err(GroupError::MinAboveMax { group, min, max }),
            min => Ok(Size { min, max, keep_alive: self.keep_alive }),
        }
    }
}
