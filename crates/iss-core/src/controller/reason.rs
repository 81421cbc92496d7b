//! Why the threshold moved.

use std::fmt;
use std::time::Duration;

use serde::{Serialize, Serializer};

/// Why the threshold moved. It prints, and serializes, as a phrase for an operator.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// A job was judged [`Overloaded`](crate::Verdict::Overloaded).
    Overloaded,
    /// Jobs take longer than `maximum_execution_time`.
    MeanAboveMaximum {
        /// The mean execution time.
        mean: Duration,
        /// The setting.
        maximum: Duration,
    },
    /// Jobs take less than `minimum_execution_time`.
    MeanBelowMinimum {
        /// The mean execution time.
        mean: Duration,
        /// The setting.
        minimum: Duration,
    },
    /// [`Iss::pin`](crate::Iss::pin) was called.
    Pinned,
    /// [`Iss::unpin`](crate::Iss::unpin) was called.
    Unpinned,
    /// The instance was given new settings.
    Reconfigured,
    /// The reason of a controller from outside this crate.
    Other(&'static str),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overloaded => f.write_str("the back end reported overload"),
            Self::MeanAboveMaximum { mean, maximum } => {
                write!(f, "mean execution time {mean:.1?} is above the maximum of {maximum:?}")
            }
            Self::MeanBelowMinimum { mean, minimum } => {
                write!(f, "mean execution time {mean:.1?} is below the minimum of {minimum:?}")
            }
            Self::Pinned => f.write_str("pinned"),
            Self::Unpinned => f.write_str("unpinned"),
            Self::Reconfigured => f.write_str("the settings changed"),
            Self::Other(reason) => f.write_str(reason),
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
