//! The settings of a working group.

use std::sync::Arc;
use std::time::Duration;

use iss_core::settings::Value;
use iss_core::{ConfigError, Executor};

use crate::setup::{Hook, Setup};
use crate::threads::{Size, Threads};
use crate::{GroupError, ThreadPriority, WorkingGroup};

const MIN_THREADS: usize = 4;
const MAX_THREADS: usize = 64;
/// Beyond about 16,000 threads a Linux process runs out of memory maps, which can abort it.
const HIGHEST_MINIMUM: usize = 10_000;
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

/// The values that a [`GroupBuilder`] comes to, defaults included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupSettings {
    /// See [`GroupBuilder::min_threads`].
    pub min_threads: usize,
    /// See [`GroupBuilder::max_threads`].
    pub max_threads: usize,
    /// See [`GroupBuilder::keep_alive`].
    pub keep_alive: Duration,
    /// See [`GroupBuilder::priority`].
    pub priority: ThreadPriority,
    /// See [`GroupBuilder::queue_capacity`].
    pub queue_capacity: usize,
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

    /// The threads that it starts with and keeps when idle, at most 10,000. The default is 4.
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

    /// Checks the values and fills in the defaults. It starts no thread, so it cannot tell whether
    /// the system will grant the priority.
    ///
    /// # Errors
    /// If a number of threads is out of range, or the minimum is above the maximum.
    pub fn resolve(&self) -> Result<GroupSettings, ConfigError> {
        let max = self.max_threads.unwrap_or(MAX_THREADS.max(self.min_threads.unwrap_or(0)));
        let min = self.min_threads.unwrap_or(MIN_THREADS.min(max));
        let keys = ["min_threads", "max_threads"];
        if min > HIGHEST_MINIMUM {
            let cause = format!("may be at most {HIGHEST_MINIMUM}");
            return Err(ConfigError::bad_value(keys[0], min, cause));
        }
        if max == 0 {
            return Err(ConfigError::bad_value(keys[1], max, "must be at least 1"));
        }
        if min > max {
            return Err(ConfigError::Contradiction {
                keys: keys.map(str::to_owned),
                values: [min, max].map(Value::Count),
                cause: "the first may not exceed the second",
            });
        }
        Ok(GroupSettings {
            min_threads: min,
            max_threads: max,
            keep_alive: self.keep_alive,
            priority: self.setup.priority,
            queue_capacity: self.capacity(),
        })
    }

    /// Makes the group and starts its minimum of threads.
    ///
    /// # Errors
    /// As [`resolve`](Self::resolve), or if the system refuses the priority or a thread.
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
                self.setup.name.escape_debug()
            );
        }
        let size = self.size()?;
        Threads::start(self.setup, size)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.queue_capacity.unwrap_or(QUEUE_CAPACITY)
    }

    pub(crate) fn size(&self) -> Result<Size, GroupError> {
        let invalid = |cause| GroupError::Invalid { group: self.setup.name.clone(), cause };
        let GroupSettings { min_threads: min, max_threads: max, keep_alive, .. } =
            self.resolve().map_err(Box::new).map_err(invalid)?;
        Ok(Size { min, max, keep_alive })
    }
}
