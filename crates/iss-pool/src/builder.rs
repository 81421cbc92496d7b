//! The settings of a working group.

use std::time::Duration;

use iss_core::Executor;

use crate::threads::{Size, Threads};
use crate::{GroupError, WorkingGroup};

const MIN_THREADS: usize = 4;
const MAX_THREADS: usize = 64;

/// The settings of a new working group, from [`WorkingGroup::builder`].
///
/// A number of threads that is left unset gives way to the one that is set.
#[derive(Clone, Debug)]
#[must_use]
pub struct GroupBuilder {
    name: String,
    min_threads: Option<usize>,
    max_threads: Option<usize>,
    keep_alive: Duration,
    queue_capacity: usize,
}

impl GroupBuilder {
    pub(crate) fn new(name: String) -> Self {
        Self {
            name,
            min_threads: None,
            max_threads: None,
            keep_alive: Duration::from_secs(60),
            queue_capacity: 1 << 20,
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
        Self { queue_capacity, ..self }
    }

    /// Makes the group and starts its minimum of threads.
    ///
    /// # Errors
    /// If the numbers of threads make no sense, or the system refuses a thread.
    pub fn build(self) -> Result<WorkingGroup, GroupError> {
        let size = self.size()?;
        let threads = Threads::start(&self.name, size)?;
        Ok(WorkingGroup::new(&self.name, threads, size.max, self.queue_capacity))
    }

    /// Makes elastic threads for one instance alone, to give to
    /// [`IssBuilder::executor`](iss_core::IssBuilder::executor). The instance brings the queue and
    /// the maximum: its `queue_capacity` and `maximum_active_workers`.
    ///
    /// # Errors
    /// As [`build`](Self::build).
    pub fn build_executor(self) -> Result<impl Executor, GroupError> {
        Threads::start(&self.name, self.size()?)
    }

    fn size(&self) -> Result<Size, GroupError> {
        let group = self.name.clone();
        let max = self.max_threads.unwrap_or(MAX_THREADS.max(self.min_threads.unwrap_or(0)));
        match self.min_threads.unwrap_or(MIN_THREADS.min(max)) {
            _ if max == 0 => Err(GroupError::NoThreads { group }),
            min if min > max => Err(GroupError::MinAboveMax { group, min, max }),
            min => Ok(Size { min, max, keep_alive: self.keep_alive }),
        }
    }
}
