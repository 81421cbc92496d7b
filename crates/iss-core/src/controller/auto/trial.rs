//! Judging a trial: does the higher of two thresholds buy throughput?
//!
//! By Little's law, throughput is the number running over the mean time. So the *gain*, the share
//! of a rise in the threshold that comes back as throughput, is one minus the ratio of their logs.
//! It is 1 while the back end scales, 0 on a plateau and negative past a cliff.

use super::noise::Noise;
use super::sums::{Estimate, Sums};

/// The gain that a higher threshold must show. A smooth curve has about this at its knee.
const BAR: f64 = 0.2;
/// A rough measure needs a higher bar, or luck would carry the threshold along a plateau.
const ROUGH_BAR: f64 = 0.33;
/// With a queue that often empties, more slots cannot add throughput and must be nearly free.
const IDLE_BAR: f64 = 0.7;
/// Standard errors from the bar that settle a trial before it has run all its blocks.
const SURE: f64 = 1.3;
/// Standard errors under the bar that end an upward trial in mid-block. It is checked often.
const SURE_EARLY: f64 = 2.0;
/// The fewest successes for that.
const FEWEST_EARLY: f64 = 4.0;
/// How far the typical gain may be from the true one, before the slow jobs are heard.
const DOUBT: f64 = 0.6;
/// Typical jobs that show a low gain do feel the load, so the doubt shrinks to this share.
const LEAST_DOUBT: f64 = 0.3;
/// With less coverage the slow jobs have not ended, and only the pace tells of them.
const COVERED: f64 = 0.8;
/// A few slow jobs understate their own variance, so it counts as at least this share of the mean's.
const SLOW_FLOOR: f64 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Direction {
    Up,
    Down,
}

/// A trial's result.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gain {
    /// The best estimate.
    pub(super) value: f64,
    /// What typical jobs alone show.
    pub(super) typical: f64,
    /// Where it points.
    pub(super) favours: Direction,
}

impl Gain {
    /// The result of a higher threshold under which the back end stalled or refused jobs.
    pub(super) const RUINOUS: Self = Self { value: -1.0, typical: -1.0, favours: Direction::Down };
}

/// Another threshold, tried against the base.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trial {
    pub(super) threshold: usize,
    /// The log of its ratio to the slots in use at the base.
    pub(super) span: f64,
    /// Its complete blocks, pooled.
    pub(super) sums: Sums,
    /// Every job that ended under it, warming up included.
    pub(super) jobs: f64,
    blocks: f64,
}

impl Trial {
    pub(super) fn new(threshold: usize, from: usize) -> Self {
        let span = (threshold as f64 / from as f64).ln();
        Self { threshold, span, sums: Sums::default(), jobs: 0.0, blocks: 0.0 }
    }

    pub(super) fn direction(&self) -> Direction {
        if self.span > 0.0 { Direction::Up } else { Direction::Down }
    }

    pub(super) fn add(&mut self, block: &Sums) {
        self.sums = self.sums.blend(1.0, block);
        self.blocks += 1.0;
    }

    /// Judges an upward trial in mid-block. The first jobs flatter it, so it can only lose.
    pub(super) fn early_loss(&self, block: &Sums, base: &Sums, noise: &Noise) -> Option<Gain> {
        let tried = self.sums.blend(1.0, block);
        if self.direction() == Direction::Down || tried.successes < FEWEST_EARLY {
            return None;
        }
        let Estimate { value, variance } = self.typical_gain(&tried, base, noise);
        let lost = value + SURE_EARLY * variance.sqrt() < BAR;
        lost.then_some(Gain { value, typical: value, favours: Direction::Down })
    }

    /// The result, once it is clear or `most_blocks` have run.
    pub(super) fn judge(&self, base: &Sums, noise: &Noise, most_blocks: f64) -> Option<Gain> {
        // Typical jobs give a precise gain that may be wrong, as when cache hits bypass the
        // bottleneck. Slow jobs give a right one that may be rough. Each counts by its variance.
        let typical = self.typical_gain(&self.sums, base, noise);
        let slow = self.slow_gain(base, noise);
        let doubt = typical.value.clamp(LEAST_DOUBT, 1.0);
        let weight = 1.0 / (1.0 + slow.variance / (DOUBT * doubt).powi(2));
        let value = (1.0 - weight) * (typical.value - noise.bias * doubt) + weight * slow.value;
        let error = ((1.0 - weight) * typical.variance + weight * slow.variance).sqrt();

        let higher = if self.direction() == Direction::Up { &self.sums } else { base };
        let idle = (3.0 * (1.0 - higher.queued_share())).min(1.0);
        let bar = (BAR + error).min(ROUGH_BAR).max(IDLE_BAR * idle);
        let favours = if value > bar { Direction::Up } else { Direction::Down };
        let settled = (value - bar).abs() > SURE * error || self.blocks >= most_blocks;
        settled.then_some(Gain { value, typical: typical.value, favours })
    }

    fn typical_gain(&self, tried: &Sums, base: &Sums, noise: &Noise) -> Estimate {
        let spread = noise.log.max(base.log_variance());
        self.gain(tried.typical_cost(spread), base.typical_cost(spread), noise)
    }

    /// The gain by the more precise of the two measures that slow jobs dominate.
    fn slow_gain(&self, base: &Sums, noise: &Noise) -> Estimate {
        let tried = &self.sums;
        let relative = noise.relative.max(tried.relative_variance()).max(base.relative_variance());
        let slow = tried.slow_variance().max(base.slow_variance()).max(SLOW_FLOOR * relative);
        if slow < relative && tried.coverage().min(base.coverage()) > COVERED {
            self.gain(tried.slow_cost(slow), base.slow_cost(slow), noise)
        } else {
            self.gain(tried.pace_cost(relative), base.pace_cost(relative), noise)
        }
    }

    fn gain(&self, tried: Estimate, base: Estimate, noise: &Noise) -> Estimate {
        let variance = tried.variance + base.variance + noise.drift() / self.blocks.max(1.0);
        Estimate {
            value: 1.0 - (tried.value - base.value) / self.span,
            variance: variance / (self.span * self.span),
        }
    }
}
