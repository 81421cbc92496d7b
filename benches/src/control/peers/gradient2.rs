//! Gradient2: scale the limit by the ratio of the long-term mean time to the latest.

use std::ops::RangeInclusive;

use super::windowed::{Limiter, Sample};

const LONG_WINDOW: f64 = 600.0;
/// The first samples are averaged plainly.
const WARM_UP: f64 = 10.0;
const SMOOTHING: f64 = 0.2;
/// Pulls the long-term mean down once it is twice the latest time.
const RECOVERY: f64 = 0.95;

#[derive(Clone)]
pub(super) struct Gradient2 {
    /// The slowdown that is let pass.
    tolerance: f64,
    /// What the limit grows by while it is.
    queue: f64,
    bounds: RangeInclusive<f64>,
    samples: f64,
    long_term: f64,
}

impl Gradient2 {
    pub(super) fn new(tolerance: f64, queue: f64, bounds: RangeInclusive<f64>) -> Self {
        Self { tolerance, queue, bounds, samples: 0.0, long_term: 0.0 }
    }
}

impl Limiter for Gradient2 {
    fn update(&mut self, limit: f64, sample: Sample) -> f64 {
        self.samples += 1.0;
        let weight =
            if self.samples <= WARM_UP { 1.0 / self.samples } else { 2.0 / (LONG_WINDOW + 1.0) };
        self.long_term += weight * (sample.seconds - self.long_term);
        let ratio = self.long_term / sample.seconds.max(1e-9);
        if ratio > 2.0 {
            self.long_term *= RECOVERY;
        }
        if (sample.in_flight as f64) < limit / 2.0 {
            return limit;
        }
        let wanted = limit * (self.tolerance * ratio).clamp(0.5, 1.0) + self.queue;
        (limit + SMOOTHING * (wanted - limit)).clamp(*self.bounds.start(), *self.bounds.end())
    }
}
