//! Why a working group or a monitor cannot be set up.

use std::io;

use iss_core::ConfigError;

use crate::ThreadPriority;

/// Why a working group cannot be built or reconfigured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GroupError {
    /// A number of threads is out of range, or the minimum is above the maximum.
    #[error("working group {group:?}: {cause}")]
    Invalid {
        /// The group's name.
        group: String,
        /// What is wrong.
        cause: Box<ConfigError>,
    },
    /// The system refused one of the minimum threads.
    #[error("working group {group:?}: the system refused a thread: {cause}")]
    NoThread {
        /// The group's name.
        group: String,
        /// The system's reason.
        cause: io::Error,
    },
    /// The system refused the priority.
    #[error(
        "working group {group:?}: the system refused priority = \"{priority}\": {cause}; \
         raising a thread's priority needs root, CAP_SYS_NICE or a high enough RLIMIT_NICE"
    )]
    PriorityRefused {
        /// The group's name.
        group: String,
        /// The priority.
        priority: ThreadPriority,
        /// The system's reason.
        cause: io::Error,
    },
    /// A setting that is fixed when a group is built was given another value.
    #[error("working group {group:?}: {setting} cannot change while the group runs")]
    CannotChange {
        /// The group's name.
        group: String,
        /// The setting's name.
        setting: &'static str,
    },
}

/// Why a monitor cannot watch.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MonitorError {
    /// The interval is zero.
    #[error("monitor: interval = 0, but it must rest between two looks")]
    ZeroInterval,
    /// The system refused the timer's thread.
    #[error("monitor: the system refused a thread: {0}")]
    NoThread(io::Error),
}
