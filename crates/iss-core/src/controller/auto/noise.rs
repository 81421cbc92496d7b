//! What auto has learnt about its own measurements: how much they vary, and what they miss.

use super::block::Block;
use super::estimate::Estimate;
use super::sums::Sums;

/// The weight of the latest block. A few blocks are enough to learn a new mix of jobs.
const SIZE_RATE: f64 = 0.25;
/// Drift shows only once a block, so it takes more blocks to learn.
const DRIFT_RATE: f64 = 0.11;
/// The most that one gap counts for: one real change must not pass for lasting drift.
const LARGEST_DRIFT: f64 = 0.29;
/// The share of the drift that lasts into later blocks.
const LASTING_DRIFT: f64 = 0.01;
/// The variance assumed before any is seen: that of moderately mixed jobs.
const FIRST_VARIANCE: f64 = 0.3;
/// Caps the relative variance, so that one pause of the machine cannot stretch blocks for long.
const MOST_VARIANCE: f64 = 20.0;
/// A relative variance this far above twice any before shows a new kind of slow job.
const NEW_KIND: f64 = 2.0;
/// The share of the relative variance that is left in the slow jobs' excess.
const EXCESS_SHARE: f64 = 0.34;
/// A chance of bypass under this lets blocks be as short as typical jobs allow.
const NO_BYPASS: f64 = 0.11;

#[derive(Clone, Copy, Debug)]
pub(super) struct Noise {
    /// The variance of ln t among jobs.
    pub(super) log: f64,
    /// The variance of t among jobs, over its squared mean.
    pub(super) relative: f64,
    /// The coverage that lasts: under 1 when ignored or endless jobs hold slots.
    pub(super) coverage: f64,
    /// The chance that only slow jobs show the load.
    pub(super) bypass: f64,
    most_relative: f64,
    drift: f64,
}

impl Default for Noise {
    fn default() -> Self {
        let (log, relative) = (FIRST_VARIANCE, FIRST_VARIANCE);
        Self { log, relative, coverage: 1.0, bypass: 1.0, most_relative: 0.0, drift: 0.0 }
    }
}

impl Noise {
    /// Learns from a complete block, and the `earlier` ones if they ran at the same threshold.
    pub(super) fn learn(&mut self, block: &Block, earlier: Option<&Sums>) {
        self.learn_sizes(&block.settled);
        let coverage = block.settled.coverage().min(1.0);
        if block.is_overdue() {
            self.coverage = coverage;
        } else if coverage > self.coverage {
            self.coverage += SIZE_RATE * (coverage - self.coverage);
        }
        if let Some(earlier) = earlier {
            let (now, then) =
                (block.settled.typical_cost(self.log), earlier.typical_cost(self.log));
            let unexplained = (now.value - then.value).powi(2) - now.variance - then.variance;
            self.drift +=
                DRIFT_RATE * (unexplained.min(LARGEST_DRIFT * LARGEST_DRIFT) - self.drift);
        }
    }

    pub(super) fn learn_sizes(&mut self, jobs: &Sums) {
        let relative = jobs.relative_variance().min(MOST_VARIANCE);
        self.log += SIZE_RATE * (jobs.log_variance() - self.log);
        self.relative += SIZE_RATE * (relative - self.relative);
        self.most_relative = self.most_relative.max(relative);
    }

    /// Whether these jobs include slow ones of a kind not seen before.
    pub(super) fn is_surprised_by(&self, jobs: &Sums) -> bool {
        jobs.relative_variance().min(MOST_VARIANCE) > 2.0 * self.most_relative + NEW_KIND
    }

    /// The relative variance, or that of a `record` which shows more than has been learnt yet.
    pub(super) fn relative_with(&self, record: &Sums) -> f64 {
        self.relative.max(record.relative_variance())
    }

    /// The variance of a block's cost beyond what its jobs' sizes explain.
    pub(super) fn drift(&self) -> f64 {
        self.drift.max(0.0)
    }

    pub(super) fn wander(&self) -> f64 {
        LASTING_DRIFT * self.drift()
    }

    /// The variance, per job, of the cost that the choice now depends on.
    pub(super) fn spread(&self) -> f64 {
        if self.bypass < NO_BYPASS { self.log } else { self.relative.max(self.log) }
    }

    /// A block's two costs. The typical job's is precise, and may miss the load altogether. What
    /// the pace adds to that is rough, and misses nothing.
    pub(super) fn costs(&self, jobs: &Sums) -> [Estimate; 2] {
        let relative = self.relative.max(jobs.relative_variance().min(MOST_VARIANCE));
        let variance = EXCESS_SHARE * relative / jobs.successes + jobs.bunching();
        let excess = Estimate { value: jobs.pace().ln() - jobs.mean_log(), variance };
        [jobs.typical_cost(self.log).widened(self.drift()), excess]
    }

    /// The standard error of what a block says of the load.
    pub(super) fn error(&self, jobs: &Sums) -> f64 {
        let [typical, excess] = self.costs(jobs);
        (typical.variance + self.bypass * excess.variance).sqrt()
    }
}
