//! What can go wrong in a manager.

use std::io;
use std::path::PathBuf;

use iss_core::ConfigError;
use iss_pool::{GroupError, MonitorError};

/// Why a manager refused a call. Each message is one line, and holds its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManagerError {
    /// The settings file cannot be read.
    #[error("{}: cannot be read: {error}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        error: io::Error,
    },
    /// The text is not a settings file that ISS understands.
    #[error("{place}: {cause}")]
    Malformed {
        /// The file and line, or whatever else held the text.
        place: String,
        /// What is wrong.
        cause: String,
    },
    /// A setting is unknown, out of range, or contradicts another.
    #[error("{place}: {error}")]
    Invalid {
        /// The file and line, or whatever else held the setting.
        place: String,
        /// What is wrong.
        error: ConfigError,
    },
    /// `get_with` would change an instance that exists.
    #[error("instance `{name}` already exists with `{key}` = {current}, not {wanted}")]
    Conflict {
        /// The instance.
        name: String,
        /// The setting that would change.
        key: &'static str,
        /// Its value in force.
        current: String,
        /// The value that the call would give it.
        wanted: String,
    },
    /// An instance or working group cannot have this name.
    #[error("the name {name:?} {cause}")]
    BadName {
        /// The name, cut short if it is too long.
        name: String,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// A working group could not be started or changed.
    #[error(transparent)]
    Group(#[from] GroupError),
    /// The monitor could not be attached.
    #[error(transparent)]
    Monitor(#[from] MonitorError),
    /// `reload` was called on a manager that has no file.
    #[error("there is nothing to reload: the manager was not given a settings file")]
    NoFile,
    /// The manager has been shut down, and makes nothing new.
    #[error("the manager has been shut down")]
    ShutDown,
    /// [`init`](crate::init) came too late.
    #[error("the process-wide manager already exists: call `init` once, before its first use")]
    AlreadyInitialized,
}

impl ManagerError {
    pub(crate) fn malformed(place: impl ToString, cause: impl ToString) -> Self {
        ManagerError::Malformed { place: place.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn invalid(place: impl ToString, error: ConfigError) -> Self {
        ManagerError::Invalid { place: place.to_string(), error }
    }
}
