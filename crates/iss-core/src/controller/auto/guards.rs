//! Reasons to lower the threshold now, without waiting for a trial.

use std::time::Duration;

use super::block::Block;
use super::sums::Sums;
use crate::{Measurement, Reason};

/// Multiplies the number running after a stall. Climbing back costs less than thrashing on.
const STALL_CUT: f64 = 0.25;
/// Multiplies the threshold when every job fails.
const FAILURE_CUT: f64 = 0.5;
/// Multiplies the threshold when the back end reports overload.
const OVERLOAD_CUT: f64 = 0.85;
/// Fewer verdicts of `Overloaded` than this in a block may be chance. They still count as failures.
const FEWEST_OVERLOADED: f64 = 2.0;
/// The same, as a share of the block's jobs.
const OVERLOADED_SHARE: f64 = 0.02;
/// The deepest single cut for a mean above the maximum, since jobs may be slow on their own.
const DEEPEST_TIME_CUT: f64 = 0.5;

/// A lower threshold, and why.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    pub(super) threshold: usize,
    pub(super) reason: Reason,
}

impl Cut {
    fn new(from: usize, share: f64, reason: Reason) -> Self {
        Self { threshold: (from as f64 * share) as usize, reason }
    }

    pub(super) fn for_stall(ended: &Measurement<'_>) -> Self {
        Self::new(ended.running, STALL_CUT, Reason::Stalled)
    }

    pub(super) fn for_verdicts(block: &Block) -> Option<Self> {
        if block.overloaded >= FEWEST_OVERLOADED.max(OVERLOADED_SHARE * block.jobs()) {
            Some(Self::new(block.threshold, OVERLOAD_CUT, Reason::Overloaded))
        } else {
            block
                .only_fails()
                .then(|| Self::new(block.threshold, FAILURE_CUT, Reason::OnlyFailures))
        }
    }

    pub(super) fn for_time(ended: &Measurement<'_>, jobs: &Sums) -> Option<Self> {
        let mean = Duration::from_nanos(jobs.mean_time() as u64);
        let maximum = ended.settings.maximum_execution_time().filter(|&most| mean > most)?;
        let share = maximum.div_duration_f64(mean).max(DEEPEST_TIME_CUT);
        Some(Self::new(ended.threshold, share, Reason::MeanAboveMaximum { mean, maximum }))
    }
}
