//! A block, reduced to what it takes to compare it with much later ones.

use super::noise::Noise;
use super::sums::Sums;

/// Standard errors by which a cost may have been lucky. The lowest of many usually is.
const LUCK: f64 = 2.5;

#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    /// The log of the number running.
    pub(super) slots: f64,
    /// The typical job's cost.
    pub(super) cost: f64,
    jobs: f64,
}

impl Point {
    pub(super) fn of(jobs: &Sums) -> Self {
        let cost = jobs.typical_cost(0.0).value;
        Self { slots: jobs.mean_running().ln(), cost, jobs: jobs.successes }
    }

    /// The log of its throughput, by Little's law.
    pub(super) fn rate(&self) -> f64 {
        self.slots - self.cost
    }

    pub(super) fn cost_at_most(&self, noise: &Noise) -> f64 {
        self.cost + self.error(noise)
    }

    pub(super) fn cost_at_least(&self, noise: &Noise) -> f64 {
        self.cost - self.error(noise)
    }

    fn error(&self, noise: &Noise) -> f64 {
        LUCK * (noise.log / self.jobs).sqrt()
    }
}
