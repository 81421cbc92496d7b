//! Seeded randomness: one seed gives the same run on every machine.

use std::ops::Range;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

/// A seeded source of the draws that workloads need.
#[derive(Clone, Debug)]
pub struct Random(Xoshiro256PlusPlus);

impl Random {
    /// The stream of `seed`.
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// A stream of `seed` that is unrelated to those with other names.
    pub fn named(name: &str, seed: u64) -> Self {
        Self::new(name.bytes().fold(seed, |hash, byte| hash.wrapping_mul(31) ^ byte as u64))
    }

    /// An independent stream, for another thread or purpose.
    pub fn fork(&mut self) -> Self {
        Self::new(self.0.random())
    }

    /// A whole number under `bound`, which must not be 0.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    /// True with this probability.
    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    /// Uniform over `range`.
    pub fn uniform(&mut self, range: Range<f64>) -> f64 {
        self.0.random_range(range)
    }

    /// Uniform in the logarithm over `range`.
    pub fn log_uniform(&mut self, range: Range<f64>) -> f64 {
        self.uniform(range.start.ln()..range.end.ln()).exp()
    }

    /// Exponential with a mean of 1.
    pub fn exponential(&mut self) -> f64 {
        self.0.sample(Exp1)
    }

    /// Lognormal with a mean of 1, whose logarithm has the standard deviation `sigma`.
    pub fn lognormal(&mut self, sigma: f64) -> f64 {
        (sigma * self.0.sample::<f64, _>(StandardNormal) - sigma * sigma / 2.0).exp()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_a_mean_of_one() {
        let mut random = Random::new(1);
        let mean = (0..100_000).map(|_| random.lognormal(0.7)).sum::<f64>() / 100_000.0;
        assert!((mean - 1.0).abs() < 0.02, "{mean}");
    }
}
