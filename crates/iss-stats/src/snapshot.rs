//! Readings from a copy of the window.

use std::time::Duration;

use crate::window::mean_of;

/// Up to this many places from the top, one pass finds a rank faster than a copy and a selection.
const NEAR_THE_TOP: usize = 8;

/// The window and the open group at one moment. Every reading is `None` without a sample.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// Nanoseconds, oldest first.
    pub(crate) samples: Vec<u64>,
    pub(crate) sum: u128,
    pub(crate) total_count: u64,
}

impl Snapshot {
    /// The number of samples that the readings cover.
    pub fn count(&self) -> usize {
        self.samples.len()
    }

    /// The number of samples ever recorded.
    pub fn total_count(&self) -> u64 {
        self.total_count
    }

    /// The mean, rounded down to a nanosecond.
    pub fn mean(&self) -> Option<Duration> {
        mean_of(self.sum, self.count())
    }

    /// The smallest sample.
    pub fn min(&self) -> Option<Duration> {
        self.samples.iter().copied().min().map(Duration::from_nanos)
    }

    /// The largest sample.
    pub fn max(&self) -> Option<Duration> {
        self.samples.iter().copied().max().map(Duration::from_nanos)
    }

    /// The population's standard deviation.
    pub fn std_dev(&self) -> Option<Duration> {
        // Subtracting in integers keeps small differences between huge samples.
        let floor = self.mean()?.as_nanos() as i128;
        let count = self.count() as f64;
        let fraction = (self.sum % self.count() as u128) as f64 / count;
        let deviation = |&sample: &u64| (i128::from(sample) - floor) as f64 - fraction;
        let squares: f64 = self.samples.iter().map(deviation).map(|d| d * d).sum();
        Some(Duration::from_nanos((squares / count).sqrt().round() as u64))
    }

    /// The exact quantile by nearest rank: the smallest sample that a share `q` of all samples do
    /// not exceed. `None` unless `q` is from 0 to 1.
    pub fn quantile(&self, q: f64) -> Option<Duration> {
        if self.samples.is_empty() || !(0.0..=1.0).contains(&q) {
            return None;
        }
        let rank = nearest_rank(q, self.count());
        let from_top = self.count() - rank;
        let nanos = if from_top < NEAR_THE_TOP {
            nth_largest(&self.samples, from_top)
        } else {
            *self.samples.clone().select_nth_unstable(rank - 1).1
        };
        Some(Duration::from_nanos(nanos))
    }
}

fn nearest_rank(q: f64, count: usize) -> usize {
    let below = (q * count as f64) as usize;
    // Not `ceil`: 0.07 x 100 comes to a little over 7 in floating point.
    let rank = if below as f64 / count as f64 >= q { below } else { below + 1 };
    rank.clamp(1, count)
}

fn nth_largest(samples: &[u64], n: usize) -> u64 {
    let mut top = [0; NEAR_THE_TOP];
    let top = &mut top[..=n];
    let mut cutoff = 0;
    for &sample in samples {
        if sample > cutoff {
            let mut sinking = sample;
            for kept in top.iter_mut() {
                (*kept, sinking) = (sinking.max(*kept), sinking.min(*kept));
            }
            cutoff = top[n];
        }
    }
    cutoff
}
