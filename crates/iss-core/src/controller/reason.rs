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
    /// Auto is running a few jobs alone, to see whether the starting threshold slows them.
    CheckingStart,
    /// Auto has compared those jobs with the first ones, and goes on from what it found.
    StartChecked,
    /// Auto is trying a higher threshold.
    TryingHigher,
    /// Auto is running far past the knee, for as long as that adds throughput.
    TryingFarHigher,
    /// Auto has gone back to the knee, to measure it again or because far higher did not pay.
    BackFromFarHigher,
    /// Auto is trying a lower threshold.
    TryingLower,
    /// Auto is going to the threshold that it now thinks best, or a step towards it.
    NearKnee {
        /// Its estimate of the smallest threshold that gives full throughput.
        knee: usize,
    },
    /// Auto gave up a higher threshold, under which jobs plainly slowed down.
    HigherWasSlower {
        /// How many times longer the typical job took.
        times: f64,
    },
    /// Jobs have begun to end several times more rarely.
    Stalled,
    /// Every recent job failed.
    OnlyFailures,
    /// A climb added delay, so auto is holding the execution time near what it was. Other
    /// instances may be using the same back end.
    ClimbDidNotPay,
    /// Nothing ended for long after a cut, so one slot is kept beside the jobs that still run.
    LongHolders,
    /// Callers hung up on jobs that the back end may still be working on, so their slots are kept
    /// from new jobs. They come back as jobs finish.
    AbandonedJobs,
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
            Self::CheckingStart => {
                f.write_str("checking whether the starting threshold is too high")
            }
            Self::StartChecked => f.write_str("the check of the starting threshold has ended"),
            Self::TryingHigher => f.write_str("trying a higher threshold"),
            Self::TryingFarHigher => {
                f.write_str("seeing whether a far higher threshold adds throughput")
            }
            Self::BackFromFarHigher => f.write_str("going back from a far higher threshold"),
            Self::TryingLower => f.write_str("trying a lower threshold"),
            Self::NearKnee { knee } => write!(f, "full throughput seems to need about {knee}"),
            Self::HigherWasSlower { times } => {
                write!(f, "jobs took {times:.1} times as long at the higher threshold")
            }
            Self::Stalled => f.write_str("throughput collapsed"),
            Self::OnlyFailures => f.write_str("every recent job failed"),
            Self::ClimbDidNotPay => f.write_str(
                "a climb added delay, so that is being held; the back end may be shared",
            ),
            Self::LongHolders => f.write_str("the number of long-running jobs changed"),
            Self::AbandonedJobs => {
                f.write_str("the number of abandoned jobs that may still be running changed")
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
