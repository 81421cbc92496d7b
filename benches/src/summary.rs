//! Means and quantiles of measurements.

/// A set of measurements. Every reading of an empty set is NaN, which a table prints as a dash.
#[derive(Clone, Debug)]
pub struct Summary {
    sorted: Vec<f64>,
}

impl Summary {
    /// Gathers `values`.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = values.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        Self { sorted }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.sorted.len()
    }

    /// The arithmetic mean.
    pub fn mean(&self) -> f64 {
        self.sorted.iter().sum::<f64>() / self.count() as f64
    }

    /// The middle value.
    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The quantile by nearest rank: 0 is the least value and 1 the greatest.
    pub fn quantile(&self, q: f64) -> f64 {
        let rank = (q * self.count() as f64).ceil() as usize;
        self.sorted.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_by_nearest_rank() {
        let summary = Summary::of([4.0, 1.0, 3.0, 2.0]);
        assert_eq!([0.0, 0.5, 0.51, 1.0].map(|q| summary.quantile(q)), [1.0, 2.0, 3.0, 4.0]);
        assert_eq!(summary.mean(), 2.5);
        assert!(Summary::of([]).median().is_nan());
    }
}
