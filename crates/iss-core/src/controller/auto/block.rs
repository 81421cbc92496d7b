//! Measuring one threshold for a short while.

use super::noise::Noise;
use super::sums::{Job, Sums};

/// The share of the usual coverage that a block must reach, or slow jobs are still piling up.
const COVERED: f64 = 0.85;
/// A shorter block would measure the scheduler's time slices, not the back end.
const SHORTEST_NS: f64 = 2e6;
/// After this many times its length a block ends regardless, for its coverage is there to stay.
const LONGEST: f64 = 30.0;
/// Jobs that must see a queue for it to be worth trying a higher threshold.
const PRESSING: f64 = 0.1;
/// With the number running always above this share of its mean, callers are waiting on their jobs.
const STEADY: f64 = 0.7;

/// How much of the threshold callers want.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Demand {
    /// Jobs are queueing.
    Pressing,
    /// No queue, but several always run. They may be thrashing.
    Steady,
    /// No queue, and the number running comes and goes.
    Light,
}

/// The jobs that ended since the last decision.
#[derive(Debug, Default)]
pub(super) struct Block {
    pub(super) threshold: usize,
    /// Jobs that ran partly under the previous threshold, or ended first for being short.
    warming: Sums,
    /// The jobs after those.
    pub(super) settled: Sums,
    /// Verdicts of `Overloaded` on jobs that this threshold let in.
    pub(super) overloaded: f64,
    pub(super) began_ns: u64,
    fewest_running: usize,
    warm_up_left: f64,
    length: f64,
}

impl Block {
    pub(super) fn new(threshold: usize, began_ns: u64, warm_up: f64, length: f64) -> Self {
        let fewest_running = usize::MAX;
        Self {
            threshold,
            began_ns,
            fewest_running,
            warm_up_left: warm_up,
            length,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, job: &Job) {
        if self.warm_up_left > 0.0 {
            // After a cut, the count begins once the surplus has drained.
            self.warm_up_left -= f64::from(job.running <= self.threshold);
            self.warming.add(job);
        } else {
            self.fewest_running = self.fewest_running.min(job.running);
            self.settled.add(job);
        }
    }

    pub(super) fn all(&self) -> Sums {
        self.warming.blend(1.0, &self.settled)
    }

    pub(super) fn jobs(&self) -> f64 {
        self.warming.jobs() + self.settled.jobs()
    }

    pub(super) fn is_complete(&self, noise: &Noise) -> bool {
        let jobs = &self.settled;
        jobs.successes >= self.length
            && (self.is_overdue()
                || (jobs.area * jobs.jobs() >= SHORTEST_NS * jobs.running
                    && jobs.coverage() >= COVERED * noise.coverage))
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.settled.successes >= LONGEST * self.length
    }

    pub(super) fn only_fails(&self) -> bool {
        self.settled.failures >= self.length && self.settled.successes == 0.0
    }

    pub(super) fn demand(&self) -> Demand {
        if self.settled.queued_share() >= PRESSING {
            Demand::Pressing
        } else if self.fewest_running as f64 >= (STEADY * self.settled.mean_running()).max(2.0) {
            Demand::Steady
        } else {
            Demand::Light
        }
    }
}
