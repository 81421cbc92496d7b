//! Limits that the back end or the user sets, which hold wherever the knee is.

use std::time::Duration;

use super::block::Block;
use super::sums::Sums;
use crate::{Decision, Measurement, Reason, Verdict};

/// Multiplies the threshold when every job fails.
const FAILURE_CUT: f64 = 0.5;
/// Multiplies the threshold when the back end reports overload.
const OVERLOAD_CUT: f64 = 0.85;
/// A share of `Overloaded` verdicts up to this may have nothing to do with load. They still count as
/// failures.
const OVERLOADED_SHARE: f64 = 0.05;
/// This many beyond that share are no longer chance.
const EXCESS_OVERLOADED: f64 = 2.8;
/// The deepest single cut for a mean above the maximum, since jobs may be slow on their own.
const DEEPEST_TIME_CUT: f64 = 0.5;
/// After a cut the ceiling lifts by this at the first block, twice this at the second, and so on:
/// slowly while the cause may last, and quickly once it has gone.
const LIFT: f64 = 0.002;

#[derive(Debug)]
pub(super) struct Guards {
    ceiling: f64,
    lift: f64,
    /// Verdicts of `Overloaded` beyond their usual share, since the last cut.
    excess: f64,
}

impl Default for Guards {
    fn default() -> Self {
        Self { ceiling: f64::INFINITY, lift: 0.0, excess: 0.0 }
    }
}

impl Guards {
    /// A cut for the verdicts so far, of which that of the job that has `ended` is the last.
    pub(super) fn check_verdicts(
        &mut self,
        ended: &Measurement<'_>,
        block: &Block,
    ) -> Option<Decision> {
        // Only a job that this threshold let in speaks against it.
        let overloaded = ended.verdict == Verdict::Overloaded && ended.started_ns >= block.began_ns;
        self.excess = (self.excess + f64::from(overloaded) - OVERLOADED_SHARE).max(0.0);
        if self.excess >= EXCESS_OVERLOADED {
            Some(self.cut(block.threshold, OVERLOAD_CUT, Reason::Overloaded))
        } else {
            block.only_fails().then(|| self.cut(block.threshold, FAILURE_CUT, Reason::OnlyFailures))
        }
    }

    /// A cut for the times of a whole block's `jobs`.
    pub(super) fn check_time(&mut self, ended: &Measurement<'_>, jobs: &Sums) -> Option<Decision> {
        let mean = Duration::from_nanos(jobs.mean_time() as u64);
        let maximum = ended.settings.maximum_execution_time().filter(|&most| mean > most)?;
        let share = maximum.div_duration_f64(mean).max(DEEPEST_TIME_CUT);
        Some(self.cut(ended.threshold, share, Reason::MeanAboveMaximum { mean, maximum }))
    }

    /// The highest threshold for the next block, after one that needed no cut.
    pub(super) fn lift_ceiling(&mut self) -> f64 {
        self.lift += LIFT;
        self.ceiling *= 1.0 + self.lift;
        self.ceiling.floor()
    }

    fn cut(&mut self, from: usize, share: f64, reason: Reason) -> Decision {
        let threshold = (from as f64 * share) as usize;
        *self = Self { ceiling: threshold.max(1) as f64 + 0.5, ..Self::default() };
        Decision { threshold, reason }
    }
}

/// The slots at which `jobs` would reach any maximum execution time, if throughput stayed level.
pub(super) fn slots_within_time(ended: &Measurement<'_>, jobs: &Sums) -> f64 {
    let maximum = ended.settings.maximum_execution_time().unwrap_or(Duration::MAX);
    jobs.mean_running() * maximum.as_nanos() as f64 / jobs.mean_time()
}
