//! Vegas: estimate the back end's queue from the shortest time seen, and keep it small.

use super::windowed::{Limiter, Sample};
use crate::random::Random;

pub(super) struct Vegas {
    /// The queue under which the limit grows, in units of its logarithm. Twice this shrinks it.
    alpha: f64,
    /// The shortest time is forgotten after up to this many samples per slot.
    probe: f64,
    shortest: f64,
    since_probe: f64,
    jitter: f64,
    random: Random,
}

impl Vegas {
    pub(super) fn new(alpha: f64, probe: f64) -> Self {
        let mut random = Random::new(0);
        let jitter = random.uniform(0.5..1.0);
        Self { alpha, probe, shortest: f64::INFINITY, since_probe: 0.0, jitter, random }
    }
}

impl Limiter for Vegas {
    fn update(&mut self, limit: f64, sample: Sample) -> f64 {
        self.since_probe += 1.0;
        if self.since_probe >= self.jitter * self.probe * limit {
            (self.since_probe, self.shortest) = (0.0, f64::INFINITY);
            self.jitter = self.random.uniform(0.5..1.0);
        }
        if sample.seconds < self.shortest {
            self.shortest = sample.seconds;
            return limit;
        }
        let unit = limit.log10().floor().max(1.0);
        let (alpha, beta) = (self.alpha * unit, 2.0 * self.alpha * unit);
        match (limit * (1.0 - self.shortest / sample.seconds)).ceil() {
            _ if sample.dropped => limit - unit,
            _ if 2.0 * (sample.in_flight as f64) < limit => limit,
            queue if queue <= unit => limit + beta,
            queue if queue < alpha => limit + unit,
            queue if queue > beta => limit - unit,
            _ => limit,
        }
    }
}
