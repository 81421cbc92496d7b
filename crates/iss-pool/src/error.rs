//! Why a working group cannot be built.

use std::io;

/// Why a working group cannot be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GroupError {
    /// The maximum is 0.
    #[error("working group {group:?}: max_threads = 0, but a job needs a thread")]
    NoThreads {
        /// The group's name.
        group: String,
    },
    /// The minimum and the maximum were both set, and contradict each other.
    #[error("working group {group:?}: min_threads = {min} is above max_threads = {max}")]
    MinAboveMax {
        /// The group's name.
        group: String,
        /// The minimum.
        min: usize,
        /// The maximum.
        max: usize,
    },
    /// The system refused one of the minimum threads.
    #[error("working group {group:?}: the system refused a thread: {cause}")]
    NoThread {
        /// The group's name.
        group: String,
        /// The system's reason.
        cause: io::Error,
    },
}
