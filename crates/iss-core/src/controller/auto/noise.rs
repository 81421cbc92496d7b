//! What auto has learnt about its own measurements: how much they vary, and what they miss.

use super::block::Block;
use super::sums::Sums;
use super::trial::{Direction, Gain};

/// The weight of the latest block. A few blocks are enough to learn a new mix of jobs.
const SIZE_RATE: f64 = 0.25;
/// Drift shows only once a block, so it takes more blocks to learn.
const DRIFT_RATE: f64 = 0.1;
/// The most that one gap counts for: one real change must not pass for lasting drift.
const LARGEST_DRIFT: f64 = 0.3;
/// The variance assumed before any is seen: that of moderately mixed jobs.
const FIRST_VARIANCE: f64 = 0.3;
/// Caps the relative variance, so that one pause of the machine cannot stretch blocks for long.
const MOST_VARIANCE: f64 = 20.0;
/// A block's jobs: a few that even equal jobs need to outweigh a stray one,
const FEWEST_JOBS: f64 = 12.0;
/// some for each slot, which take no longer than one would,
const JOBS_PER_SLOT: f64 = 0.7;
/// and more as sizes vary, to hold the standard error level.
const JOBS_PER_VARIANCE: f64 = 25.0;
/// Slow jobs need more still, while they are the only ones that show the load.
const JOBS_PER_SPREAD: f64 = 10.0;
/// Jobs per slot that ran mostly under the previous threshold.
const WARM_ROUNDS: f64 = 0.8;
/// Mixed jobs take longer to settle, because the short ones end first.
const WARM_PER_SPREAD: f64 = 0.4;
/// A typical gain under this shows that typical jobs do feel the load.
const FELT: f64 = 0.55;
/// The share of a trial's bias that is expected again, at the next threshold.
const BIAS_KEPT: f64 = 0.8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Noise {
    /// The variance of ln t among jobs.
    pub(super) log: f64,
    /// The variance of t among jobs, over its squared mean.
    pub(super) relative: f64,
    /// By how much typical jobs have lately overstated the gain.
    pub(super) bias: f64,
    /// The coverage that lasts: under 1 when ignored or endless jobs hold slots.
    pub(super) coverage: f64,
    drift: f64,
    typical_jobs_feel_load: bool,
}

impl Default for Noise {
    fn default() -> Self {
        Self {
            log: FIRST_VARIANCE,
            relative: FIRST_VARIANCE,
            bias: 0.0,
            coverage: 1.0,
            drift: 0.0,
            typical_jobs_feel_load: false,
        }
    }
}

impl Noise {
    pub(super) fn learn_block(&mut self, block: &Block) {
        self.learn_sizes(&block.settled);
        let coverage = block.settled.coverage().min(1.0);
        if block.is_overdue() {
            self.coverage = coverage;
        } else if coverage > self.coverage {
            self.coverage += SIZE_RATE * (coverage - self.coverage);
        }
    }

    pub(super) fn learn_sizes(&mut self, block: &Sums) {
        self.log += SIZE_RATE * (block.log_variance() - self.log);
        self.relative += SIZE_RATE * (block.relative_variance().min(MOST_VARIANCE) - self.relative);
    }

    /// Learns from the `gap` between two costs at one threshold, of which sizes explain `variance`.
    pub(super) fn learn_drift(&mut self, gap: f64, variance: f64) {
        let excess = (gap * gap - variance).min(LARGEST_DRIFT * LARGEST_DRIFT);
        self.drift += DRIFT_RATE * (excess - self.drift);
    }

    pub(super) fn learn_gain(&mut self, direction: Direction, gain: Gain) {
        self.bias = (BIAS_KEPT * (gain.typical - gain.value)).clamp(0.0, 1.0);
        self.typical_jobs_feel_load =
            gain.typical < FELT || (self.typical_jobs_feel_load && direction == Direction::Down);
    }

    /// The variance of a block's cost beyond what its jobs' sizes explain.
    pub(super) fn drift(&self) -> f64 {
        self.drift.max(0.0)
    }

    /// The variance, per job, of the measure that trials now depend on.
    pub(super) fn spread(&self) -> f64 {
        if self.typical_jobs_feel_load { self.log } else { self.relative.max(self.log) }
    }

    /// How many jobs must end before those that end are typical of a new threshold.
    pub(super) fn warm_up(&self, slots: usize) -> f64 {
        slots as f64 * (WARM_ROUNDS + WARM_PER_SPREAD * self.spread())
    }

    /// How many jobs make a block.
    pub(super) fn block_length(&self, slots: usize) -> f64 {
        let for_sizes = JOBS_PER_VARIANCE * self.log + JOBS_PER_SPREAD * self.spread();
        FEWEST_JOBS + JOBS_PER_SLOT * slots as f64 + for_sizes
    }
}
