//! Additive increase, multiplicative decrease.

use super::windowed::{Limiter, Sample};

const BACK_OFF: f64 = 0.9;

pub(super) struct Aimd {
    /// A job slower than this many seconds counts as dropped.
    pub(super) timeout: f64,
    pub(super) bounds: (usize, usize),
}

impl Limiter for Aimd {
    fn update(&mut self, limit: f64, sample: Sample) -> f64 {
        let limit = if sample.dropped || sample.seconds > self.timeout {
            (limit * BACK_OFF).floor()
        } else {
            limit + f64::from(2.0 * sample.in_flight as f64 >= limit)
        };
        limit.clamp(self.bounds.0 as f64, self.bounds.1 as f64)
    }
}
